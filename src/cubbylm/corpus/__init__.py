"""What users bring to train on or score: files and exports, and what is private in them."""
