"""Counting graphs, summarising samples, and testing them for uniformity."""
