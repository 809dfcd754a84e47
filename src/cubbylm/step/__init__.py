"""Ids in, votes out: contexts, rows, weights, admission and the ranking."""
