"""Philox4x32-10 (Salmon et al. 2011). `gpubn.support.keys` says where its key comes from.

A counter is (serial's low word, serial's high word, position, purpose << 24 | part).
Nothing is carried from one network to the next, so any range of them can be drawn anywhere.
"""

from enum import IntEnum
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Zero-dimensional arrays are the operands that NumPy handles with the least overhead.
_M0, _M1, _LOW, _HALF = (
    np.array(constant, np.uint64) for constant in (0xD2511F53, 0xCD9E8D57, 2**32 - 1, 32)
)
_CACHED_BLOCKS = 2**15


class Purpose(IntEnum):
    """Numbered as in kernels/common/random.cuh."""

    STEP = 0
    TOGGLES = 1
    LABELS = 2
    STATES = 3
    UNIFORMS = 4
    GAMMAS = 5
    LAYER_SIZES = 6
    PARENT_SETS = 7
    TREE_LINKS = 8
    COARSE_CELLS = 9
    FINE_CELLS = 10
    COINS = 11
    POSTERIOR = 12


def blocks(
    key: int, networks: ArrayLike, purpose: int, position: ArrayLike, part: ArrayLike = 0
) -> NDArray[np.uint32]:
    """The four words of each counter, along a new first axis. The arguments broadcast."""
    networks = np.asarray(networks)
    shape = np.broadcast(networks, position, part).shape
    counters = np.empty((4, *shape), np.uint32)
    counters[0], counters[1], counters[2] = networks, networks >> 32, position
    counters[3] = np.asarray(part, np.uint32) | np.uint32(purpose << 24)

    flat = counters.reshape(4, -1)
    for at in range(0, flat.shape[1], _CACHED_BLOCKS):
        _encrypt(flat[:, at : at + _CACHED_BLOCKS], key)
    return counters


@lru_cache(maxsize=4)
def _round_keys(key: int) -> list[list[NDArray[np.uint64]]]:
    steps = ((key, 0x9E3779B9), (key >> 32, 0xBB67AE85))
    return [
        [np.array((half + turn * step) % 2**32, np.uint64) for half, step in steps]
        for turn in range(10)
    ]


def _encrypt(counters: NDArray[np.uint32], key: int) -> None:
    a, b, c, d = counters.astype(np.uint64)
    p, q = np.empty((2, len(a)), np.uint64)
    for key0, key1 in _round_keys(key):
        np.multiply(a, _M0, p)
        np.multiply(c, _M1, q)
        for out, product, other, round_key in ((a, q, b, key0), (c, p, d, key1)):
            np.right_shift(product, _HALF, out)
            out ^= other
            out ^= round_key
            out &= _LOW
        b, q, d, p = q, b, p, d  # the high halves of b and d are never read
    counters[0], counters[1], counters[2], counters[3] = a, b, c, d


def words(
    key: int, networks: NDArray[Any], purpose: int, begin: int, end: int
) -> NDArray[np.uint32]:
    """Words `begin` to `end` of each network's sequence for a purpose, as (words, networks)."""
    positions = np.arange(begin // 4, -(-end // 4))[:, None]
    drawn = blocks(key, networks, purpose, positions).swapaxes(0, 1).reshape(-1, len(networks))
    return drawn[begin % 4 :][: end - begin]


def words_at(
    key: int, networks: ArrayLike, purpose: int, position: ArrayLike, count: int
) -> NDArray[np.uint32]:
    """The first words of the blocks at each position, along a new first axis."""
    shape = np.broadcast(networks, position).shape
    parts = np.arange(-(-count // 4)).reshape(-1, *[1] * len(shape))
    return (
        blocks(key, networks, purpose, position, parts).swapaxes(0, 1).reshape(-1, *shape)[:count]
    )


def below(word: NDArray[np.uint32], bound: int | NDArray[np.int64]) -> NDArray[np.int64]:
    """One of 0 .. bound - 1, each within 2^-32 of its fair probability."""
    return word.astype(np.int64) * bound >> 32
