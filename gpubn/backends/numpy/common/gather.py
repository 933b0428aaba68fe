"""Small loops over arrays. They mirror kernels/common/gather.cu and kernels/common/arc_lists.cu.

`gpubn.backends.base.Backend` says what each returns.
"""

import numpy as np
from numpy.typing import NDArray

from gpubn.support import bits
from gpubn.support.arrays import Bools, Floats, Ints, slices, spans

_LONG_SPAN = 2**10
_VALUES_AT_ONCE = 2**15


def find_first(flags: Bools) -> int | None:
    return int(flags.argmax()) if flags.any() else None


def count_values(values: Ints, lowest: int, bins: int) -> Ints:
    return np.bincount(values - lowest, minlength=bins)


def copy_spans(values: Floats, begins: Ints, offsets: Ints) -> Floats:
    copied, lengths = np.empty(offsets[-1], np.float32), np.diff(offsets)
    # Long spans are copied one by one, so that an index is only ever built for a few short ones.
    for span in np.flatnonzero(lengths > _LONG_SPAN):
        copied[offsets[span] : offsets[span + 1]] = values[begins[span] :][: lengths[span]]
    short = np.flatnonzero(lengths <= _LONG_SPAN)
    for part in slices(len(short), lengths[short].max(initial=0), _VALUES_AT_ONCE):
        some = short[part]
        copied[spans(offsets[some], lengths[some])] = values[spans(begins[some], lengths[some])]
    return copied


def list_arcs(parent_sets: NDArray[np.uint32]) -> tuple[NDArray[np.uint32], Ints]:
    count, nodes, _ = parent_sets.shape
    indices, parents = bits.arcs_of(parent_sets)
    offsets = indices.searchsorted(np.arange(count + 1) * nodes)
    return (indices % nodes * nodes + parents).astype(np.uint32), offsets
