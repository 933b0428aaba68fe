"""Exact draws by the walks of `gpubn.graphs.walks`. They mirror kernels/exact/walks.cu.

An attempt keeps its loose ends in one list, each as the number of the node that it leaves. First
come the ends that have been taken, then the pool, and then the queue. So an end is passed over by
moving a boundary, and is taken by exchanging it with the first of the pool. When the walk is over,
the list holds each node's parents in turn, and the first of each node's is marked.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.numpy.common.components import component_roots
from gpubn.backends.numpy.exact.attempts import rounds_of_attempts
from gpubn.graphs.plan import GraphPlan
from gpubn.graphs.space import MAX_NODES, Space
from gpubn.graphs.walk_windows import walk_table
from gpubn.graphs.walks import NodeLimits, WalkTable, as_doubles
from gpubn.random import philox
from gpubn.random.philox import Purpose
from gpubn.support import bits
from gpubn.support.arrays import Bools, Doubles, Ints
from gpubn.support.bits import NodeSets

_FIRST_PARENT = MAX_NODES
_BLOCKS_AT_ONCE = 2**13
_ATTEMPTS_AT_ONCE = 2**13


class Arcs(NamedTuple):
    """These are the arcs of several graphs, whose nodes are numbered in the order of placing."""

    graphs: Ints
    parents: Ints
    children: Ints

    def of(self, chosen: Bools) -> "Arcs":
        """Keep the arcs of the chosen graphs, which are numbered afresh."""
        if chosen.all():
            return self
        graphs, parents, children = (each[chosen.take(self.graphs)] for each in self)
        return Arcs((chosen.cumsum() - 1).take(graphs), parents, children)


def draw_by_walks(plan: GraphPlan, networks: Ints, labels: Ints, out: NodeSets) -> None:
    """Fill empty parent sets. Each network takes its first attempt that is in the space."""
    waiting = np.ones(len(networks), bool)
    for owners, attempts in rounds_of_attempts(waiting, plan.attempts, _ATTEMPTS_AT_ONCE):
        kept, arcs = attempt(plan.space, plan.key, networks[owners], attempts)
        firsts = np.diff(owners[kept], prepend=-1) > 0
        done, arcs = owners[kept[firsts]], arcs.of(firsts)
        origins = done.take(arcs.graphs) * plan.space.nodes
        children = origins + labels.take(origins + arcs.children)
        bits.add_arcs(out, children, labels.take(origins + arcs.parents))
        waiting[done] = False


def attempt(space: Space, key: int, networks: Ints, attempts: Ints) -> tuple[Ints, Arcs]:
    """Make some attempts. Return the indices of those that are in the space, and their arcs."""
    kept, ends, totals = _walk(
        walk_table(NodeLimits.of(space), space.nodes), key, networks, attempts
    )
    legal = (space.min_arcs <= totals) & (totals <= space.max_arcs)
    kept, totals = kept[legal], totals[legal]
    listed = ends[kept][np.arange(ends.shape[1]) < totals[:, None]].astype(np.int64)

    # The nodes that have parents are the last to be placed, so they are counted from the end.
    graphs, begun = np.repeat(np.arange(len(kept)), totals), np.cumsum(listed // _FIRST_PARENT)
    later = np.append(0, begun).take(totals.cumsum()).take(graphs) - begun
    arcs = Arcs(graphs, listed % _FIRST_PARENT, space.nodes - 1 - later)
    if not space.connected:
        return kept, arcs
    origins = graphs * space.nodes
    roots = component_roots(
        len(kept) * space.nodes, origins + arcs.parents, origins + arcs.children
    )
    connected = (roots.reshape(-1, space.nodes) == roots[:: space.nodes, None]).all(axis=1)
    return kept[connected], arcs.of(connected)


def _walk(
    table: WalkTable, key: int, networks: Ints, attempts: Ints
) -> tuple[Ints, NDArray[np.int16], Ints]:
    """Return which attempts get through, the lists of all, and the lengths of those that do."""
    limits, most_ends = table.limits, table.limits.most_ends(table.nodes)
    lists = np.empty((len(attempts), most_ends + limits.children), np.int16)
    ends, slots = lists.ravel(), np.arange(limits.children)[:, None]
    # For each attempt that is still going: where its pool and its queue begin, and where it ends.
    pool = np.arange(len(attempts)) * lists.shape[1]
    queue, end = pool - 1, pool.copy()

    node = 0
    while node < table.nodes and len(pool):
        going = pool // lists.shape[1]
        nodes = np.arange(node, min(table.nodes, node + 1 + _BLOCKS_AT_ONCE // len(going)))
        columns = np.arange(len(going))
        # Each node has two blocks. Their first word is for its kind, and the rest are for parents.
        counters = networks[going], Purpose.WALK_STEPS, attempts[going]
        drawn = philox.words_at(key, *counters, limits.parents, 2 * nodes[:, None])
        for words in drawn.swapaxes(0, 1):
            words = words.take(columns, axis=1)
            passed, kinds = _choose(table, node, end - pool, end - queue, words[0])
            parents, children = limits.kinds.take(kinds, axis=1, mode="clip")
            failed = kinds == limits.kinds.shape[1]
            parents[failed] = 0
            queue += passed
            failed |= _take_parents(ends, pool, queue, parents, words)
            ends[end + slots] = node
            ahead = pool + parents, queue + (parents > 0), end + children, columns
            pool, queue, end, columns = np.array(ahead).take((~failed).nonzero()[0], axis=1)
            node += 1
    going, totals = np.divmod(pool, lists.shape[1])
    return going, lists, totals


def _choose(
    table: WalkTable, placed: int, loose: Ints, queued: Ints, words: NDArray[np.uint32]
) -> tuple[Ints, Ints]:
    """Return how many ends each attempt passes over, and the kind of node that it then places.

    A walk that lands in the surplus gets a kind beyond the last.
    """
    start = table.origins[placed] + loose * table.widths[placed] + queued
    target = as_doubles(table.weights.take(start)) * (words * 2.0**-32)
    upper_halves = (target.view(np.uint64) >> 32).astype(np.uint32)  # they compare as doubles do
    below = start - 1
    passing = (table.weights.take(below) > upper_halves).nonzero()[0]
    while len(passing):
        below[passing] = lower = below.take(passing) - 1
        passing = passing[table.weights.take(lower) > upper_halves.take(passing)]
    target -= as_doubles(table.weights.take(below))
    passed = start - 1 - below
    queued = queued - passed

    (down, right), width = table.limits.moves, table.widths[placed + 1]
    here = table.origins[placed + 1] + loose * width + queued
    ways: Doubles = as_doubles(table.weights.take(here + (down * width + right)[:, None]))
    ways *= table.factors.take(table.factor_origins[placed] + loose, axis=1)
    ways *= table.picks_by_kind.take(loose - queued + 1, axis=1)
    for kind in range(1, len(ways)):  # several times quicker than `cumsum` along this axis
        ways[kind] += ways[kind - 1]
    return passed, (ways <= target).sum(axis=0)


def _take_parents(
    ends: NDArray[np.int16], pool: Ints, queue: Ints, parents: Ints, words: NDArray[np.uint32]
) -> Bools:
    """Take the queue's first end, and then others from the pool. Return whether any repeats."""
    repeats = np.zeros(len(pool), bool)
    for slot in range(parents.max(initial=0)):
        taking = (parents > slot).nonzero()[0]
        front, chosen = pool.take(taking) + slot, queue.take(taking)
        if slot:
            chosen = front + philox.below(words[slot].take(taking), chosen + 1 - front)
        parent = ends.take(chosen)
        ends[chosen] = ends.take(front)
        ends[front] = parent if slot else parent | _FIRST_PARENT
        earlier = ends.take(front - np.arange(1, slot + 1)[:, None]) & _FIRST_PARENT - 1
        repeats[taking[(earlier == parent).any(axis=0)]] = True
    return repeats
