"""State counts, and the tables of a batch. They mirror states.cu and tables.cu.

A node's table has a table row for each setting of its parents, and an entry in it for each of its
own states. All the tables of a batch lie end to end in one array (`gpubn.tables.layout`).
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.base import TOO_MANY_ENTRIES
from gpubn.backends.numpy.common.sets import sizes
from gpubn.backends.numpy.tables.dirichlet import draw_rows
from gpubn.random import philox
from gpubn.random.philox import Purpose
from gpubn.support import bits
from gpubn.support.arrays import Floats, Ints, Serials, numbers, running_totals, slices, spans
from gpubn.tables.layout import table_starts
from gpubn.tables.prior import TablePrior

_ENTRIES_AT_ONCE = 2**18
_DRAWS_AT_ONCE = 2**14


def draw_states(prior: TablePrior, key: int, serials: Serials, nodes: int) -> NDArray[np.uint8]:
    fewest, choices = prior.fewest_states, prior.most_states - prior.fewest_states + 1
    if choices == 1:
        return np.full((len(serials), nodes), fewest, np.uint8)
    words = philox.words(key, numbers(serials), Purpose.STATES, 0, nodes)
    return np.ascontiguousarray((fewest + philox.below(words, choices)).T, np.uint8)


def table_ends(parent_sets: NDArray[np.uint32], states: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """Find where each table ends among its network's probabilities, up to TOO_MANY_ENTRIES."""
    count, nodes = states.shape
    ends = np.empty((count, nodes), np.uint32)
    for part in slices(count, parent_sets[0].size, _ENTRIES_AT_ONCE):
        entries = states[part].astype(float)
        for radix in np.bincount(states[part].ravel()).nonzero()[0].tolist():
            # Each parent with this many states multiplies the size of the table by it.
            theirs = parent_sets[part] & bits.pack_sets(np, states[part, None] == radix)
            powers = float(radix) ** np.arange(31)
            factors = powers.take(sizes(theirs.reshape(-1, theirs.shape[2])), mode="clip")
            entries = np.minimum(entries * factors.reshape(-1, nodes), TOO_MANY_ENTRIES)
        ends[part] = np.minimum(entries.cumsum(axis=1), TOO_MANY_ENTRIES)
    return ends


def draw_tables(
    prior: TablePrior,
    key: int,
    serials: Serials,
    states: NDArray[np.uint8],
    ends: NDArray[np.uint32],
    offsets: Ints,
    entries: int,
) -> Floats:
    """Draw a batch's tables. A *draw* is `prior.rows_per_draw` rows, or what a table has left."""
    starts, serials = table_starts(ends, offsets), numbers(serials)
    probabilities = np.empty(entries + 1, np.float32)  # the extra one takes what is drawn to spare
    # Tables of nodes with equally many states are worked on together.
    for own_states in np.bincount(states.ravel()).nonzero()[0].tolist():
        tables, per_draw = np.flatnonzero(states == own_states), prior.rows_per_draw * own_states
        at_once = min(_DRAWS_AT_ONCE, 4 * _ENTRIES_AT_ONCE / own_states)
        owners, stops = tables // states.shape[1], starts[tables + 1]
        for which, counts, firsts in _draws(starts[tables], stops, per_draw, at_once):
            networks = np.repeat(owners[which], counts)
            drawn = draw_rows(prior, key, serials[networks], firsts - offsets[networks], own_states)
            indices = firsts + np.arange(per_draw)[:, None]
            if per_draw > own_states:  # a table's last draw may run past its end
                indices[indices >= np.repeat(stops[which], counts)] = entries
            probabilities[indices] = drawn
    return probabilities[:entries]


def _draws(
    begins: Ints, stops: Ints, per_draw: int, at_once: float
) -> Iterator[tuple[slice, Ints, Ints]]:
    """List the draws that fill some tables, in groups that may begin and end within a table.

    Yields which tables a group meets, its number of draws in each, and each draw's first entry.
    """
    draws_before = running_totals(np, -((begins - stops) // per_draw))
    for group in slices(draws_before[-1], 1, at_once):
        low = draws_before.searchsorted(group.start, "right") - 1
        high = draws_before.searchsorted(group.stop)
        edges, which = draws_before[low : high + 1].clip(group.start, group.stop), slice(low, high)
        counts, skipped = np.diff(edges), edges[:-1] - draws_before[which]
        yield which, counts, spans(begins[which] + skipped * per_draw, counts, per_draw)
