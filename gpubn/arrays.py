"""Helpers for code that runs on NumPy and CuPy arrays alike; `xp` is the module that holds them."""

import math
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
"""A NumPy or a CuPy array."""

Ids: TypeAlias = range | NDArray[np.int64]
"""Networks' numbers: a range, unless they were picked out of one."""


def to_host(array: Array) -> NDArray[Any]:
    from_cupy = hasattr(array, "__cuda_array_interface__") and hasattr(array, "get")
    return np.asarray(array.get() if from_cupy else array)


def aligned_empty(xp: ModuleType, shape: tuple[int, ...], dtype: type[np.generic]) -> Array:
    """On a 64-byte boundary, which JAX needs in order to share an array instead of copying it."""
    if xp is not np:
        return xp.empty(shape, dtype)
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def aligned_copy(xp: ModuleType, array: Array) -> Array:
    copy = aligned_empty(xp, array.shape, array.dtype.type)
    copy[...] = array
    return copy


def running_totals(xp: ModuleType, sizes: Array) -> Array:
    """Where each item starts when all are laid end to end, then where the last one ends."""
    totals, sizes = xp.zeros(sizes.size + 1, np.int64), sizes.ravel()
    for part in slices(sizes.size, 1, 2**30):  # CuPy's scan counts in 32 bits
        sums = xp.cumsum(sizes[part], dtype=np.int64)
        totals[part.start + 1 : part.stop + 1] = sums + totals[part.start] if part.start else sums
    return totals


def numbers(ids: Ids) -> NDArray[np.int64]:
    """Unlike `np.arange`, exact for any 64-bit range."""
    return ids.start + ids.step * np.arange(len(ids)) if isinstance(ids, range) else ids


def spans(begins: NDArray[Any], lengths: NDArray[Any], step: int = 1) -> NDArray[np.int64]:
    """The ranges of these beginnings and lengths, end to end."""
    earlier = lengths.cumsum() - lengths
    return np.repeat(begins - earlier * step, lengths) + np.arange(0, lengths.sum() * step, step)


def slices(count: int, item_size: float, most: float) -> list[slice]:
    """Cut `count` items into runs that each take about `most`, or hold one item."""
    stride = max(1, int(most // max(item_size, 1)))
    return [slice(at, min(at + stride, count)) for at in range(0, count, stride)]


def first_true(xp: ModuleType, flags: Array) -> tuple[int, ...]:
    """The index of the first true flag, or () if there is none."""
    if not xp.any(flags):
        return ()
    return tuple(map(int, np.unravel_index(int(xp.argmax(flags)), flags.shape)))
