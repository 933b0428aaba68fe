"""Working through a batch a part at a time, to bound scratch memory and the length of a launch."""

from collections.abc import Callable

import numpy as np

from gpubn.backends import backend_of
from gpubn.backends.base import Analysis
from gpubn.support.arrays import Array, aligned_empty, slices


def over_graphs(
    parent_sets: Array,
    work: Callable[[Analysis, Array, slice], Array],
    axis: int = 0,
    scratch_bytes: float = 0,
) -> Array:
    """Join the answers of `work` along `axis`, 0 or 1. It gets each part, and where that is.

    `scratch_bytes` is what it needs for each graph, beyond a few copies of the parent sets.
    """
    backend, count = backend_of(parent_sets), len(parent_sets)
    if not count:  # the shape of the answer comes from a graph with no arcs
        empty = backend.xp.zeros((1, *parent_sets.shape[1:]), np.uint32)
        answer = work(backend.analysis, empty, slice(1))
        return answer[:, :0] if axis else answer[:0]
    each = 4 * parent_sets.size / count + 64 + scratch_bytes
    for part in slices(count, each, backend.batch_bytes // 4):
        answer = work(backend.analysis, parent_sets[part], part)
        if part == slice(0, count) and backend.xp is not np:  # NumPy's may not be aligned
            return answer
        if not part.start:
            shape = (*answer.shape[:axis], count, *answer.shape[axis + 1 :])
            joined = aligned_empty(backend.xp, shape, answer.dtype.type)
        joined.swapaxes(0, axis)[part] = answer.swapaxes(0, axis)
    return joined


def for_part(array: Array, part: slice) -> Array:
    """Return a part's share of an array that has an item for each graph, or one for them all."""
    return array[part] if len(array) > 1 else array
