"""A batch of graphs that chains can edit.

Each graph is held twice, as every node's parent set and as every node's child set, so that a search
can go either way. Sets have words as narrow as the number of nodes allows, and graphs are padded to
`stride` nodes, as many as a set has bits.

One flat index then serves for nodes and for bits alike. A chain's *origin* is chain * stride, and
the *site* of one of its nodes is origin + node.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.numpy.common.sets import Sets, as_flags, few_members, members, sizes
from gpubn.graphs import limits
from gpubn.graphs.limits import BOTH, CHILDREN, PARENTS
from gpubn.graphs.space import Space
from gpubn.support import bits
from gpubn.support.arrays import Bools, Ints


class Graphs:
    def __init__(self, space: Space, start_planes: NDArray[np.uint32], count: int) -> None:
        self.space, self.count = space, count
        word_bits = next((size for size in (8, 16, 32) if space.nodes <= size), 64)
        self.dtype = np.dtype(f"<u{word_bits // 8}")
        self.words = -(-space.nodes // word_bits)
        self.stride = self.words * word_bits
        self.chains = np.arange(count)
        self.origins = self.chains * self.stride
        self.singles = self.from_flags(np.eye(self.stride, dtype=bool))
        self._everyone = np.bitwise_or.reduce(self.singles[: space.nodes])

        self.guarded_sets = np.zeros((1 + 2 * count * self.stride, self.words), self.dtype)
        """This is `sets` in one list, after an empty set for idle searches to read."""
        self.sets = self.guarded_sets[1:].reshape(2, -1, self.words)
        """Entry [side, site] is the set of that node's neighbours."""
        start = np.zeros((2, self.stride, self.words), self.dtype)
        start[:, : space.nodes] = self.from_words(start_planes)
        for side in (PARENTS, CHILDREN):
            self.sets[side].reshape(count, self.stride, self.words)[:] = start[side]

        degrees = np.bitwise_count(start).sum(axis=2)
        largest = max([space.nodes, *(cap.most for cap in limits.caps(space))])
        self.degrees = np.tile(degrees.astype(np.int8 if largest < 128 else np.int16), count)
        """Entry [side, site] is the number of that node's neighbours."""
        self.arcs = np.full(count, degrees[PARENTS].sum(), np.int64)
        """The moves that change a graph's number of arcs keep this up to date."""

    def from_flags(self, flags: Bools) -> Sets:
        """Make sets from `stride` flags for each."""
        return np.packbits(flags, bitorder="little").view(self.dtype).reshape(-1, self.words)

    def from_words(self, words: NDArray[np.uint32]) -> Sets:
        """Make sets from 32-bit words along the last axis."""
        set_bytes = np.ascontiguousarray(words).view(np.uint8)
        return bits.resized(set_bytes, self.stride // 8).view(self.dtype)

    def parent_sets(self) -> NDArray[np.uint32]:
        """Copy the parent sets into the form that finished graphs have (`gpubn.support.bits`)."""
        set_bytes = self.sets[PARENTS].view(np.uint8).reshape(self.count, self.stride, -1)
        return bits.sets_from_bytes(set_bytes[:, : self.space.nodes], self.space.nodes)

    def single(self, nodes: Ints) -> Sets:
        """Return the set of each node alone."""
        return self.singles.take(nodes, axis=0)

    def neighbours(self, side: int, sites: Ints) -> Sets:
        if side == BOTH:
            return self.neighbours(PARENTS, sites) | self.neighbours(CHILDREN, sites)
        return self.sets[side].take(sites, axis=0)

    def has(self, side: int, sites: Ints, others: Ints) -> Bools:
        """Say whether each of `others` is a neighbour, on `side`, of the node at its site."""
        at, bit = self._locate(sites, others)
        return self.sets[side].take(at) & bit != 0

    def room(self, side: int) -> Sets:
        """Return, for every chain, the nodes that may take one more neighbour on `side`."""
        return self.from_flags(limits.has_room(self.space, side, self.degrees)) & self._everyone

    def set_arcs(self, origins: Ints, tails: Ints, heads: Ints, change: int) -> None:
        """Add (+1) an absent arc to each of some graphs, or remove (-1) a present one."""
        if len(origins):
            self._flip(PARENTS, origins + heads, tails, change)
            self._flip(CHILDREN, origins + tails, heads, change)

    def relink(self, side: int, origins: Ints, nodes: Ints, before: Sets, after: Sets) -> None:
        """Replace the neighbours on `side` of one node in each of some graphs."""
        self.sets[side][origins + nodes] = after
        self.degrees[side][origins + nodes] = sizes(after)

        # Each neighbour that came or went gains or loses the node on its opposite side.
        changed = members(before ^ after)
        which = changed // self.stride
        sites = changed + (origins - self.origins[: len(origins)]).take(which)
        change = 2 * as_flags(after).view(np.int8).take(changed) - 1
        self._flip(1 - side, sites, nodes.take(which), change)

    def exchange(self, chains: Ints, one: Ints, two: Ints) -> None:
        """Exchange the labels of two nodes in each of some graphs."""
        origins = chains * self.stride
        here, there = origins + one, origins + two
        pairs = self.single(one) | self.single(two)
        # A node that has just one of the two as a neighbour on some side now has the other.
        changed = [members(sets[here] ^ sets[there]) for sets in self.sets]
        for side in (PARENTS, CHILDREN):
            which, nodes = np.divmod(changed[1 - side], self.stride)
            self.sets[side][origins.take(which) + nodes] ^= pairs.take(which, axis=0)
        for held in (self.sets, self.degrees):
            held[:, here], held[:, there] = held[:, there], held[:, here]

    def moral_graphs(self, chains: Ints) -> Sets:
        """Moralise graphs, as (chains, nodes, words). A node's set is the union of its families."""
        nodes, selves = self.space.nodes, self.singles[: self.space.nodes]
        by_chain = self.sets.reshape(2, self.count, self.stride, self.words)
        families, heads = (by_chain[side, chains, :nodes] | selves for side in (PARENTS, CHILDREN))
        # A node is in its own family and those of its children. List them, node after node.
        listed = few_members(heads)
        their_chains = listed // (nodes * self.stride)
        listed += their_chains * nodes - listed // self.stride * self.stride
        counts = sizes(heads.reshape(-1, self.words))
        their_families = families.reshape(-1, self.words).take(listed, axis=0)
        return np.bitwise_or.reduceat(their_families, counts.cumsum() - counts).reshape(heads.shape)

    def _flip(self, side: int, sites: Ints, others: Ints, change: int | NDArray[Any]) -> None:
        at, bit = self._locate(sites, others)
        self.sets[side].reshape(-1)[at] ^= bit
        self.degrees[side][sites] += change

    def _locate(self, sites: Ints, others: Ints) -> tuple[Ints, Sets]:
        """Find the word of each site's set that holds the other node, and its bit there."""
        if self.words == 1:
            return sites, self.singles.take(others)
        return sites * self.words + (others >> 6), self.singles[:64, 0].take(others & 63)
