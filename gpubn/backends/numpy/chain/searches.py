"""Searches through the chains' graphs, for the tests of acyclicity and connectivity.

A search keeps two sets: the nodes that it has `seen`, and those still `waiting` for a visit.

    while waiting:
        node = waiting.pop()
        fresh = neighbours(node) - seen
        seen |= fresh
        waiting |= fresh

All the searches take their turns together, and those that have ended are dropped now and then. A
turn has a fixed cost that only many searches repay, so the last few are finished one at a time, on
Python's integers.

Redraws that come many in a row need far fewer searches: see shared_searches.py.
"""

import numpy as np

from gpubn.backends.numpy.chain.graphs import Graphs
from gpubn.backends.numpy.common.sets import Sets, as_int, occupied
from gpubn.graphs.limits import BOTH, CHILDREN, PARENTS
from gpubn.support.arrays import Bools, Ints

FEW = 12
"""This many searches are quicker one at a time."""

_SMALL = 16
"""With no more nodes than this, one search is quicker than two that meet."""

_WORTH_DROPPING = 0.6
"""Ended searches are carried along until only this share is live, as dropping them takes a copy."""


def reach(graphs: Graphs, side: int, origins: Ints, seeds: Sets, until: Sets | None = None) -> Sets:
    """Return the seeds with all that they lead to by `side`. Finding all of `until` may end it."""
    found, searches = seeds.copy(), np.arange(len(seeds))
    seen, waiting, firsts = seeds.copy(), seeds.copy(), _first_sets(graphs, side, origins)
    while True:
        live = occupied(waiting)
        if until is not None:
            live &= occupied(until & ~seen)
        remaining = np.count_nonzero(live)
        if remaining <= max(FEW, _WORTH_DROPPING * len(live)):
            found[searches] = seen
            kept = live.nonzero()[0]
            searches, origins = searches.take(kept), origins.take(kept)
            seen, waiting = seen.take(kept, axis=0), waiting.take(kept, axis=0)
            until = None if until is None else until.take(kept, axis=0)
            if remaining <= FEW:
                break
            firsts = firsts.take(kept, axis=1)
        _take_turn(graphs, firsts, seen, waiting)

    for at, search in enumerate(searches.tolist()):
        alone = _Search(graphs, side, int(origins[at]), as_int(seen[at]), as_int(waiting[at]))
        alone.run(until=-1 if until is None else as_int(until[at]))
        as_bytes = alone.seen.to_bytes(graphs.stride // 8, "little")
        found[search] = np.frombuffer(as_bytes, graphs.dtype)
    return found


def leads_to(graphs: Graphs, origins: Ints, starts: Ints, ends: Ints) -> Bools:
    """Say whether a directed path leads from each start to its end."""
    seeds, targets = graphs.single(starts), graphs.single(ends)
    if graphs.stride <= _SMALL:
        return occupied(reach(graphs, CHILDREN, origins, seeds, targets) & targets)
    return _meet(graphs, (CHILDREN, PARENTS), origins, seeds, targets)


def joined(graphs: Graphs, origins: Ints, near: Sets, targets: Sets) -> Bools:
    """Say whether each connected set `near` is joined to all its targets, ignoring directions."""
    if graphs.stride <= _SMALL:
        return ~occupied(targets & ~reach(graphs, BOTH, origins, near, targets))
    result = ~occupied(targets & ~near)
    if len(unsure := (~result).nonzero()[0]):
        near, targets = near.take(unsure, axis=0), targets.take(unsure, axis=0)
        result[unsure] = _meet(graphs, (BOTH, BOTH), origins.take(unsure), near, targets)
    return result


def _meet(
    graphs: Graphs, sides: tuple[int, int], origins: Ints, near: Sets, targets: Sets
) -> Bools:
    """Search from the set, [0], and from one target, [1], until the two meet or one runs out.

    Each goes by its own side. In a large graph they meet long before either has seen much of it.
    And where they cannot meet, one is usually in a small piece, so its search soon runs out.
    """
    result, searches = np.ones(len(near), bool), np.arange(len(near))
    seen = np.stack([near, np.zeros_like(near)])
    waiting = seen.copy()
    met = np.ones(len(near), bool)
    while len(searches) > FEW:
        # Two searches that have met become one, and the next unseen target starts another.
        merging = met.nonzero()[0]
        for sets in (seen, waiting):
            sets[0, merging] |= sets[1, merging]
        unseen = targets & ~seen[0]
        seen[1, merging] = waiting[1, merging] = _lowest(unseen.take(merging, axis=0))

        # Drop those that have seen all their targets, and those that never will.
        unfinished = occupied(unseen)
        run_out = unfinished & ~(occupied(waiting[0]) & occupied(waiting[1]))
        result[searches[run_out]] = False
        kept = (unfinished & ~run_out).nonzero()[0]
        searches, origins = searches.take(kept), origins.take(kept)
        targets = unseen.take(kept, axis=0)
        seen, waiting = seen.take(kept, axis=1), waiting.take(kept, axis=1)

        if not len(kept):
            break

        both = (2 * len(kept), graphs.words)
        firsts = np.concatenate([_first_sets(graphs, side, origins) for side in sides], axis=1)
        for _ in range(2):
            _take_turn(graphs, firsts, seen.reshape(both), waiting.reshape(both))
        met = occupied(seen[0] & seen[1])

    for at, search in enumerate(searches.tolist()):
        origin = int(origins[at])
        alone = _Search(graphs, sides[0], origin, as_int(seen[0, at]), as_int(waiting[0, at]))
        result[search] = alone.meets(as_int(targets[at]), sides[1])
    return result


def _first_sets(graphs: Graphs, side: int, origins: Ints) -> Ints:
    """Find where each search's sets begin in `guarded_sets`, for each side that it follows."""
    return np.array([origins + (1 + each * graphs.sets.shape[1]) for each in _each_of(side)])


def _each_of(side: int) -> tuple[int, ...]:
    return (PARENTS, CHILDREN) if side == BOTH else (side,)


def _take_turn(graphs: Graphs, firsts: Ints, seen: Sets, waiting: Sets) -> None:
    """Visit the lowest waiting node of every word, in place."""
    lowest: Sets = waiting & -waiting
    waiting ^= lowest
    busy = lowest != 0

    # A lone bit, less one, leaves as many bits as its number. A word with nothing waiting reads
    # the empty set at 0.
    lowest -= 1
    if graphs.words == 1:
        guarded = np.bitwise_count(lowest).T + firsts
    else:
        guarded = np.arange(0, graphs.stride, 64)[:, None] + firsts[:, None]
        guarded += np.bitwise_count(lowest).T
    guarded *= busy.T

    found = graphs.guarded_sets.take(guarded.reshape(-1, len(seen)), axis=0)
    fresh = found[0] if len(found) == 1 else np.bitwise_or.reduce(found)
    fresh &= ~seen
    seen |= fresh
    waiting |= fresh


def _lowest(sets: Sets) -> Sets:
    """Keep only the lowest member of each set."""
    lowest = sets & -sets
    if sets.shape[1] > 1:
        lowest[np.arange(sets.shape[1]) != (sets != 0).argmax(axis=1)[:, None]] = 0
    return lowest


class _Search:
    """This is one search in one graph. Its sets are Python's integers."""

    def __init__(self, graphs: Graphs, side: int, origin: int, seen: int, waiting: int) -> None:
        self._graphs, self._origin = graphs, origin
        self._set_bytes = graphs.stride // 8
        sites = slice(origin, origin + graphs.stride)
        self._planes = [graphs.sets[each, sites].data.cast("B") for each in _each_of(side)]
        self.seen, self.waiting = seen, waiting

    def grow(self) -> None:
        """Visit all the waiting nodes."""
        size, waiting, found, read = self._set_bytes, self.waiting, 0, int.from_bytes
        while waiting:
            node = waiting.bit_length() - 1
            waiting ^= 1 << node
            for plane in self._planes:
                found |= read(plane[node * size : node * size + size], "little")
        self.waiting = found & ~self.seen
        self.seen |= found

    def run(self, until: int) -> None:
        while self.waiting and until & ~self.seen:
            self.grow()

    def meets(self, targets: int, far_side: int) -> bool:
        """Search from both ends, as `_meet` does. Whichever has fewer nodes waiting goes next."""
        while targets := targets & ~self.seen:
            target = targets & -targets
            far = _Search(self._graphs, far_side, self._origin, target, target)
            while not self.seen & far.seen:
                smaller = self if self.waiting.bit_count() <= far.waiting.bit_count() else far
                if not smaller.waiting:
                    return False
                smaller.grow()
            self.seen |= far.seen
            self.waiting |= far.waiting
        return True
