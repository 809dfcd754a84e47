"""Bytes in, words out: drafts, the search for whole words, and ghost text."""
