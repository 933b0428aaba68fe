"""How a batch holds its probability tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from itertools import accumulate
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from gpubn.support.arrays import Array, module_of

STRENGTH_GRID = 2**29
"""Arcs are measured on entries rounded to multiples of 1 / STRENGTH_GRID. It is the finest grid on
which the differences between two table rows sum to less than 2^31."""

_NETWORKS_REMEMBERED = 8

_Found = TypeVar("_Found")


@dataclass(frozen=True, eq=False)
class Tables:
    """A batch's tables lie end to end: network by network, and then node by node.

    A node's table has an axis for each parent, in ascending order, and then one for the node, laid
    out in C order. So a *table row*, the node's distribution for one setting of its parents, is
    a run of neighbouring entries.

    Every entry is 0 or a normal float32 (at least 2^-126), and every table row sums to within 2^-21
    of 1. Code may count on more than that only if `on_grid`.
    """

    probabilities: Array
    """This holds every entry, as float32."""
    offsets: Array
    """These int64 say where each network's entries start, and then where the last one's end."""
    on_grid: bool
    """If this is true, every entry is a multiple of 2^-24 and every table row sums to exactly 1.

    That holds for tables that gpubn drew, and is never assumed of a user's own.
    """

    @property
    def nbytes(self) -> int:
        return int(4 * self.probabilities.size + 8 * (self.offsets.size - 1))

    def between(self, begin: int, end: int) -> "Tables":
        """Return the tables of networks `begin` to `end - 1`, which share this one's entries."""
        first, last = int(self.offsets[begin]), int(self.offsets[end])
        offsets = self.offsets[begin : end + 1] - first
        return replace(self, probabilities=self.probabilities[first:last], offsets=offsets)

    def moved(self, move: Callable[[Array], Array]) -> "Tables":
        return replace(self, probabilities=move(self.probabilities), offsets=move(self.offsets))

    @classmethod
    def joined(cls, pieces: Sequence["Tables"]) -> "Tables":
        xp = module_of(pieces[0].offsets)
        earlier = accumulate((len(piece.probabilities) for piece in pieces), initial=0)
        ends = [piece.offsets[1:] + before for piece, before in zip(pieces, earlier, strict=False)]
        return cls(
            xp.concatenate([piece.probabilities for piece in pieces]),
            xp.concatenate([pieces[0].offsets[:1], *ends]),
            all(piece.on_grid for piece in pieces),
        )


class NetworkArrays(NamedTuple):
    """This is a batch with tables, as the hot loops read it."""

    parent_sets: Array
    states: Array
    tables: Tables
    table_ends: Array
    """These are as `Backend.table_ends` gives them."""


def remembered(find: Callable[[NetworkArrays], _Found]) -> Callable[[NetworkArrays], _Found]:
    """Keep what is found for a few batches of one network, each for as long as it lives.

    What is found must not refer to the batch's `Tables`, which would then live on.
    """
    known: WeakKeyDictionary[Tables, tuple[Array, Array, _Found]] = WeakKeyDictionary()

    @wraps(find)
    def recall(networks: NetworkArrays) -> _Found:
        parent_sets, states, tables, _ = networks
        if len(states) != 1:
            return find(networks)
        if (last := known.get(tables)) and last[0] is parent_sets and last[1] is states:
            return last[2]
        if len(known) >= _NETWORKS_REMEMBERED:
            known.clear()
        known[tables] = parent_sets, states, (found := find(networks))
        return found

    return recall


class ListedTables(NamedTuple):
    """This lists tables for some nodes of a batch. They lie anywhere; a node may have several."""

    parent_sets: Array
    states: Array
    owners: Array
    """These int64 say whose each table is, as network * nodes + node."""
    probabilities: Array
    starts: Array
    """These int64 say where each table starts in `probabilities`."""


def table_starts(ends: Array, offsets: Array) -> Array:
    """Find where each table of a batch starts in its probabilities, and where the last one ends."""
    return module_of(ends).concatenate([offsets[:1], (ends + offsets[:-1, None]).ravel()])
