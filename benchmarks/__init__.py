"""Benchmarks. Each takes the data folder as its argument, and prints ratios from one run."""
