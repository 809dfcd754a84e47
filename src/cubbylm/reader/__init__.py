"""One step of the model: read rows, weigh them, find the centre, admit and rank."""
