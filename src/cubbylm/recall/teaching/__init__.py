"""Fit the reader: the shipped one from labelled text, and a user's from their own rows."""
