"""Working through a batch a part at a time, to bound scratch memory and the length of a launch."""

from collections.abc import Iterable, Iterator

import numpy as np

from gpubn.backends import backend_of
from gpubn.backends.base import Analysis
from gpubn.support.arrays import Array, aligned_empty, module_of, share_of, slices


def in_parts(
    parent_sets: Array, *beside: Array, scratch_bytes: float = 0
) -> Iterator[tuple[Analysis, *tuple[Array, ...]]]:
    """Yield the backend's loops, a part of the graphs, and its share of each array `beside` them.

    `scratch_bytes` is what the work needs for each graph, beyond a few copies of the parent sets.
    An empty batch gets a stand-in with no arcs, whose answer gives `joined` its shape.
    """
    backend = backend_of(parent_sets)
    arrays = [
        array if len(array) else backend.xp.zeros((1, *array.shape[1:]), array.dtype)
        for array in (parent_sets, *beside)
    ]
    count = len(arrays[0])
    each = 4 * arrays[0].size / count + 64 + scratch_bytes
    for part in slices(count, each, backend.batch_bytes // 4):
        yield backend.analysis, *(share_of(array, part) for array in arrays)


def joined(answers: Iterable[Array], count: int, axis: int = 0) -> Array:
    """Join the parts' answers for `count` graphs along `axis`, which is 0 or 1."""
    begin = 0
    for answer in answers:
        xp, end = module_of(answer), begin + answer.shape[axis]
        if not begin:
            if end == count and xp is not np:  # NumPy's may not be aligned
                return answer
            shape = (*answer.shape[:axis], count, *answer.shape[axis + 1 :])
            whole = aligned_empty(xp, shape, answer.dtype.type)
        whole.swapaxes(0, axis)[begin:end] = answer.swapaxes(0, axis)[:count]
        begin = end
    return whole
