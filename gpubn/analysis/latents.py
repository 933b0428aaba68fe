"""The maximal ancestral graph (MAG): what a DAG says about its nodes when some are hidden.

Two observed nodes are joined if no set of the others d-separates them. The edge is i → j if i is an
ancestor of j, and i ↔ j if neither is an ancestor of the other (Richardson and Spirtes 2002,
"Ancestral graph Markov models").

No search over sets is needed. Call an arc out of a hidden node a *link*, and follow links either
way. Then, after Hu and Evans (2020, "Faster algorithms for Markov equivalence"):

- i → j if links among the ancestors of j lead from j to i, or to a child of i.
- i ↔ j if neither is an ancestor of the other, and links among their ancestors lead from i to j.

A node counts among its own ancestors. Each of these is a flood, and 32 floods share a word: every
node holds the set of the j whose floods have reached it.

>>> fork = np.array([[[0b000], [0b001], [0b001]]], np.uint32)  # 1 ← 0 → 2
>>> mag(fork, np.array([[True, False, False]]))[0]
array([[False,  True],
       [ True, False]])
"""

from itertools import pairwise

import numpy as np

from gpubn.analysis import queries
from gpubn.analysis.pieces import for_piece, over_graphs
from gpubn.backends import backend_of
from gpubn.support import bits
from gpubn.support.arrays import Array, module_of, slices, to_host


def mag(parent_sets: Array, hidden: Array) -> Array:
    """bool (graphs, observed, observed), like an adjacency matrix, with i ↔ j set both ways.

    `hidden` is bool (graphs or 1, nodes), with as many hidden in each graph.
    """
    xp, nodes = module_of(parent_sets), parent_sets.shape[1]
    if not len(hidden):
        hidden = xp.zeros((1, nodes), bool)
    return over_graphs(
        parent_sets,
        lambda _, some, part: _mags(some, for_piece(hidden, part)),
        scratch_bytes=16 * nodes * (nodes + 8),
    )


def _mags(parent_sets: Array, hidden: Array) -> Array:
    xp, (count, nodes, _) = module_of(parent_sets), parent_sets.shape
    observed = ~xp.broadcast_to(hidden, (count, nodes))
    arcs = queries.adjacency(parent_sets)
    # In a topological order, one sweep finds descendants, and unrelated nodes tend to share words.
    order, graphs = queries.topological_order(parent_sets), xp.arange(count)[:, None]
    edges = _edges(_among(arcs, order), observed[graphs, order])
    return _among(edges, xp.argsort(order, axis=1)[observed].reshape(count, -1))


def _among(matrices: Array, nodes: Array) -> Array:
    """Each matrix's rows and columns for these nodes, in this order."""
    xp = module_of(nodes)
    graphs = xp.arange(len(nodes))[:, None]
    columns = matrices[graphs, nodes].swapaxes(1, 2)[graphs, nodes]
    return xp.ascontiguousarray(columns.swapaxes(1, 2))


def _edges(arcs: Array, observed: Array) -> Array:
    """The MAGs of DAGs in topological order. The hidden nodes' rows and columns mean nothing."""
    xp, (count, nodes) = module_of(arcs), observed.shape
    out_of_hidden = arcs & ~observed[:, :, None]
    if not out_of_hidden.max():
        return arcs
    links, singles = _Links(out_of_hidden), xp.asarray(bits.singles(nodes))
    selves = xp.broadcast_to(singles, (count, *singles.shape))
    descendants = _hand_to_parents(arcs, selves, onwards=True)
    reached = _hand_to_parents(arcs, links.flood(selves.copy(), descendants), onwards=False)
    directed = bits.unpack_sets(xp, reached & ~selves, nodes)

    # A pair is tried from its earlier node, and only if a link ends at each.
    ends = observed & links.at_node
    later = xp.arange(nodes)[:, None] < xp.arange(nodes)
    pairs = bits.pack_sets(xp, later) & bits.pack_sets(xp, ends)[:, None] & ~descendants
    bidirected = _linked_pairs(links, pairs * ends[:, :, None], descendants)
    return directed | bidirected | bidirected.swapaxes(1, 2)


def _hand_to_parents(arcs: Array, sets: Array, onwards: bool) -> Array:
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
    """The links of a batch, each listed both ways, between *places*: graph * nodes + node."""

    def __init__(self, links: Array) -> None:
        xp, nodes = module_of(links), links.shape[1]
        both_ways = links | links.swapaxes(1, 2)
        self.at_node = both_ways.max(axis=2)
        """bool (graphs, nodes): whether each has a link."""
        cells = xp.flatnonzero(both_ways)
        heads, tails = cells // nodes, cells // nodes**2 * nodes + cells % nodes
        # Every place takes its first link in one turn, its second in the next, and so on.
        turns = xp.arange(len(heads)) - xp.searchsorted(heads, heads)
        order = xp.argsort(turns)
        starts = to_host(xp.searchsorted(turns[order], xp.arange(nodes + 1))).tolist()
        parts = [order[begin:end] for begin, end in pairwise(starts) if begin < end]
        self._turns = [(heads[part], tails[part]) for part in parts]

    def flood(self, reached: Array, allowed: Array) -> Array:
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


def _linked_pairs(links: _Links, pairs: Array, descendants: Array) -> Array:
    """bool (graphs, i, j): the pairs that links among their ancestors join.

    `pairs` has the set of j to try for each i.
    """
    xp, (count, nodes, words) = module_of(pairs), pairs.shape
    linked = xp.zeros((count, nodes, nodes), bool)
    # A column of floods is one i with one word of j. Those that no graph needs are left out.
    needed = xp.flatnonzero(pairs.max(axis=0))
    for part in slices(len(needed), 16 * count * (nodes + 32), backend_of(pairs).batch_bytes // 16):
        i, word = needed[part] // words, needed[part] % words
        columns = xp.arange(len(i))
        above_i = descendants.take(i // 32, axis=2) >> (i % 32).astype(np.uint32) & 1
        allowed = descendants.take(word, axis=2) | above_i * ~np.uint32(0)
        reached = xp.zeros(allowed.shape, np.uint32)
        reached[:, i, columns] = pairs[:, i, word]
        reached = links.flood(reached, allowed)
        j = xp.minimum(32 * word[:, None] + xp.arange(min(32, nodes)), nodes - 1)
        arrived = reached[:, j, columns[:, None]] >> (j % 32).astype(np.uint32) & 1
        linked[:, i[:, None], j] = arrived != 0
    return linked
