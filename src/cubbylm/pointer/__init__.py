"""The pointer: earlier text is copied when its key shares prime atoms with the present."""
