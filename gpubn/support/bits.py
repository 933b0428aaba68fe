"""Graphs as bit rows: bit i % 32 of `rows[..., j, i // 32]` is the arc i → j."""

from functools import lru_cache
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.support.arrays import Array, aligned_copy


def words_per_row(nodes: int) -> int:
    return (nodes + 31) // 32


def bytes_per_row(nodes: int) -> int:
    return (nodes + 7) // 8


def rows_from_bytes(row_bytes: NDArray[np.uint8], nodes: int) -> NDArray[np.uint32]:
    """Pad rows of at least `bytes_per_row` bytes to whole words."""
    used = bytes_per_row(nodes)
    padded = np.zeros((*row_bytes.shape[:-1], 4 * words_per_row(nodes)), np.uint8)
    padded[..., :used] = row_bytes[..., :used]
    return padded.view(np.uint32)


def pack_sets(xp: ModuleType, flags: Array) -> Array:
    """Rows, from a flag for each node along the last axis, on the device that holds them."""
    *outer, nodes = flags.shape
    padded = xp.zeros((*outer, 32 * words_per_row(nodes)), np.uint8)
    padded[..., :nodes] = flags
    return xp.packbits(padded.ravel(), bitorder="little").view(np.uint32).reshape(*outer, -1)


def unpack_sets(xp: ModuleType, rows: Array, nodes: int) -> Array:
    """The inverse of `pack_sets`; it may not be contiguous."""
    used = bytes_per_row(nodes)
    flat = xp.unpackbits(rows.view(np.uint8)[..., :used].ravel(), bitorder="little")
    return flat.view(np.bool_).reshape(*rows.shape[:-1], 8 * used)[..., :nodes]


def pack(adjacency: NDArray[np.bool_]) -> NDArray[np.uint32]:
    """Rows of parents, from matrices with [i, j] for the arc i → j."""
    return pack_sets(np, adjacency.swapaxes(-1, -2))


def unpack(xp: ModuleType, rows: Array) -> Array:
    """The inverse of `pack` for a batch, on the device that holds it."""
    return aligned_copy(xp, unpack_sets(xp, rows, rows.shape[1]).swapaxes(1, 2))


@lru_cache(maxsize=4)
def singles(nodes: int) -> NDArray[np.uint32]:
    """Row v holds node v alone."""
    return pack_sets(np, np.eye(nodes, dtype=bool))


def arcs_of(rows: NDArray[np.uint32]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Every arc of a batch in order, as network * nodes + child, and parent."""
    # Narrow down by words, then bytes, then bits: long rows are mostly empty.
    flat = rows.reshape(-1)
    words = np.flatnonzero(flat != 0)
    row_of_word, word_in_row = np.divmod(words, rows.shape[-1])
    their_bytes = flat.take(words).view(np.uint8)
    occupied = np.flatnonzero(their_bytes != 0)
    flags = np.unpackbits(their_bytes.take(occupied), bitorder="little").view(np.bool_)
    set_bits = np.flatnonzero(flags)
    byte = occupied.take(set_bits >> 3)
    word = byte >> 2
    return row_of_word.take(word), word_in_row.take(word) << 5 | (byte & 3) << 3 | set_bits & 7


def rows_from_arcs(
    count: int, nodes: int, children: NDArray[Any], parents: NDArray[Any]
) -> NDArray[np.uint32]:
    """The inverse of `arcs_of`; the arcs may come in any order."""
    rows = np.zeros((count, nodes, words_per_row(nodes)), np.uint32)
    bit = np.uint32(1) << (parents & 31).astype(np.uint32)
    np.add.at(rows.reshape(-1), children * words_per_row(nodes) + (parents >> 5), bit)
    return rows


def turned_round(rows: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """A batch with every arc reversed."""
    count, nodes, _ = rows.shape
    places, parents = arcs_of(rows)
    children = places % nodes
    return rows_from_arcs(count, nodes, places - children + parents, children)
