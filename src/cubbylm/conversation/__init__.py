"""What a session does with a draft or a message: write on, recall, reply and explain."""
