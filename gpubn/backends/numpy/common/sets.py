"""Many sets of nodes at once: an array of shape (sets, words), with a bit for each node.

Union is `|`, intersection is `&`, and difference is `& ~`. `set & -set` is a word's lowest member.

>>> sets = np.array([[0b0110], [0b0000], [0b0001]], np.uint8)  # {1, 2}, {} and {0}
>>> sizes(sets), occupied(sets), members(sets)
(array([2, 0, 1]), array([ True, False,  True]), array([ 1,  2, 16]))
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.support.arrays import Bools, Ints

Sets: TypeAlias = NDArray[Any]


def as_flags(sets: Sets) -> Bools:
    """Return a flag for every bit, at set * bits in a set + node."""
    return np.unpackbits(sets.reshape(-1).view(np.uint8), bitorder="little").view(np.bool_)


def members(sets: Sets) -> Ints:
    """List every member in order, as set * bits in a set + node."""
    return as_flags(sets).nonzero()[0]


def few_members(sets: Sets) -> Ints:
    """List what `members` does, but sooner if the sets are many, long and mostly empty."""
    set_bytes = sets.reshape(-1).view(np.uint8)
    if len(set_bytes) < 1024 or sets.shape[-1] * sets.itemsize < 8:
        return members(sets)
    # Look only into the bytes that have a member. Among very many, skip whole words first.
    pieces = sets.reshape(-1) if len(set_bytes) >= 2**16 and sets.shape[-1] > 2 else set_bytes
    used, bits = (pieces != 0).nonzero()[0], 8 * pieces.itemsize
    among_used = few_members(pieces.take(used)[:, None])
    return (used * bits).take(among_used >> bits.bit_length() - 1) | among_used & bits - 1


def sizes(sets: Sets) -> Ints:
    return _fold(np.add, np.bitwise_count(sets).astype(np.int64))


def occupied(sets: Sets) -> Bools:
    """Say whether each set has a member."""
    return _fold(np.bitwise_or, sets) != 0


def as_int(one_set: Sets) -> int:
    return int.from_bytes(one_set.tobytes(), "little")


def _fold(operation: np.ufunc, by_word: NDArray[Any]) -> NDArray[Any]:
    """Combine the words of each set. NumPy's own reduction is slow along a short axis."""
    count, words = by_word.shape
    if 32 * (words - 1) > count or words > 8:
        return operation.reduce(by_word, axis=1)
    folded = by_word[:, 0]
    for word in range(1, words):
        folded = operation(folded, by_word[:, word])
    return folded
