"""How a batch holds its probability tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from gpubn.support.arrays import Array, module_of


@dataclass(frozen=True, eq=False)
class Tables:
    """The tables of a batch of networks, end to end: network by network, then node by node.

    A node's table has an axis for each parent, in ascending order, and then one for the node, laid
    out in C order. So a *table row*, the node's distribution given one setting of its parents, is
    a run of neighbouring entries.

    Every entry is 0 or a normal float32 (at least 2^-126), and every table row sums to within 0.01
    of 1. Code may count on more than that only if `on_grid`.
    """

    probabilities: Array
    """float32: every entry."""
    offsets: Array
    """int64 (networks + 1,): where each network's entries start, then where the last one's end."""
    on_grid: bool
    """Whether every entry is a positive multiple of 2^-24, and every table row sums to exactly 1.
    That holds for tables that gpubn drew, and is never assumed of a user's own."""

    @property
    def nbytes(self) -> int:
        return int(4 * self.probabilities.size + 8 * (self.offsets.size - 1))

    def between(self, begin: int, end: int) -> "Tables":
        """Those of networks `begin` to `end - 1`, sharing this one's entries."""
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
    """A batch with tables, as the hot loops read it."""

    parent_sets: Array
    states: Array
    tables: Tables
    table_ends: Array
    """As `Backend.table_ends` gives them."""
