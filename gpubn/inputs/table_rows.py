"""Making each table row a distribution.

Inference multiplies tables as they stand, while simulation draws from each row in proportion. The
two agree only if rows sum to 1, and what rows miss compounds: 50 children whose rows hold 0.33
three times would move their parent's prior from 0.5 to 0.377.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.support.arrays import Floats, running_totals, slices

ROUNDING = 2.0**-21
"""A row that misses 1 by no more than this is as good as seven digits allow, and is left alone."""

SMALLEST_ENTRY = np.finfo(np.float32).smallest_normal
"""What is possible must stay possible, and GPUs take anything smaller than this for 0."""

_ROWS_AT_ONCE = 2**18


def row_sizes_of(states: NDArray[Any], table_sizes: NDArray[Any]) -> NDArray[np.uint8]:
    """Return the length of each row, in tables of these sizes for nodes with so many states."""
    return states.astype(np.uint8).repeat(table_sizes // states)


def normalised(entries: Floats, row_sizes: NDArray[np.uint8]) -> Floats:
    """Return the entries with each row divided by its sum; the same array, if none needs that.

    >>> normalised(np.float32([0.33, 0.33, 0.33, 0.1, 0.9]), np.uint8([3, 2])).round(4)
    array([0.3333, 0.3333, 0.3333, 0.1   , 0.9   ], dtype=float32)
    """
    result, done = entries, 0
    for part in slices(len(row_sizes), 1, _ROWS_AT_ONCE):
        starts = running_totals(np, row_sizes[part])
        span = slice(done, done := done + int(starts[-1]))
        sums = np.add.reduceat(entries[span], starts[:-1], dtype=np.float64)
        if (missed := abs(sums - 1) > ROUNDING).any():
            result = entries.copy() if result is entries else result
            divided = entries[span] / np.where(missed, sums, 1).repeat(row_sizes[part])
            result[span] = np.maximum(divided, SMALLEST_ENTRY) * (divided > 0)
    return result
