"""Two searches that serve a whole stretch of redraws, instead of two for each.

A stretch redraws one side, say the parents, of up to 32 *members*, which are known when it begins.
Only the arcs into a member can change during it. The others are *fixed*, and over them we find:
- for each node, the members that lead to it. Any path from a member is then a walk from member to
  member, followed by a fixed path;
- the *core*, a connected set that holds most nodes. Whatever touches it is joined to all of it.

The answers are those of searches.py, only sooner. This mirrors kernels/chain/shared_searches.cuh.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.numpy.chain.graphs import Graphs
from gpubn.backends.numpy.common.sets import Sets, few_members, occupied
from gpubn.support.arrays import Bools, Ints, spans

MOST_MEMBERS = 32

MemberBits: TypeAlias = NDArray[Any]
"""Each word is a set of a chain's members. Bit j stands for the node of the stretch's step j."""


class Stretch:
    def __init__(self, graphs: Graphs, side: int, members: Ints) -> None:
        """Search for the nodes whose neighbours on `side` will be redrawn, as (chains, steps)."""
        self._graphs, self._side = graphs, side
        word_bits = 16 if members.shape[1] <= 16 else MOST_MEMBERS
        dtype = np.dtype(f"<u{word_bits // 8}")
        # Repeating members does no harm, and fills every word.
        self._members = graphs.origins[:, None] + members.take(range(word_bits), 1, mode="wrap")
        sites = self._members.reshape(-1)
        bits = np.tile(1 << np.arange(word_bits, dtype=dtype), graphs.count)

        self._led_by: MemberBits = np.zeros(graphs.count * graphs.stride, dtype)
        """Each site has the members that lead there by fixed arcs. A member leads to itself."""
        np.bitwise_or.at(self._led_by, sites, bits)
        # Arcs are taken in the direction of the search, which is backwards if children are redrawn.
        tails, heads = _listed(graphs, np.arange(len(self._led_by)), graphs.sets[1 - side])
        fixed = (self._led_by.take(heads) == 0).nonzero()[0]
        tails, heads = tails.take(fixed), heads.take(fixed)
        _hand_down(self._led_by, tails, heads)

        self._feeders = self._find_feeders(sites).reshape(self._members.shape)
        """Entry [chain, j] has member j, and those that lead to a neighbour of it on `side`."""
        if graphs.space.connected:
            self._core = graphs.from_flags(_spread(self._seeds_of_cores(), tails, heads))

    def reach(self, sites: Ints) -> Sets:
        """Return a member of each chain, with all that it leads to."""
        # Take in the members that those reached so far lead to, until there are no more.
        reached, before = self._led_by.take(sites), b""
        while reached.tobytes() != before:
            before = reached.tobytes()
            fed = self._feeders & reached[:, None] != 0
            reached = np.packbits(fed, bitorder="little").view(reached.dtype)
        return self._graphs.from_flags(self._led_by_any(reached))

    def with_core(self, connected: Sets) -> Sets:
        """Add each chain's core to its connected set, if the two touch."""
        return connected | self._core * occupied(connected & self._core)[:, None]

    def note_redrawn(self, sites: Ints) -> None:
        """Take note that a member of each chain has new neighbours."""
        redrawn = self._members == sites[:, None]
        np.copyto(self._feeders, self._find_feeders(sites)[:, None], where=redrawn)

    def _find_feeders(self, sites: Ints) -> MemberBits:
        graphs, feeders = self._graphs, self._led_by.take(sites)
        which, neighbours = _listed(graphs, sites, graphs.neighbours(self._side, sites))
        np.bitwise_or.at(feeders, which, self._led_by.take(neighbours))
        return feeders

    def _led_by_any(self, members: MemberBits) -> Bools:
        """Flag, as (chains, nodes), whatever one of some members leads to by fixed arcs."""
        return self._led_by.reshape(len(members), -1) & members[:, None] != 0

    def _seeds_of_cores(self) -> Bools:
        """Flag the sites of a connected set in each chain, which is seldom small.

        Take the node that most members lead to. All that they lead to is joined through it.
        """
        led_by = self._led_by.reshape(self._graphs.count, -1)
        confluences = self._graphs.origins + np.bitwise_count(led_by).argmax(axis=1)
        return self._led_by_any(self._led_by.take(confluences)).reshape(-1)


def _listed(graphs: Graphs, sites: Ints, sets: Sets) -> tuple[Ints, Ints]:
    """List the nodes in some sites' sets: which set each is in, and its own site."""
    listed = few_members(sets)
    which = listed // graphs.stride
    listed += (sites.take(which) // graphs.stride - which) * graphs.stride
    return which, listed


def _hand_down(marks: MemberBits, tails: Ints, heads: Ints) -> None:
    """Give each site the marks of all that lead to it, in place. The tails are in order.

    A site hands its marks on once all of its own have arrived (Kahn's algorithm), so each arc is
    followed just once.
    """
    awaited = np.bincount(heads, minlength=len(marks))
    leaving = np.bincount(tails, minlength=len(marks))
    starts = leaving.cumsum() - leaving
    last_arc = np.empty_like(awaited)
    ready = (awaited == 0).nonzero()[0]
    while len(ready):
        # The arcs that leave each of these are a run in the list.
        arcs = spans(starts.take(ready), leaving.take(ready))
        reached = heads.take(arcs)
        np.bitwise_or.at(marks, reached, marks.take(tails.take(arcs)))
        np.subtract.at(awaited, reached, 1)
        # Several arcs may complete the same site, which must be listed only once.
        last_arc[reached] = arcs
        ready = reached.compress((awaited.take(reached) == 0) & (last_arc.take(reached) == arcs))


def _spread(inside: Bools, tails: Ints, heads: Ints) -> Bools:
    """Flag all that the arcs join to a flagged site, whatever their directions."""
    while True:
        tail_is, head_is = inside.take(tails), inside.take(heads)
        crossing = (tail_is != head_is).nonzero()[0]
        if not len(crossing):
            return inside
        inside[tails.take(crossing)] = inside[heads.take(crossing)] = True
        outside = (~(tail_is | head_is)).nonzero()[0]
        tails, heads = tails.take(outside), heads.take(outside)
