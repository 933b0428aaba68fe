"""Whether a change to some chains' graphs is legal.

What one node may do is in `gpubn.graphs.limits`. This adds what takes a search of the graph:
that it has no cycle, that it stays connected, and that it meets any *global* limit, such as
on width.
"""

import numpy as np

from gpubn.backends.numpy.chain.graphs import Graphs
from gpubn.backends.numpy.chain.searches import joined, leads_to
from gpubn.backends.numpy.common.widths import induced_widths
from gpubn.graphs.limits import CHILDREN, PARENTS, has_room
from gpubn.support.arrays import Bools, Ints, slices

_NODES_AT_ONCE = 2**16
"""Widths are measured for about this many at a time, to stay in the processor's cache."""


def ends_have_room(graphs: Graphs, origins: Ints, tails: Ints, heads: Ints) -> Bools:
    """Say whether the limits on nodes allow one more arc from each tail to its head."""
    tail_has = has_room(graphs.space, CHILDREN, graphs.degrees, origins + tails)
    return tail_has & has_room(graphs.space, PARENTS, graphs.degrees, origins + heads)


def can_add(graphs: Graphs, origins: Ints, tails: Ints, heads: Ints) -> Bools:
    """Say whether each arc has room, joins two strangers, and closes no cycle."""
    sites = origins + heads
    adjacent = graphs.has(PARENTS, sites, tails) | graphs.has(CHILDREN, sites, tails)
    fits = ends_have_room(graphs, origins, tails, heads) & ~adjacent
    # With n - 1 arcs, a graph that passes the test of connectivity has no cycle.
    if not graphs.space.trees_only:
        fits[fits] = ~leads_to(graphs, origins[fits], heads[fits], tails[fits])
    return fits


def still_joined(graphs: Graphs, origins: Ints, tails: Ints, heads: Ints) -> Bools:
    """Say whether a path still joins the ends of each arc, now that it has been removed."""
    return joined(graphs, origins, graphs.single(tails), graphs.single(heads))


def within_global_limits(graphs: Graphs, chains: Ints) -> Bools:
    """Say whether each of some chains' graphs meets the limits that only a whole graph shows."""
    legal = np.ones(len(chains), bool)
    if (width := graphs.space.max_width) is not None:
        for part in slices(len(chains), graphs.space.nodes, _NODES_AT_ONCE):
            legal[part] = induced_widths(graphs.moral_graphs(chains[part]), width) <= width
    return legal
