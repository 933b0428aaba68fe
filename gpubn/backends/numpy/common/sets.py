"""Many sets of nodes at once: an array of shape (sets, words), with a bit for each node."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.support.arrays import Bools, Ints

Sets: TypeAlias = NDArray[Any]


def as_flags(sets: Sets) -> Bools:
    """A flag for every bit, flat: set * width + node."""
    return np.unpackbits(sets.reshape(-1).view(np.uint8), bitorder="little").view(np.bool_)


def members(sets: Sets) -> Ints:
    """Every member in order, as set * width + node."""
    return as_flags(sets).nonzero()[0]


def sizes(sets: Sets) -> Ints:
    return _fold(np.add, np.bitwise_count(sets).astype(np.int64))


def occupied(sets: Sets) -> Bools:
    return _fold(np.bitwise_or, sets) != 0


def _fold(operation: np.ufunc, table: NDArray[Any]) -> NDArray[Any]:
    """Reduce each row. NumPy's own reduction is slow along many short rows."""
    count, words = table.shape
    if 32 * (words - 1) > count or words > 8:
        return operation.reduce(table, axis=1)
    folded = table[:, 0]
    for word in range(1, words):
        folded = operation(folded, table[:, word])
    return folded
