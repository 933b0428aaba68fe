"""Whole-number statistics of graphs. They mirror kernels/analysis/statistics.cuh."""

import numpy as np

from gpubn.backends.numpy.analysis.arc_lists import VALUES_AT_ONCE, ArcLists, Rows
from gpubn.backends.numpy.common.sets import members, sizes
from gpubn.graphs.statistics import RAW_STATISTICS
from gpubn.support import bits
from gpubn.support.arrays import Ints, slices

_WORDS_AT_ONCE = 2**19


def measure(parent_sets: Rows, with_width: bool) -> Ints:
    count, nodes, words = parent_sets.shape
    most_arcs = int(np.bitwise_count(parent_sets).sum(axis=(1, 2)).max())
    found = np.empty((len(RAW_STATISTICS), count), np.int64)
    for part in slices(count, (most_arcs + nodes) * max(2, words // 8), _WORDS_AT_ONCE):
        by_name = _measure(ArcLists(parent_sets[part]), with_width)
        found[:, part] = [by_name[name] for name in RAW_STATISTICS]
    return found


def _measure(arcs: ArcLists, with_width: bool) -> dict[str, Ints]:
    count, nodes, rows = arcs.count, arcs.nodes, arcs.rows
    graph_starts = arcs.parents.starts[::nodes]

    def sum_over_arcs(values: Ints) -> Ints:
        return np.diff(np.append(0, values.cumsum())[graph_starts])

    def sum_over_nodes(values: Ints) -> Ints:
        return np.einsum("ij->i", values.reshape(count, nodes).astype(np.int64))

    parents, children = (
        arcs.parents.counts.reshape(count, nodes),
        arcs.children.counts.reshape(count, nodes),
    )
    moral = rows.copy()
    tails, families = arcs.children.reduce(np.bitwise_or, rows | arcs.selves, np.arange(arcs.size))
    moral[tails] |= families & ~arcs.selves[tails]

    related = arcs.selves.copy()  # becomes the descendants, then the descendants of the sources
    for lists, levels in ((arcs.children, arcs.levels[::-1]), (arcs.parents, arcs.levels)):
        for level in levels:
            owners, inherited = lists.reduce(np.bitwise_or, related, level)
            related[owners] |= inherited

    tail, head = arcs.tail_nodes, arcs.heads % nodes
    paired = np.minimum(np.arange(nodes) ^ 1, nodes - 1)
    adjacent = (abs(tail - head) == 1).astype(np.int64)
    shared_parents = np.empty_like(tail)
    for part in slices(len(tail), rows.shape[1], VALUES_AT_ONCE):
        shared_parents[part] = sizes(
            rows.take(arcs.tails[part], axis=0) & rows.take(arcs.heads[part], axis=0)
        )
    triangles = sum_over_arcs(shared_parents)
    return {
        "arcs": np.diff(graph_starts),
        "sources": sum_over_nodes(parents == 0),
        "sinks": sum_over_nodes(children == 0),
        "longest_path": arcs.heights.max(axis=1),
        "max_degree": (parents + children).max(axis=1),
        "max_parents": parents.max(axis=1),
        "max_children": children.max(axis=1),
        "squared_parents": sum_over_nodes(parents**2),
        "squared_children": sum_over_nodes(children**2),
        "triangles": triangles,
        "v_structures": sum_over_nodes(parents * (parents - 1) // 2) - triangles,
        "components": sum_over_nodes(_component_roots(arcs) == np.arange(arcs.size)),
        "independent_pairs": sum_over_nodes(nodes - sizes(related)) // 2,
        "moral_edges": sum_over_nodes(sizes(moral)) // 2,
        "rising_arcs": sum_over_arcs(np.sign(head - tail)),
        "high_labels": sum_over_arcs(head + tail - (nodes - 1)),
        "next_labels": sum_over_arcs(adjacent - (abs(paired[tail] - paired[head]) == 1)),
        "induced_width": _induced_widths(moral, nodes) if with_width else np.zeros(count, np.int64),
    }


def _component_roots(arcs: ArcLists) -> Ints:
    """The lowest place in each place's component, by hooking roots together and pointer jumping."""
    roots, one, two = np.arange(arcs.size), arcs.tails, arcs.heads
    while len(one):
        np.minimum.at(roots, np.maximum(one, two), np.minimum(one, two))
        while not np.array_equal(further := roots.take(roots), roots):
            roots = further
        one, two = roots.take(one), roots.take(two)
        one, two = one[one != two], two[one != two]
    return roots


def _induced_widths(moral: Rows, nodes: int) -> Ints:
    """Eliminate a node of least degree, the lowest such, until the rest cannot raise the width."""
    singles = bits.singles(nodes)
    degrees = sizes(moral).astype(np.int16).reshape(-1, nodes)
    widths, graphs = np.zeros(len(degrees), np.int64), np.arange(len(degrees))
    for left in range(nodes, 1, -1):
        graphs = graphs[widths.take(graphs) < left - 1]
        if not len(graphs):
            break
        chosen = degrees.take(graphs, axis=0).argmin(axis=1)
        eliminated = graphs * nodes + chosen
        widths[graphs] = np.maximum(widths.take(graphs), degrees.take(eliminated))
        degrees.reshape(-1)[eliminated] = nodes
        around = moral.take(eliminated, axis=0)
        which, others = np.divmod(members(around), 32 * moral.shape[1])
        places = graphs.take(which) * nodes + others
        # Its neighbours gain each other, and themselves, and lose it.
        joined = moral.take(places, axis=0) | around.take(which, axis=0)
        joined ^= singles.take(others, axis=0) ^ singles.take(chosen.take(which), axis=0)
        moral[places], degrees.reshape(-1)[places] = joined, sizes(joined)
    return widths
