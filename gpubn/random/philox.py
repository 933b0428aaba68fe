"""Philox4x32-10 (Salmon and others 2011, "Parallel random numbers: as easy as 1, 2, 3").

It is a function, not a sequence: a key and a counter of four words give a *block* of four random
words. `gpubn.random.keys` says where the key comes from. The counter says what the words are for:

    (serial's low word, serial's high word, position, purpose << PART_BITS | part)

Nothing is carried from one network to the next, so any range of them can be drawn anywhere.

>>> hex(blocks(key=0, networks=0, purpose=0, position=0)[0])
'0x6627e8d5'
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
_BLOCKS_AT_ONCE = 2**15
"""This many blocks are worked on at a time, to stay in the processor's cache."""

PART_BITS = 24


class Purpose(IntEnum):
    """Each use of random words has counters of its own. Renumbering one changes every seed."""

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
    WALK_STEPS = 13


def blocks(
    key: int, networks: ArrayLike, purpose: int, position: ArrayLike, part: ArrayLike = 0
) -> NDArray[np.uint32]:
    """Return the four words of each counter, along a new first axis. The arguments broadcast."""
    networks = np.asarray(networks)
    shape = np.broadcast(networks, position, part).shape
    counters = np.empty((4, *shape), np.uint32)
    counters[0], counters[1], counters[2] = networks, networks >> 32, position
    counters[3] = np.asarray(part, np.uint32) | np.uint32(purpose << PART_BITS)

    flat = counters.reshape(4, -1)
    for at in range(0, flat.shape[1], _BLOCKS_AT_ONCE):
        _encrypt(flat[:, at : at + _BLOCKS_AT_ONCE], key)
    return counters


@lru_cache(maxsize=4)
def _round_keys(key: int) -> list[list[NDArray[np.uint64]]]:
    steps = ((key, 0x9E3779B9), (key >> 32, 0xBB67AE85))
    return [
        [np.array((half + turn * step) % 2**32, np.uint64) for half, step in steps]
        for turn in range(10)
    ]


def _encrypt(counters: NDArray[np.uint32], key: int) -> None:
    """Turn counters into random words, in place.

    With p = a * M0 and q = c * M1, a round turns (a, b, c, d) into

    (high(q) ^ b ^ key0, low(q), high(p) ^ d ^ key1, low(p)).
    """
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
    """Return words `begin` to `end` of each network's sequence, as (words, networks)."""
    positions = np.arange(begin // 4, -(-end // 4))[:, None]
    drawn = blocks(key, networks, purpose, positions).swapaxes(0, 1).reshape(-1, len(networks))
    return drawn[begin % 4 :][: end - begin]


def words_at(
    key: int,
    networks: ArrayLike,
    purpose: int,
    position: ArrayLike,
    count: int,
    part: ArrayLike = 0,
) -> NDArray[np.uint32]:
    """Return the words of the blocks at each position, from `part` on, along a new first axis."""
    shape = np.broadcast(networks, position, part).shape
    parts = np.add(part, np.arange(-(-count // 4)).reshape(-1, *[1] * len(shape)))
    drawn = blocks(key, networks, purpose, position, parts)
    return drawn.swapaxes(0, 1).reshape(-1, *shape)[:count]


def below(word: NDArray[np.uint32], bound: int | NDArray[np.int64]) -> NDArray[np.int64]:
    """Turn each word into one of 0 .. bound - 1, each within 2^-32 of its fair probability.

    >>> below(np.array([0, 2**31, 2**32 - 1], np.uint32), 6)
    array([0, 3, 5])
    """
    return word.astype(np.int64) * bound >> 32
