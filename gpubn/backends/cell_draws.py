"""The uniform 40-bit number, or *draw*, that decides each cell of simulated data.

A draw is 15 *coarse* bits and then 25 *fine* ones, which seldom need computing. Both come from
counters that hold the network's serial, the row's number and the node. Eight rows share a block of
coarse bits, so those cannot come from a counter that also holds the row's intervention. Instead:

- An intervention has a *tag*, a 64-bit hash that is 0 for a free row. Added to the serial, it gives
  the row other fine bits, and a random 64-bit *salt*.
- The top bits of the salt times a number for each node are XORed into the coarse bits.

XOR with anything independent leaves a uniform number uniform, so every row's law is exact whatever
the hash. The hash serves only to unlink rows that differ in nothing but their interventions.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.space import NODE_BITS
from gpubn.random import philox
from gpubn.random.philox import Purpose
from gpubn.support.arrays import Ints, slices

COARSE_BITS, FINE_BITS = 15, 25
BLOCK_ROWS = 8
SALT_PART = 2**NODE_BITS
"""Salts use the counters of coarse bits, from this part on, which is past every node's."""

_CELLS_AT_ONCE = 2**18


def odd_numbers(seed: int, count: int) -> Ints:
    """Return fixed, odd, random numbers, as factors for a hash."""
    return (np.random.Philox(seed).random_raw(count) | np.uint64(1)).view(np.int64)


@lru_cache(maxsize=4)
def factors(nodes: int) -> NDArray[np.uint64]:
    """Return each node's number, for tags and salts."""
    return odd_numbers(1, nodes).view(np.uint64)


class CellDraws:
    """These are the draws of some networks and rows. A *vertex* is network * nodes + node."""

    def __init__(
        self, key: int, serials: Ints, nodes: int, rows: range, forced: NDArray[np.uint8] | None
    ) -> None:
        """`forced` is (networks or 1, rows or 1, nodes)."""
        self._key, self._serials, self._nodes, self._rows = key, serials, nodes, rows
        tags = np.zeros((1, 1), np.int64)
        if forced is not None:  # MISSING has every bit set, so a free cell adds nothing
            tags = np.einsum("krn,n->kr", ~forced, factors(nodes).view(np.int64))
        self._tagged = np.broadcast_to(serials[:, None] + tags, (len(serials), len(rows)))
        self._salts = self._draw_salts() * (tags != 0) if tags.any() else None

    def _draw_salts(self) -> NDArray[np.uint64]:
        rows = np.arange(self._rows.start, self._rows.stop)
        low, high, *_ = philox.blocks(
            self._key, self._tagged, Purpose.COARSE_CELLS, rows, SALT_PART + (rows >> 32)
        )
        return high.astype(np.uint64) << 32 | low

    def coarse(self, vertices: Ints) -> NDArray[np.uint16]:
        """Return the coarse bits, as (vertices, rows)."""
        rows, skipped = self._rows, self._rows.start % BLOCK_ROWS
        positions = np.arange(rows.start // BLOCK_ROWS, -(-rows.stop // BLOCK_ROWS))
        blocks = np.empty((len(vertices), len(positions), 4), np.uint32)
        found = blocks.view(np.uint16).reshape(len(vertices), -1)[:, skipped : skipped + len(rows)]
        for part in slices(len(vertices), BLOCK_ROWS * len(positions), _CELLS_AT_ONCE):
            networks, nodes = np.divmod(vertices[part], self._nodes)
            serials = self._serials[networks, None]
            words = philox.blocks(
                self._key, serials, Purpose.COARSE_CELLS, positions, nodes[:, None]
            )
            words &= (2**COARSE_BITS - 1) * 0x10001  # each half of a word serves one row
            np.stack(list(words), axis=-1, out=blocks[part])
            if self._salts is not None:
                hashes = self._salts.take(networks, axis=0)
                hashes *= factors(self._nodes)[nodes, None]
                found[part] ^= hashes.view(np.uint16)[:, 3::4] >> 16 - COARSE_BITS  # the top bits
        return found

    def whole(self, coarse: NDArray[np.uint16], vertices: Ints, rows: Ints) -> Ints:
        """Return single cells' draws, from their coarse bits. `rows` count from the first here."""
        (networks, nodes), numbers = np.divmod(vertices, self._nodes), self._rows.start + rows
        words = philox.blocks(
            self._key, self._tagged[networks, rows], Purpose.FINE_CELLS, numbers // 4, nodes
        )
        fine = words[numbers % 4, np.arange(len(rows))] >> 32 - FINE_BITS
        return coarse.astype(np.int64) << FINE_BITS | fine
