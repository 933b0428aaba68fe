"""Summarising samples, and testing them for uniformity."""
