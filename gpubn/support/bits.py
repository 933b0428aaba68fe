"""Sets of nodes as bits, and graphs as each node's set of parents.

Bit i % 32 of `parent_sets[..., j, i // 32]` is the arc i → j.
"""

from collections.abc import Callable
from functools import lru_cache
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.support.arrays import Array, aligned_copy, slices

NodeSets: TypeAlias = NDArray[np.uint32]

_BITS_AT_ONCE = 2**30
"""CuPy 14.2 counts bits in 32-bit integers as it packs and unpacks."""


def words_per_set(nodes: int) -> int:
    return (nodes + 31) // 32


def bytes_per_set(nodes: int) -> int:
    return (nodes + 7) // 8


def resized(set_bytes: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    """Copy sets into so many bytes each, dropping the bytes beyond or adding empty ones."""
    copies = np.zeros((*set_bytes.shape[:-1], size), np.uint8)
    copies[..., : set_bytes.shape[-1]] = set_bytes[..., :size]
    return copies


def sets_from_bytes(set_bytes: NDArray[np.uint8], nodes: int) -> NodeSets:
    """Fit sets of any number of bytes to the words that so many nodes need."""
    return resized(set_bytes, 4 * words_per_set(nodes)).view(np.uint32)


def _in_slices(xp: ModuleType, convert: Callable[..., Array], flat: Array, most: int) -> Array:
    if len(flat) <= most:
        return convert(flat, bitorder="little")
    return xp.concatenate(
        [convert(flat[part], bitorder="little") for part in slices(len(flat), 1, most)]
    )


def pack_sets(xp: ModuleType, flags: Array) -> Array:
    """Make sets from a flag for each node along the last axis, on the flags' device."""
    *outer, nodes = flags.shape
    padded = xp.zeros((*outer, 32 * words_per_set(nodes)), np.uint8)
    padded[..., :nodes] = flags
    packed = _in_slices(xp, xp.packbits, padded.ravel(), _BITS_AT_ONCE)
    return packed.view(np.uint32).reshape(*outer, -1)


def unpack_sets(xp: ModuleType, sets: Array, nodes: int) -> Array:
    """Undo `pack_sets`. The result may not be contiguous."""
    used = bytes_per_set(nodes)
    flat = _in_slices(
        xp, xp.unpackbits, sets.view(np.uint8)[..., :used].ravel(), _BITS_AT_ONCE // 8
    )
    return flat.view(np.bool_).reshape(*sets.shape[:-1], 8 * used)[..., :nodes]


def pack(adjacency: NDArray[np.bool_]) -> NodeSets:
    """Make parent sets from matrices with [i, j] for the arc i → j."""
    return pack_sets(np, adjacency.swapaxes(-1, -2))


def unpack(xp: ModuleType, sets: Array) -> Array:
    """Undo `pack` for a batch, on the device that holds it."""
    return aligned_copy(xp, unpack_sets(xp, sets, sets.shape[1]).swapaxes(1, 2))


@lru_cache(maxsize=4)
def singles(nodes: int) -> NodeSets:
    """Return a set for each node, which holds that node alone."""
    return pack_sets(np, np.eye(nodes, dtype=bool))


def arcs_of(sets: NodeSets) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """List a batch's arcs in order, as two arrays: network * nodes + child, and parent."""
    flat, width = sets.reshape(-1), sets.shape[-1]
    occupied = np.flatnonzero(flat != 0)  # long sets are mostly empty
    words = flat.take(occupied)
    counts = np.bitwise_count(words)
    word_of_arc = np.repeat(occupied, counts)
    children = word_of_arc // width

    # In each round, every word that has a bit left gives its lowest one to its next arc.
    bit_of_arc = np.empty(len(children), np.uint8)
    next_arcs = counts.cumsum(dtype=np.intp) - counts
    while len(words):
        rest = words & words - 1
        bit_of_arc[next_arcs] = np.bitwise_count((words ^ rest) - 1)
        unfinished = np.flatnonzero(rest != 0)
        words, next_arcs = rest.take(unfinished), next_arcs.take(unfinished) + 1
    return children, (word_of_arc - children * width) << 5 | bit_of_arc


def sets_from_arcs(
    count: int, nodes: int, children: NDArray[Any], parents: NDArray[Any]
) -> NodeSets:
    """Undo `arcs_of`. The arcs may come in any order."""
    sets = np.zeros((count, nodes, words_per_set(nodes)), np.uint32)
    add_arcs(sets, children, parents)
    return sets


def add_arcs(sets: NodeSets, children: NDArray[Any], parents: NDArray[Any]) -> None:
    """Put arcs into a contiguous batch that does not have them yet."""
    bit = np.uint32(1) << (parents & 31).astype(np.uint32)
    np.add.at(sets.reshape(-1), children * sets.shape[-1] + (parents >> 5), bit)


def turned_round(sets: NodeSets) -> NodeSets:
    """Reverse every arc of a batch."""
    count, nodes, _ = sets.shape
    vertices, parents = arcs_of(sets)
    children = vertices % nodes
    return sets_from_arcs(count, nodes, vertices - children + parents, children)
