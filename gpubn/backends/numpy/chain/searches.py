"""The tests of acyclicity and connectivity.

Searches advance in lock-step, a node per word per turn. A turn has a fixed cost that only many
searches repay, so the last few are finished one at a time, on Python's integers.
"""

import numpy as np

from gpubn.backends.numpy.chain.graphs import BOTH, CHILDREN, PARENTS, Graphs
from gpubn.backends.numpy.common.sets import Sets, occupied
from gpubn.support.arrays import Bools, Ints

FEW = 12


def reach(graphs: Graphs, side: int, origins: Ints, seeds: Sets, until: Sets | None = None) -> Sets:
    """The seeds with all they lead to by `side`. A search may stop once it holds all of `until`."""
    found, searches = seeds.copy(), np.arange(len(seeds))
    seen, waiting = seeds.copy(), seeds.copy()
    while True:
        live = occupied(waiting)
        if until is not None:
            live &= occupied(until & ~seen)
        remaining = np.count_nonzero(live)
        if remaining <= max(FEW, 0.6 * len(live)):
            found[searches] = seen
            kept = live.nonzero()[0]
            searches, origins = searches.take(kept), origins.take(kept)
            seen, waiting = seen.take(kept, axis=0), waiting.take(kept, axis=0)
            until = None if until is None else until.take(kept, axis=0)
            if remaining <= FEW:
                break
        _grow(graphs, side, origins, seen, waiting)

    for at, search in enumerate(searches.tolist()):
        flood = _Flood(graphs, side, int(origins[at]), _as_int(seen[at]), _as_int(waiting[at]))
        goal = -1 if until is None else _as_int(until[at])
        while flood.waiting and goal & ~flood.seen:
            flood.grow()
        found[search] = np.frombuffer(
            flood.seen.to_bytes(graphs.width // 8, "little"), graphs.dtype
        )
    return found


def leads_to(graphs: Graphs, origins: Ints, starts: Ints, ends: Ints) -> Bools:
    """Whether a directed path leads from each start to its end."""
    targets = graphs.single(ends)
    return occupied(reach(graphs, CHILDREN, origins, graphs.single(starts), targets) & targets)


def joined(graphs: Graphs, origins: Ints, near: Sets, targets: Sets) -> Bools:
    """Whether each connected set `near` is joined to all its targets, ignoring directions."""
    if graphs.width <= 32:
        return ~occupied(targets & ~reach(graphs, BOTH, origins, near, targets))

    # Grow from the set and from one target at once; what has met is the start for the next.
    result, searches = np.ones(len(near), bool), np.arange(len(near))
    seen = np.stack([near, np.zeros_like(near)])
    waiting = seen.copy()
    met = np.ones(len(near), bool)
    while len(searches) > FEW:
        merging = met.nonzero()[0]
        for sets in (seen, waiting):
            sets[0, merging] |= sets[1, merging]
        left = targets & ~seen[0]
        seen[1, merging] = waiting[1, merging] = _lowest(left.take(merging, axis=0))
        unfinished = occupied(left)
        spent = unfinished & ~(occupied(waiting[0]) & occupied(waiting[1]))
        result[searches[spent]] = False
        kept = (unfinished & ~spent).nonzero()[0]
        searches, origins, targets = (
            searches.take(kept),
            origins.take(kept),
            left.take(kept, axis=0),
        )
        seen, waiting = seen.take(kept, axis=1), waiting.take(kept, axis=1)
        both = (2 * len(kept), graphs.words)
        for _ in range(2):
            _grow(graphs, BOTH, np.tile(origins, 2), seen.reshape(both), waiting.reshape(both))
        met = occupied(seen[0] & seen[1])

    for at, search in enumerate(searches.tolist()):
        flood = _Flood(
            graphs, BOTH, int(origins[at]), _as_int(seen[0, at]), _as_int(waiting[0, at])
        )
        result[search] = flood.joins(_as_int(targets[at]))
    return result


def _grow(graphs: Graphs, side: int, origins: Ints, seen: Sets, waiting: Sets) -> None:
    """Visit the lowest waiting node of every word."""
    lowest: Sets = waiting & -waiting
    waiting ^= lowest
    busy = lowest != 0
    lowest -= 1
    if graphs.words == 1:
        rows = np.bitwise_count(lowest).T + (origins + 1)
    else:
        rows = np.arange(1, graphs.width, 64)[:, None] + origins
        rows += np.bitwise_count(lowest).T
    rows *= busy.T
    planes = graphs.guarded_rows
    found = planes[PARENTS if side == BOTH else side].take(rows, axis=0)
    if side == BOTH:
        found |= planes[CHILDREN].take(rows, axis=0)
    fresh = found[0] if graphs.words == 1 else np.bitwise_or.reduce(found)
    fresh &= ~seen
    seen |= fresh
    waiting |= fresh


def _lowest(sets: Sets) -> Sets:
    """Each set's lowest member alone."""
    lowest = sets & -sets
    if sets.shape[1] > 1:
        lowest[np.arange(sets.shape[1]) != (sets != 0).argmax(axis=1)[:, None]] = 0
    return lowest


def _as_int(words: Sets) -> int:
    return int.from_bytes(words.tobytes(), "little")


class _Flood:
    """One search in one graph."""

    def __init__(self, graphs: Graphs, side: int, origin: int, seen: int, waiting: int) -> None:
        self._where = graphs, side, origin
        self._row_bytes = graphs.width // 8
        sides = (PARENTS, CHILDREN) if side == BOTH else (side,)
        self._planes = [
            graphs.rows[side, origin : origin + graphs.width].data.cast("B") for side in sides
        ]
        self.seen, self.waiting = seen, waiting

    def grow(self) -> None:
        """Visit all the waiting nodes."""
        size, waiting, found, read = self._row_bytes, self.waiting, 0, int.from_bytes
        while waiting:
            node = waiting.bit_length() - 1
            waiting ^= 1 << node
            for plane in self._planes:
                found |= read(plane[node * size : node * size + size], "little")
        self.waiting = found & ~self.seen
        self.seen |= found

    def joins(self, targets: int) -> bool:
        while targets := targets & ~self.seen:
            target = targets & -targets
            far = _Flood(*self._where, target, target)
            while not self.seen & far.seen:
                smaller = self if self.waiting.bit_count() <= far.waiting.bit_count() else far
                if not smaller.waiting:
                    return False
                smaller.grow()
            self.seen |= far.seen
            self.waiting |= far.waiting
        return True
