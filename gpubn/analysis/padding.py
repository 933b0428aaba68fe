"""A batch's parents and tables as arrays of one shape, for libraries that need that.

>>> import gpubn
>>> tables = [[0.5, 0.5], [[0.75, 0.25], [0.125, 0.875]]]
>>> networks = gpubn.from_adjacency([[0, 1], [0, 0]], tables=tables, backend="numpy")
>>> parents, padded = padded_tables(networks.batch.arrays())
>>> parents.tolist(), padded[0].tolist()
([[[-1], [0]]], [[[0.5, 0.5], [0.0, 0.0]], [[0.75, 0.25], [0.125, 0.875]]])
"""

import numpy as np

from gpubn.backends import backend_of
from gpubn.backends.base import Backend
from gpubn.support.arrays import Array, aligned_empty, module_of, slices
from gpubn.support.memory import check_memory
from gpubn.support.values import counted
from gpubn.tables.layout import NetworkArrays

MOST_PARENTS = 22
"""With more, the tables would have more axes than CuPy allows."""

_CELLS_AT_ONCE = {"numpy": 2**20, "cuda": 2**26}
"""NumPy's share stays in the cache, and a GPU's keeps it busy."""


def padded_tables(
    networks: NetworkArrays, max_parents: int | None = None, max_states: int | None = None
) -> tuple[Array, Array]:
    """Return int64 (count, nodes, P) parents and float32 (count, nodes, *[K] * P, K) tables.

    P is `max_parents` and K is `max_states`, which by default are the most that the batch has.
    Parents ascend, and are padded with -1. Tables are padded with 0, and a node with fewer than P
    parents has its table at index 0 of the later parents' axes.
    """
    parent_sets, states, tables, _ = networks
    backend, (count, nodes) = backend_of(states), states.shape
    xp, (listed, parent_counts) = backend.xp, _list_parents(backend, parent_sets)
    slots = _size("max_parents", max_parents, parent_counts, "parent")
    radix = _size("max_states", max_states, states, "state")
    if slots > MOST_PARENTS:
        raise ValueError(f"tables can be padded for {MOST_PARENTS} parents at most, not {slots:,}")
    cells = radix ** (slots + 1)
    check_memory(
        backend.free_bytes,
        count * nodes * (4 * cells + 8 * slots) + 16 * cells,  # the last is for `_real_cells`
        "the padded tables need",
        "take fewer networks at a time, or networks with fewer parents or states",
    )

    parents = aligned_empty(xp, (count, nodes, slots), np.int64)
    padded = aligned_empty(xp, (count, nodes, *[radix] * slots, radix), np.float32)
    by_count, first_arc = xp.arange(slots + 1)[:, None] > xp.arange(slots), 0
    for part in slices(count, nodes * cells, _CELLS_AT_ONCE[backend.name]):
        own_counts = parent_counts[part.start * nodes : part.stop * nodes]
        end_arc, own_parents = first_arc + int(own_counts.sum()), parents[part].reshape(-1)
        own_parents[...] = -1
        own_parents[by_count.take(own_counts, axis=0).ravel()] = listed[first_arc:end_arc]
        first_arc = end_arc

        # Padding keeps the entries in their order, so they go to the real cells in turn.
        corners = _corners(parents[part], states[part], radix)
        own_tables = padded[part].reshape(-1)
        own_tables.view(np.uint8)[...] = 0  # bytes are cleared several times as fast
        begin, end = int(tables.offsets[part.start]), int(tables.offsets[part.stop])
        own_tables[_real_cells(backend, corners, slots + 1, radix)] = tables.probabilities[
            begin:end
        ]
    return parents, padded


def _corners(parents: Array, states: Array, radix: int) -> Array:
    """Return int64 (count * nodes,): each padded table's last real cell, which tells its shape."""
    xp, (count, nodes, slots) = module_of(states), parents.shape
    # Each network's last states come after a 0, which is what a parent of -1 finds.
    lasts = xp.zeros((count, nodes + 1), np.int64)
    lasts[:, 1:] = states - 1
    firsts, corners = xp.arange(count)[:, None] * (nodes + 1) + 1, xp.zeros(states.shape, np.int64)
    for slot in range(slots):
        corners += lasts.take(parents[:, :, slot] + firsts)
        corners *= radix
    corners += lasts[:, 1:]
    return corners.ravel()


def _real_cells(backend: Backend, corners: Array, axes: int, radix: int) -> Array:
    """Flag the cells that are not padding. Many tables share a shape, which is worked out once."""
    xp = backend.xp
    distinct = xp.flatnonzero(backend.count_values(corners, 0, radix**axes))
    real = xp.ones((len(distinct), 1), bool)
    for axis in range(axes):
        within = xp.arange(radix) <= (distinct // radix**axis % radix)[:, None]
        real = (within[:, :, None] & real[:, None]).reshape(len(distinct), -1)
    kinds = xp.empty(radix**axes, np.int64)
    kinds[distinct] = xp.arange(len(distinct))
    return real.take(kinds.take(corners), axis=0).ravel()


def _list_parents(backend: Backend, parent_sets: Array) -> tuple[Array, Array]:
    """Return every node's parents end to end, and how many each has, as (count * nodes,)."""
    xp, (count, nodes, _) = backend.xp, parent_sets.shape
    if not count or not int(parent_sets.max()):
        return xp.zeros(0, np.uint32), xp.zeros(count * nodes, np.int64)
    arcs, offsets = backend.list_arcs(parent_sets)
    children = arcs // nodes
    # An arc's place is the number of networks whose arcs end before it.
    places = xp.cumsum(backend.count_values(offsets[1:], 0, len(arcs) + 1)[:-1])
    counts = backend.count_values(places * nodes + children, 0, count * nodes)
    return arcs - children * nodes, counts


def _size(keyword: str, wanted: int | None, values: Array, noun: str) -> int:
    most = int(values.max()) if values.size else 0
    if wanted is not None and wanted < most:
        raise ValueError(f"`{keyword}` is {wanted:,}, but a node has {counted(most, noun)}")
    return most if wanted is None else wanted
