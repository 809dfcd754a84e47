"""Exact recall: clauses become facts with prime keys, and a question copies a span from one."""
