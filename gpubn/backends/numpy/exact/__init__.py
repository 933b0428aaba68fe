"""Graphs drawn directly, with no chain. It mirrors kernels/exact/."""
