"""Whole-number statistics of graphs. They mirror kernels/analysis/statistics_rows.cu.

Several are read off the *moral graph*, which joins each node to its parents and those parents to
each other. A node's neighbours there are its Markov blanket.
"""

import numpy as np

from gpubn.backends.numpy.analysis.arc_lists import VALUES_AT_ONCE, ArcLists
from gpubn.backends.numpy.analysis.queries import count_arcs
from gpubn.backends.numpy.common.components import component_roots
from gpubn.backends.numpy.common.sets import Sets, sizes
from gpubn.backends.numpy.common.widths import induced_widths
from gpubn.graphs.statistics import RAW_STATISTICS
from gpubn.support import bits
from gpubn.support.arrays import Bools, Ints, running_totals, slices
from gpubn.support.bits import NodeSets

_WORDS_AT_ONCE = 2**19


def measure(parent_sets: NodeSets, with_width: bool) -> Ints:
    """Return (statistics, graphs), in the order of `RAW_STATISTICS`."""
    found = np.empty((len(RAW_STATISTICS), len(parent_sets)), np.int64)
    for part in _parts(parent_sets):
        arcs = ArcLists(parent_sets[part])
        by_name = _of_degrees(arcs) | _of_paths(arcs) | _of_labels(arcs)
        by_name |= _of_families(arcs, with_width)
        found[:, part] = [by_name[name] for name in RAW_STATISTICS]
    return found


def measure_widths(parent_sets: NodeSets) -> Ints:
    """Return the induced widths alone."""
    parts = (ArcLists(parent_sets[part]) for part in _parts(parent_sets))
    return np.concatenate([induced_widths(_moral_graphs(arcs)) for arcs in parts])


def _parts(parent_sets: NodeSets) -> list[slice]:
    count, nodes, words = parent_sets.shape
    most_arcs = int(count_arcs(parent_sets).max())
    return slices(count, (most_arcs + nodes) * max(2, words // 8), _WORDS_AT_ONCE)


def _sum_over_nodes(arcs: ArcLists, values: Ints | Bools) -> Ints:
    # einsum is quicker than sum along a short axis.
    return np.einsum("ij->i", values.reshape(arcs.count, arcs.nodes).astype(np.int64))


def _of_degrees(arcs: ArcLists) -> dict[str, Ints]:
    parents = arcs.parents.counts.reshape(arcs.count, arcs.nodes)
    children = arcs.children.counts.reshape(arcs.count, arcs.nodes)
    return {
        "arcs": np.diff(arcs.parents.starts[:: arcs.nodes]),
        "sources": _sum_over_nodes(arcs, parents == 0),
        "sinks": _sum_over_nodes(arcs, children == 0),
        "max_degree": (parents + children).max(axis=1),
        "max_parents": parents.max(axis=1),
        "max_children": children.max(axis=1),
        "squared_parents": _sum_over_nodes(arcs, parents**2),
        "squared_children": _sum_over_nodes(arcs, children**2),
    }


def _of_paths(arcs: ArcLists) -> dict[str, Ints]:
    # Two nodes are dependent if they share an ancestor. A pass up the graph gathers each node's
    # descendants, and a pass down hands them on to every one of those descendants.
    related = arcs.selves.copy()
    for lists, levels in ((arcs.children, arcs.levels[::-1]), (arcs.parents, arcs.levels)):
        for level in levels:
            owners, inherited = lists.reduce(np.bitwise_or, related, level)
            related[owners] |= inherited
    roots = component_roots(arcs.size, arcs.tails, arcs.heads)
    return {
        "longest_path": arcs.heights.max(axis=1),
        "components": _sum_over_nodes(arcs, roots == np.arange(arcs.size)),
        "independent_pairs": _sum_over_nodes(arcs, arcs.nodes - sizes(related)) // 2,
    }


def _of_labels(arcs: ArcLists) -> dict[str, Ints]:
    """Return the statistics that `gpubn.graphs.statistics.LABEL_CONTRASTS` describes."""
    labels, singles = np.arange(arcs.nodes), bits.singles(arcs.nodes)
    paired = np.minimum(labels ^ 1, arcs.nodes - 1)

    def arcs_from(chosen: NodeSets) -> Ints:
        """Count the arcs that come to a node from the set that is chosen for its label."""
        among = arcs.sets.reshape(arcs.count, *chosen.shape) & chosen
        return np.einsum("ijk->i", np.bitwise_count(among), dtype=np.int64)

    def next_arcs(renamed: Ints) -> Ints:
        """Count the arcs that join consecutive labels, once some have been exchanged."""
        in_order = np.pad(singles[renamed], ((1, 1), (0, 0)))
        return arcs_from((in_order[:-2] | in_order[2:])[renamed])

    total = _sum_over_nodes(arcs, arcs.parents.counts)
    degrees = (arcs.parents.counts + arcs.children.counts).reshape(arcs.count, arcs.nodes)
    return {
        "rising_arcs": 2 * arcs_from(np.bitwise_or.accumulate(singles)) - total,
        "high_labels": degrees @ labels - total * (arcs.nodes - 1),
        "next_labels": next_arcs(labels) - next_arcs(paired),
    }


def _of_families(arcs: ArcLists, with_width: bool) -> dict[str, Ints]:
    # Two parents of a node make a triangle if one is a parent of the other, and else a v-structure.
    triangles = _triangles(arcs)
    pairs_of_parents = arcs.parents.counts * (arcs.parents.counts - 1) // 2

    moral = _moral_graphs(arcs)
    edges = _sum_over_nodes(arcs, sizes(moral.reshape(arcs.size, -1)) - 1) // 2
    return {
        "triangles": triangles,
        "v_structures": _sum_over_nodes(arcs, pairs_of_parents) - triangles,
        "moral_edges": edges,
        "induced_width": induced_widths(moral) if with_width else np.zeros_like(edges),
    }


def _triangles(arcs: ArcLists) -> Ints:
    """Count the triangles. An arc is in one for each parent that its two ends share."""
    sets, parents = _in_wide_words(arcs.sets), arcs.parents
    if parents.are_long(sets):
        shared = (sets.take(parents.of_owner(at), axis=0) & own for at, own in enumerate(sets))
        by_head = [np.bitwise_count(each).sum(dtype=np.uint32) for each in shared]
        return _sum_over_nodes(arcs, np.array(by_head))
    by_arc = np.empty_like(arcs.tails)
    for part in slices(len(by_arc), arcs.sets.shape[1], VALUES_AT_ONCE):
        of_tails = sets.take(arcs.tails[part], axis=0)
        by_arc[part] = sizes(of_tails & sets.take(arcs.heads[part], axis=0))
    return np.diff(running_totals(np, by_arc)[parents.starts[:: arcs.nodes]])


def _in_wide_words(sets: NodeSets) -> Sets:
    """View sets as 64-bit words if possible, whose bits NumPy counts as quickly as shorter ones."""
    return sets if sets.shape[-1] % 2 else sets.view(np.uint64)


def _moral_graphs(arcs: ArcLists) -> NodeSets:
    """Return (graphs, nodes, words), where a node's set is its family and its children's."""
    moral = arcs.sets | arcs.selves
    tails, of_children = arcs.children.reduce(np.bitwise_or, moral, np.arange(arcs.size))
    moral[tails] |= of_children
    return moral.reshape(arcs.count, arcs.nodes, -1)
