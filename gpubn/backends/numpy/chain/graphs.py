"""A batch of graphs that chains can edit.

A *place* is a node of one chain's graph: chain * width + node. A batch of node sets is an array
of shape (sets, words), with words as narrow as the number of nodes allows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.numpy.common.sets import Sets, as_flags, members, sizes
from gpubn.graphs.space import Space
from gpubn.support import bits
from gpubn.support.arrays import Bools, Ints

PARENTS, CHILDREN, BOTH = 0, 1, 2


class Graphs:
    def __init__(self, space: Space, start_planes: NDArray[np.uint32], count: int) -> None:
        self.space, self.count = space, count
        self.word_bits = next((size for size in (8, 16, 32) if space.nodes <= size), 64)
        self.words = -(-space.nodes // self.word_bits)
        self.width = self.words * self.word_bits
        self.dtype = np.dtype(f"<u{self.word_bits // 8}")
        self.chains = np.arange(count)
        self.origins = self.chains * self.width

        used = bits.bytes_per_row(space.nodes)
        start = np.zeros((2, self.width, self.width // 8), np.uint8)
        start[:, : space.nodes, :used] = start_planes.view(np.uint8)[:, :, :used]
        start_rows = start.view(self.dtype)
        # Searches read an empty row, put first, for the words in which they have no node waiting.
        self.guarded_rows = np.zeros((2, 1 + count * self.width, self.words), self.dtype)
        self.rows = self.guarded_rows[:, 1:]
        for side in (PARENTS, CHILDREN):
            self.rows[side].reshape(count, self.width, self.words)[:] = start_rows[side]

        start_degrees = np.bitwise_count(start_rows).sum(axis=2)
        self.degrees = np.tile(
            start_degrees.astype(np.int8 if space.nodes < 128 else np.int16), count
        )
        self.arcs = np.full(count, start_degrees[PARENTS].sum(), np.int64)
        self.limits = (space.max_parents, space.max_children)
        self.singles = self.from_flags(np.eye(self.width, dtype=bool))
        self._everyone = np.bitwise_or.reduce(self.singles[: space.nodes])

    def from_flags(self, flags: Bools) -> Sets:
        return np.packbits(flags, bitorder="little").view(self.dtype).reshape(-1, self.words)

    def from_words(self, words: NDArray[np.uint32]) -> Sets:
        """From 32-bit words, a column of them for each set."""
        set_bytes = np.ascontiguousarray(words.T).view(np.uint8)
        fitted = np.zeros((len(set_bytes), self.width // 8), np.uint8)
        used = min(set_bytes.shape[1], self.width // 8)
        fitted[:, :used] = set_bytes[:, :used]
        return fitted.view(self.dtype)

    def parent_sets(self) -> NDArray[np.uint32]:
        row_bytes = self.rows[PARENTS].view(np.uint8).reshape(self.count, self.width, -1)
        return bits.rows_from_bytes(row_bytes[:, : self.space.nodes], self.space.nodes)

    def single(self, nodes: Ints) -> Sets:
        return self.singles.take(nodes, axis=0)

    def neighbours(self, side: int, places: Ints) -> Sets:
        if side == BOTH:
            return self.neighbours(PARENTS, places) | self.neighbours(CHILDREN, places)
        return self.rows[side].take(places, axis=0)

    def has(self, side: int, places: Ints, others: Ints) -> Bools:
        """Whether each of `others` is a neighbour, on `side`, of the node at its place."""
        at, bit = self._locate(places, others)
        return self.rows[side].take(at) & bit != 0

    def has_room(self, side: int, places: Ints | slice) -> Bools:
        degrees = self.degrees[side][places]
        room: Bools = degrees < self.limits[side]
        if self.space.degree_binds:
            room &= degrees + self.degrees[1 - side][places] < self.space.max_degree
        return room

    def room(self, side: int) -> Sets:
        """For every chain, the nodes that may take one more neighbour on `side`."""
        if self.limits[side] == self.space.nodes - 1:
            return self._everyone[None]
        return self.from_flags(self.has_room(side, slice(None))) & self._everyone

    def set_arcs(self, origins: Ints, tails: Ints, heads: Ints, change: int) -> None:
        """Add (+1) an absent arc to each of some graphs, or remove (-1) a present one."""
        if len(origins):
            self._flip(PARENTS, origins + heads, tails, change)
            self._flip(CHILDREN, origins + tails, heads, change)

    def relink(self, side: int, origins: Ints, nodes: Ints, before: Sets, after: Sets) -> None:
        """Replace the neighbours on `side` of one node in each of some graphs."""
        self.rows[side][origins + nodes] = after
        self.degrees[side][origins + nodes] = sizes(after)
        changed = members(before ^ after)
        which = changed // self.width
        places = changed + (origins - self.origins[: len(origins)]).take(which)
        change = 2 * as_flags(after).view(np.int8).take(changed) - 1
        self._flip(1 - side, places, nodes.take(which), change)

    def _flip(self, side: int, places: Ints, others: Ints, change: int | NDArray[Any]) -> None:
        at, bit = self._locate(places, others)
        self.rows[side].reshape(-1)[at] ^= bit
        self.degrees[side][places] += change

    def _locate(self, places: Ints, others: Ints) -> tuple[Ints, Sets]:
        """The word of each place's row that holds the other node, and its bit there."""
        if self.words == 1:
            return places, self.singles.take(others)
        return places * self.words + (others >> 6), self.singles[:64, 0].take(others & 63)
