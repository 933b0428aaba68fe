"""Plumbing that knows nothing of networks: arrays, bit rows, typed values, progress, files."""
