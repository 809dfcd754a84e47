"""Teach the recall ranker, on dialogues that the project writes and on users' own."""
