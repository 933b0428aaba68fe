"""Statistics and structural queries over a batch of graphs, given as its parent sets.

`gpubn.model.networks.Networks` documents them for users.
"""

from collections.abc import Callable, Iterable

import numpy as np

from gpubn.analysis.batch_parts import in_parts, joined
from gpubn.analysis.classes import class_sizes
from gpubn.backends import backend_of
from gpubn.graphs.statistics import RAW_STATISTICS, reported
from gpubn.support import bits
from gpubn.support.arrays import Array, aligned_copy, module_of


def raw_statistics(parent_sets: Array, with_width: bool) -> dict[str, Array]:
    parts = (analysis.statistics(some, with_width) for analysis, some in in_parts(parent_sets))
    found = joined(parts, len(parent_sets), axis=1)
    return {name: found[at] for at, name in enumerate(RAW_STATISTICS)}


def _arcs(parent_sets: Array) -> Array:
    parts = (analysis.count_arcs(some) for analysis, some in in_parts(parent_sets))
    return joined(parts, len(parent_sets))


def _undirected_edges(parent_sets: Array) -> Array:
    parts = (
        analysis.count_arcs(analysis.reversible(some)) for analysis, some in in_parts(parent_sets)
    )
    return joined(parts, len(parent_sets))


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
    parts = (analysis.acyclic(some) for analysis, some in in_parts(parent_sets))
    return joined(parts, len(parent_sets))


def topological_order(parent_sets: Array) -> Array:
    """Return int64 (graphs, nodes): the nodes by their longest path, longest first, then by number.

    A parent's longest path is longer than any of its children's, so it comes before them.
    """
    xp, nodes = module_of(parent_sets), parent_sets.shape[1]
    parts = (
        xp.argsort(xp.arange(nodes) - analysis.heights(some) * nodes, axis=1)
        for analysis, some in in_parts(parent_sets, scratch_bytes=32 * nodes)
    )
    return joined(parts, len(parent_sets))


def fingerprints(parent_sets: Array) -> Array:
    parts = (analysis.fingerprints(some) for analysis, some in in_parts(parent_sets))
    return joined(parts, len(parent_sets))


def d_separated(parent_sets: Array, sides: Array) -> Array:
    """Test the queries in `sides`, bool (graphs or 1, 3, nodes): two sides and what is given."""
    xp = module_of(parent_sets)
    parts = (
        analysis.d_separated(some, bits.pack_sets(xp, own))
        for analysis, some, own in in_parts(parent_sets, sides)
    )
    return joined(parts, len(parent_sets))


def markov_blanket(parent_sets: Array, node: int) -> Array:
    xp, nodes = module_of(parent_sets), parent_sets.shape[1]
    parts = (analysis.blankets(some, node) for analysis, some in in_parts(parent_sets))
    return aligned_copy(xp, bits.unpack_sets(xp, joined(parts, len(parent_sets)), nodes))


def adjacency(parent_sets: Array) -> Array:
    """Return bool (graphs, nodes, nodes), with [i, j] for the arc i → j."""
    return _matrices(parent_sets, None)


def cpdag(parent_sets: Array) -> Array:
    """Return adjacency matrices with an arc set both ways if some equivalent graph reverses it."""
    parts = (analysis.reversible(some) for analysis, some in in_parts(parent_sets))
    return _matrices(parent_sets, joined(parts, len(parent_sets)))


def _matrices(parent_sets: Array, both_ways: Array | None) -> Array:
    backend, (count, nodes, _) = backend_of(parent_sets), parent_sets.shape
    if not count:
        return backend.xp.zeros((0, nodes, nodes), bool)
    return backend.analysis.matrices(parent_sets, both_ways)
