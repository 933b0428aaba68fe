"""Every graph of a small space, without visiting every labelling.

Call a graph *rising* if each of its arcs goes to a higher label. There are only 2^21 of them on 7
nodes, against a billion DAGs. A DAG with e topological orders appears e times among the n!
relabellings of the rising graphs, so each rising graph, weighted by n! / e, stands for its share
of the labelled ones.

That needs limits that ignore labels. The induced width breaks ties by label, but no tie matters
on so few nodes: tests/graphs/test_width.py tries every labelling of every graph.
"""

from fractions import Fraction
from functools import lru_cache
from itertools import combinations
from math import factorial

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.limits import inside
from gpubn.graphs.small_graphs import Bytes, SmallGraphs
from gpubn.graphs.space import Space
from gpubn.support.arrays import slices

MAX_NODES = 7

_GRAPHS_AT_ONCE = 2**16


@lru_cache(maxsize=2)
def rising_graphs(space: Space) -> tuple[NDArray[np.uint32], NDArray[np.uint16]]:
    """Return the parent sets of a space's rising graphs, and how many topological orders each has.

    >>> rising_graphs(Space.of(3))[1]  # a fork, a chain, a collider and a triangle
    array([2, 1, 2, 1], dtype=uint16)
    """
    codes = np.arange(2 ** (space.nodes * (space.nodes - 1) // 2), dtype=np.uint32)
    kept, orders = [], []
    for part in slices(len(codes), 1, _GRAPHS_AT_ONCE):
        parents = _decode(codes[part], space.nodes)
        kept.append(parents.compress(inside(space, SmallGraphs(parents)), axis=1))
        orders.append(_count_orders(kept[-1]))
    parent_sets = np.ascontiguousarray(np.concatenate(kept, axis=1).T, np.uint32)
    return parent_sets[:, :, None], np.concatenate(orders)


def size_of(space: Space) -> int:
    """Count the labelled graphs in a space."""
    by_orders = enumerate(np.bincount(rising_graphs(space)[1]).tolist())
    shares = sum(Fraction(graphs, orders) for orders, graphs in by_orders if graphs)
    return int(shares * factorial(space.nodes))


def _decode(codes: NDArray[np.uint32], nodes: int) -> Bytes:
    """Make parent sets from codes that have a bit for each pair of nodes."""
    parents = np.zeros((nodes, len(codes)), np.uint8)
    for bit, (tail, head) in enumerate(combinations(range(nodes), 2)):
        parents[head] |= (codes >> bit & 1).astype(np.uint8) << tail
    return parents


def _count_orders(parents: Bytes) -> NDArray[np.uint16]:
    """Count topological orders, from the ways in which each set of nodes can come first."""
    nodes, count = parents.shape
    ways = np.zeros((2**nodes, count), np.uint16)
    ways[0] = 1
    for placed in range(2**nodes):
        for node in range(nodes):
            if not placed >> node & 1:
                parents_are_placed = parents[node] | placed == placed
                ways[placed | 1 << node] += ways[placed] * parents_are_placed
    return ways[-1].copy()
