"""Millions of graphs on up to 8 nodes, with the statistics that limits are set on.

A set of nodes fits in a byte, and the graphs run along the last axis, so each step of an algorithm
is one operation on a long line of bytes.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]


class SmallGraphs:
    """Each property of these graphs is the statistic of that name in `gpubn.graphs.statistics`.

    >>> collider = SmallGraphs(np.array([[0b000], [0b000], [0b011]], np.uint8))  # 0 → 2 ← 1
    >>> collider.arcs.item(), collider.max_children.item(), collider.components.item()
    (2, 1, 1)
    """

    def __init__(self, parents: Bytes) -> None:
        self.parents = parents
        """Entry [node, graph] is that node's parent set."""
        self.nodes = len(parents)
        self.selves = (1 << np.arange(self.nodes)[:, None]).astype(np.uint8)
        """Entry [node, 0] is the set of that node alone."""

    @classmethod
    def of(cls, adjacency: NDArray[np.bool_]) -> "SmallGraphs":
        """Take graphs from matrices with [k, i, j] for the arc i → j of graph k."""
        return cls(np.packbits(adjacency, axis=1, bitorder="little")[:, 0].T.copy())

    def __len__(self) -> int:
        return self.parents.shape[1]

    @cached_property
    def children(self) -> Bytes:
        children = np.zeros_like(self.parents)
        for head, parents in enumerate(self.parents):
            children |= (parents & self.selves != 0) * self.selves[head]
        return children

    @cached_property
    def arcs(self) -> Bytes:
        return np.bitwise_count(self.parents).sum(axis=0, dtype=np.uint8)

    @cached_property
    def max_parents(self) -> Bytes:
        return np.bitwise_count(self.parents).max(axis=0)

    @cached_property
    def max_children(self) -> Bytes:
        return np.bitwise_count(self.children).max(axis=0)

    @cached_property
    def max_degree(self) -> Bytes:
        return np.bitwise_count(self.parents | self.children).max(axis=0)

    @cached_property
    def components(self) -> Bytes:
        # Warshall's closure: whatever is joined to `via` is joined to all that `via` is.
        joined = self.parents | self.children
        for via in range(self.nodes):
            joined |= joined[via] * (joined >> via & 1)
        # Count each component at its lowest node.
        return (joined & (self.selves - 1) == 0).sum(axis=0, dtype=np.uint8)

    @cached_property
    def moral(self) -> Bytes:
        """Return each node's neighbours in the moral graph, with itself: all of its families."""
        moral = np.zeros_like(self.parents)
        for family in self.parents | self.selves:
            moral |= family * (family & self.selves != 0)
        return moral

    @cached_property
    def induced_width(self) -> Bytes:
        return induced_widths(self.moral)


def induced_widths(moral: Bytes) -> Bytes:
    """Measure widths as `gpubn.graphs.widths.eliminate` does, from sets as (nodes, graphs)."""
    labels = np.arange(len(moral), dtype=np.uint8)[:, None]
    largest = np.ones(moral.shape[1], np.uint8)
    for _ in labels[1:]:
        # The least of these has the smallest size, and then the lowest label. An eliminated node
        # has an empty set, whose size less one wraps round to the top.
        least = (np.bitwise_count(moral) - 1 << 3 | labels).min(axis=0)
        largest = np.maximum(largest, (least >> 3) + 1)
        node = least & 7
        around = np.take_along_axis(moral, node[None], axis=0)
        moral = (moral | around * (moral >> node & 1)) & ~(1 << node)
        moral *= labels != node
    return largest - 1
