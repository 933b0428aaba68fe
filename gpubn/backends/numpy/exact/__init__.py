"""Graphs drawn directly, with no chain. Read draws.py first. It mirrors kernels/exact/."""
