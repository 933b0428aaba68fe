"""Statistics and structural queries over a batch of graphs, given as its parent sets.

`gpubn.model.networks.Networks` documents them for users.
"""

from collections.abc import Callable, Iterable

import numpy as np

from gpubn.analysis.batch_parts import for_part, over_graphs
from gpubn.analysis.classes import class_sizes
from gpubn.backends import backend_of
from gpubn.backends.base import Analysis
from gpubn.graphs.statistics import RAW_STATISTICS, reported
from gpubn.support import bits
from gpubn.support.arrays import Array, aligned_copy, module_of


def raw_statistics(parent_sets: Array, with_width: bool) -> dict[str, Array]:
    found = over_graphs(
        parent_sets, lambda analysis, some, _: analysis.statistics(some, with_width), axis=1
    )
    return {name: found[at] for at, name in enumerate(RAW_STATISTICS)}


def _arcs(parent_sets: Array) -> Array:
    return over_graphs(parent_sets, lambda analysis, some, _: analysis.count_arcs(some))


def _undirected_edges(parent_sets: Array) -> Array:
    return over_graphs(
        parent_sets, lambda analysis, some, _: analysis.count_arcs(analysis.reversible(some))
    )


_ON_REQUEST: dict[str, Callable[[Array], Array]] = {
    "undirected_edges": _undirected_edges,
    "class_size": class_sizes,
}

STATISTIC_NAMES = (*reported(1), *_ON_REQUEST)
"""`statistics` can be asked for any of these."""


def statistics(parent_sets: Array, names: str | Iterable[str] | None = None) -> dict[str, Array]:
    """Return the named statistics in order: by default, all that one pass finds."""
    xp, usual = module_of(parent_sets), reported(parent_sets.shape[1])
    asked = [names] if isinstance(names, str) else list(usual if names is None else names)
    if unknown := [name for name in asked if name not in STATISTIC_NAMES]:
        raise ValueError(
            f"there is no statistic {unknown[0]!r}: choose from {', '.join(STATISTIC_NAMES)}"
        )
    recipes = {name: usual.get(name, (name, 1)) for name in asked}
    needed = {source for source, _ in recipes.values()}
    raw = {name: measure(parent_sets) for name, measure in _ON_REQUEST.items() if name in needed}
    if needed - {"arcs", *_ON_REQUEST}:  # the others all come from one pass
        raw |= raw_statistics(parent_sets, with_width="induced_width" in needed)
    elif "arcs" in needed:
        raw["arcs"] = _arcs(parent_sets)
    found = {name: raw[source] * factor for name, (source, factor) in recipes.items()}
    return {name: aligned_copy(xp, each) for name, each in found.items()} if xp is np else found


def acyclic(parent_sets: Array) -> Array:
    return over_graphs(parent_sets, lambda analysis, some, _: analysis.acyclic(some))


def topological_order(parent_sets: Array) -> Array:
    """Return int64 (graphs, nodes): the nodes by their longest path, longest first, then by number.

    A parent's longest path is longer than any of its children's, so it comes before them.
    """
    xp, nodes = module_of(parent_sets), parent_sets.shape[1]

    def order(analysis: Analysis, some: Array, _: slice) -> Array:
        return xp.argsort(xp.arange(nodes) - analysis.heights(some) * nodes, axis=1)

    return over_graphs(parent_sets, order, scratch_bytes=32 * nodes)


def fingerprints(parent_sets: Array) -> Array:
    return over_graphs(parent_sets, lambda analysis, some, _: analysis.fingerprints(some))


def d_separated(parent_sets: Array, sides: Array) -> Array:
    """Test the queries in `sides`, bool (graphs or 1, 3, nodes): two sides and what is given."""
    xp = module_of(parent_sets)
    if not len(parent_sets):
        return xp.zeros(0, bool)
    queries = bits.pack_sets(xp, sides)
    return over_graphs(
        parent_sets,
        lambda analysis, some, part: analysis.d_separated(some, for_part(queries, part)),
    )


def markov_blanket(parent_sets: Array, node: int) -> Array:
    xp, nodes = module_of(parent_sets), parent_sets.shape[1]
    blankets = over_graphs(parent_sets, lambda analysis, some, _: analysis.blankets(some, node))
    return aligned_copy(xp, bits.unpack_sets(xp, blankets, nodes))


def adjacency(parent_sets: Array) -> Array:
    """Return bool (graphs, nodes, nodes), with [i, j] for the arc i → j."""
    return _matrices(parent_sets, None)


def cpdag(parent_sets: Array) -> Array:
    """Return adjacency matrices with an arc set both ways if some equivalent graph reverses it."""
    reversible = over_graphs(parent_sets, lambda analysis, some, _: analysis.reversible(some))
    return _matrices(parent_sets, reversible)


def _matrices(parent_sets: Array, both_ways: Array | None) -> Array:
    backend, (count, nodes, _) = backend_of(parent_sets), parent_sets.shape
    if not count:
        return backend.xp.zeros((0, nodes, nodes), bool)
    return backend.analysis.matrices(parent_sets, both_ways)
