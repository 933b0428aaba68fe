"""Every graph of a small space, without visiting every labelling.

A DAG with e topological orders appears e times among the n! relabellings of the graphs whose arcs
all rise. So each rising graph, weighted by n! / e, stands for its share of the labelled graphs.
"""

from functools import lru_cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.space import Space

MAX_NODES = 7


@lru_cache(maxsize=2)
def rising_graphs(space: Space) -> tuple[NDArray[np.uint32], NDArray[np.uint16]]:
    """Those in the space, as rows of parents, and how many topological orders each has."""
    nodes = space.nodes
    pairs = list(combinations(range(nodes), 2))
    codes = np.arange(2 ** len(pairs), dtype=np.uint32)
    arcs = np.bitwise_count(codes)
    codes = codes[(space.min_arcs <= arcs) & (arcs <= space.max_arcs)]
    parents, children = np.zeros((2, nodes, len(codes)), np.uint8)
    for bit, (tail, head) in enumerate(pairs):
        present = (codes >> bit & 1).astype(np.uint8)
        parents[head] |= present << tail
        children[tail] |= present << head

    around = parents | children
    legal = np.ones(len(codes), bool)
    for rows, limit in (
        (parents, space.max_parents),
        (children, space.max_children),
        (around, space.max_degree),
    ):
        legal &= np.bitwise_count(rows).max(axis=0) <= limit
    if space.connected:
        seen = np.ones(len(codes), np.uint8)
        for node in list(range(nodes)) * (nodes - 1):
            seen |= around[node] * (seen >> node & 1)
        legal &= seen == 2**nodes - 1
    parents = parents.compress(legal, axis=1)
    orders = [
        _count_orders(some)
        for some in np.array_split(parents, parents.shape[1] // 2**16 + 1, axis=1)
    ]
    return np.ascontiguousarray(parents.T, np.uint32)[:, :, None], np.concatenate(orders)


def _count_orders(parents: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """By counting the ways to place each subset of the nodes first."""
    nodes, count = parents.shape
    ways = np.zeros((2**nodes, count), np.uint16)
    ways[0] = 1
    for placed in range(2**nodes):
        for node in range(nodes):
            if not placed >> node & 1:
                ways[placed | 1 << node] += ways[placed] * (parents[node] | placed == placed)
    return ways[-1].copy()
