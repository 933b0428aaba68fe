"""Helpers for code that runs on NumPy and CuPy arrays alike; `xp` is the module that holds them."""

from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
"""A NumPy or a CuPy array."""


def to_host(array: Array) -> NDArray[Any]:
    return np.asarray(array.get() if hasattr(array, "get") else array)


def running_totals(xp: ModuleType, sizes: Array) -> Array:
    """Where each item starts when all are laid end to end, then where the last one ends."""
    totals = xp.zeros(sizes.size + 1, np.int64)
    totals[1:] = xp.cumsum(sizes.ravel(), dtype=np.int64)
    return totals
