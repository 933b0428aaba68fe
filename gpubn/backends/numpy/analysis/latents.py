"""Maximal ancestral graphs. It mirrors kernels/analysis/latents.cu.

`gpubn.analysis.latents` defines links, and gives the two rules. Each use of a rule is a flood, and
32 floods share a word: every node holds the set of the j whose floods have reached it.
"""

from itertools import pairwise

import numpy as np

from gpubn.backends.numpy.analysis import queries
from gpubn.support import bits
from gpubn.support.arrays import Bools, Ints, slices
from gpubn.support.bits import NodeSets

_WORDS_AT_ONCE = 2**20


def mags(parent_sets: NodeSets, hidden: Bools, observed: int) -> Bools:
    count, nodes, _ = parent_sets.shape
    seen = ~np.broadcast_to(hidden, (count, nodes))
    # In a topological order, one sweep finds descendants, and unrelated nodes tend to share words.
    order = np.argsort(-queries.heights(parent_sets), axis=1, kind="stable")
    arcs = _among(queries.matrices(parent_sets, None), order)
    edges = _edges(arcs, np.take_along_axis(seen, order, axis=1))
    return _among(edges, np.argsort(order, axis=1)[seen].reshape(count, observed))


def _among(matrices: Bools, nodes: Ints) -> Bools:
    """Return each matrix's rows and columns for these nodes, in this order."""
    graphs = np.arange(len(nodes))[:, None]
    columns = matrices[graphs, nodes].swapaxes(1, 2)[graphs, nodes]
    return np.ascontiguousarray(columns.swapaxes(1, 2))


def _edges(arcs: Bools, observed: Bools) -> Bools:
    """Return the MAGs of DAGs in topological order. Hidden nodes' rows and columns mean nothing."""
    count, nodes = observed.shape
    out_of_hidden = arcs & ~observed[:, :, None]
    if not out_of_hidden.any():
        return arcs
    links, singles = _Links(out_of_hidden), bits.singles(nodes)
    selves = np.broadcast_to(singles, (count, *singles.shape))
    descendants = _hand_to_parents(arcs, selves, onwards=True)
    reached = _hand_to_parents(arcs, links.flood(selves.copy(), descendants), onwards=False)
    directed = bits.unpack_sets(np, reached & ~selves, nodes)

    # A pair is tried from its earlier node, and only if a link ends at each.
    ends = observed & links.at_node
    later = np.arange(nodes)[:, None] < np.arange(nodes)
    pairs = bits.pack_sets(np, later) & bits.pack_sets(np, ends)[:, None] & ~descendants
    bidirected = _linked_pairs(links, pairs * ends[:, :, None], descendants)
    return directed | bidirected | bidirected.swapaxes(1, 2)


def _hand_to_parents(arcs: Bools, sets: NodeSets, onwards: bool) -> NodeSets:
    """Add each node's set to its parents' sets, and with `onwards` to all its ancestors'.

    No set may hold a node earlier than its owner.
    """
    # Nodes run along the last axis, so that every operation is on long lines.
    found, parents = sets.swapaxes(1, 2).copy(), arcs.swapaxes(1, 2).copy()
    handed = found if onwards else sets.swapaxes(1, 2)
    for node in range(arcs.shape[1] - 1, 0, -1):
        words = slice(node // 32, None)
        found[:, words, :node] |= handed[:, words, node, None] * parents[:, None, node, :node]
    return found.swapaxes(1, 2).copy()


class _Links:
    """A batch's links are each listed both ways, between *vertices*: graph * nodes + node."""

    def __init__(self, links: Bools) -> None:
        nodes = links.shape[1]
        both_ways = links | links.swapaxes(1, 2)
        self.at_node = both_ways.any(axis=2)
        """bool (graphs, nodes) flags the nodes that have a link."""
        cells = np.flatnonzero(both_ways)
        heads, tails = cells // nodes, cells // nodes**2 * nodes + cells % nodes
        # Every vertex takes its first link in one turn, its second in the next, and so on.
        turns = np.arange(len(heads)) - np.searchsorted(heads, heads)
        order = np.argsort(turns)
        starts = np.searchsorted(turns[order], np.arange(nodes + 1)).tolist()
        parts = [order[begin:end] for begin, end in pairwise(starts) if begin < end]
        self._turns = [(heads[part], tails[part]) for part in parts]

    def flood(self, reached: NodeSets, allowed: NodeSets) -> NodeSets:
        """Spread each bit along links, through the nodes that allow it. It uses `reached` up.

        Both are uint32 (graphs, nodes, words).
        """
        shape = reached.shape
        reached, allowed = reached.reshape(-1, shape[2]), allowed.reshape(-1, shape[2])
        before = -1
        while before < (total := int(reached.sum())):  # any new bit raises the sum
            before = total
            for heads, tails in self._turns:
                reached[heads] |= reached[tails] & allowed[heads]
        return reached.reshape(shape)


def _linked_pairs(links: _Links, pairs: NodeSets, descendants: NodeSets) -> Bools:
    """Return bool (graphs, i, j), which flags the pairs that links among their ancestors join.

    `pairs` has the set of j to try for each i.
    """
    count, nodes, words = pairs.shape
    linked = np.zeros((count, nodes, nodes), bool)
    # A column of floods is one i with one word of j. Those that no graph needs are left out.
    needed = np.flatnonzero(pairs.any(axis=0))
    for part in slices(len(needed), count * (nodes + 32), _WORDS_AT_ONCE):
        i, word = needed[part] // words, needed[part] % words
        columns = np.arange(len(i))
        above_i = descendants.take(i // 32, axis=2) >> (i % 32).astype(np.uint32) & 1
        allowed = descendants.take(word, axis=2) | above_i * ~np.uint32(0)
        reached = np.zeros(allowed.shape, np.uint32)
        reached[:, i, columns] = pairs[:, i, word]
        reached = links.flood(reached, allowed)
        j = np.minimum(32 * word[:, None] + np.arange(min(32, nodes)), nodes - 1)
        arrived = reached[:, j, columns[:, None]] >> (j % 32).astype(np.uint32) & 1
        linked[:, i[:, None], j] = arrived != 0
    return linked
