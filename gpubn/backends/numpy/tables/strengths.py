"""The strengths of arcs, as `gpubn.analysis.strengths` defines them. They mirror strengths.cu.

Tables of one shape are stacked, so that each parent is an axis, and measured together.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gpubn.backends.numpy.common.sets import sizes
from gpubn.support import bits
from gpubn.support.arrays import Floats, Ints, slices
from gpubn.tables.layout import STRENGTH_GRID, ListedTables

_ENTRIES_AT_ONCE = 2**17


def arc_strengths(tables: ListedTables, out: Floats) -> None:
    for which, strengths in _measured(tables):
        networks, children = np.divmod(tables.owners[which], tables.states.shape[1])
        out[networks, _parents(tables, which).T, children] = strengths


def weakest_arcs(tables: ListedTables) -> Floats:
    weakest = np.ones(len(tables.owners), np.float32)
    for which, strengths in _measured(tables):
        weakest[which] = strengths.min(axis=0)
    return weakest


def _measured(tables: ListedTables) -> Iterator[tuple[Ints, Floats]]:
    """Yield the indices of some listed tables, and their arcs' strengths, as (parents, tables)."""
    for alike, (*parent_states, states) in _by_shape(tables):
        size = math.prod(parent_states) * states
        from_each_entry = sliding_window_view(tables.probabilities, size)
        for part in slices(len(alike), size, _ENTRIES_AT_ONCE):
            stacked = from_each_entry[tables.starts[alike[part]]]
            stacked *= STRENGTH_GRID
            # Make them (states, table rows, tables), as NumPy is slow along a short last axis.
            steps = np.rint(stacked, out=stacked).reshape(len(stacked), -1, states).T
            yield alike[part], _strengths(steps.astype(np.int32, order="C"), parent_states)


def _strengths(steps: NDArray[np.int32], parent_states: list[int]) -> Floats:
    states, rows, tables = steps.shape
    strengths = np.empty((len(parent_states), tables), np.float32)
    for parent, count in enumerate(parent_states):
        # The axes are own state, earlier parents, this parent, and later parents with tables.
        split = steps.reshape(states, math.prod(parent_states[:parent]), count, -1)
        widest = np.zeros_like(split[0, :, 0])
        for one in range(1, count):  # against each state before it
            differences = split[:, :, :one] - split[:, :, one, None]
            gaps = np.abs(differences, out=differences).sum(axis=0, dtype=np.int32)
            np.maximum(widest, gaps.max(axis=1), out=widest)
        totals = widest.reshape(-1, tables).sum(axis=0, dtype=np.int64)
        strengths[parent] = totals / (2 * STRENGTH_GRID * (rows // count))
    return np.minimum(strengths, 1)  # a user's table rows may sum to a little more


def _by_shape(tables: ListedTables) -> Iterator[tuple[Ints, list[int]]]:
    """Yield the indices of all the tables of one shape, and that shape. Roots are left out."""
    states, nodes = tables.states.ravel(), tables.states.shape[1]
    parent_counts = sizes(_parent_sets(tables, slice(None)))
    same_states = states.min() == states.max()
    for count in (np.flatnonzero(np.bincount(parent_counts)[1:]) + 1).tolist():
        which = np.flatnonzero(parent_counts == count)
        if same_states:
            yield which, [int(states[0])] * (count + 1)
            continue
        owners = tables.owners[which]
        shapes = states[np.vstack([_parents(tables, which).T + owners // nodes * nodes, owners])]
        order = np.lexsort(shapes)
        changes = np.flatnonzero(np.diff(shapes.take(order, axis=1)).any(axis=0)) + 1
        for alike in np.split(order, changes):
            yield which[alike], shapes[:, alike[0]].tolist()


def _parent_sets(tables: ListedTables, which: Ints | slice) -> NDArray[np.uint32]:
    return tables.parent_sets.reshape(tables.states.size, -1).take(tables.owners[which], axis=0)


def _parents(tables: ListedTables, which: Ints) -> Ints:
    """List the parents of tables that have equally many, as (tables, parents)."""
    return bits.arcs_of(_parent_sets(tables, which))[1].reshape(len(which), -1)
