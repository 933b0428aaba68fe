"""Statistics and structural queries over a batch of graphs, given as its parent sets.

`gpubn.model.networks.Networks` documents them for users.
"""

from collections.abc import Callable

import numpy as np

from gpubn.backends import backend_of
from gpubn.backends.base import Analysis
from gpubn.graphs.statistics import RAW_STATISTICS, reported
from gpubn.support import bits
from gpubn.support.arrays import Array, aligned_copy, module_of, slices


def _over_graphs(
    parent_sets: Array, work: Callable[[Analysis, Array, slice], Array], axis: int = 0
) -> Array:
    """Run in pieces, to bound scratch memory and the length of a launch."""
    backend, count = backend_of(parent_sets), len(parent_sets)
    if not count:  # the shape of the answer comes from a graph with no arcs
        empty = backend.xp.zeros((1, *parent_sets.shape[1:]), np.uint32)
        answer = work(backend.analysis, empty, slice(1))
        return answer[:, :0] if axis else answer[:0]
    parts = slices(count, 4 * parent_sets.size / count + 64, backend.batch_bytes // 4)
    answers = [work(backend.analysis, parent_sets[part], part) for part in parts]
    return answers[0] if len(answers) == 1 else backend.xp.concatenate(answers, axis=axis)


def raw_statistics(parent_sets: Array, with_width: bool) -> dict[str, Array]:
    found = _over_graphs(
        parent_sets, lambda analysis, some, _: analysis.statistics(some, with_width), axis=1
    )
    return {name: found[at] for at, name in enumerate(RAW_STATISTICS)}


def statistics(parent_sets: Array) -> dict[str, Array]:
    raw, nodes = raw_statistics(parent_sets, with_width=True), parent_sets.shape[1]
    return {name: raw[source] * factor for name, (source, factor) in reported(nodes).items()}


def acyclic(parent_sets: Array) -> Array:
    return _over_graphs(parent_sets, lambda analysis, some, _: analysis.acyclic(some))


def fingerprints(parent_sets: Array) -> Array:
    return _over_graphs(parent_sets, lambda analysis, some, _: analysis.fingerprints(some))


def d_separated(parent_sets: Array, sides: Array) -> Array:
    """`sides` is bool (graphs or 1, 3, nodes): one side, the other side, and what is given."""
    xp = module_of(parent_sets)
    if not len(parent_sets):
        return xp.zeros(0, bool)
    queries = bits.pack_sets(xp, sides)
    return _over_graphs(
        parent_sets,
        lambda analysis, some, part: analysis.d_separated(
            some, queries[part] if len(queries) > 1 else queries
        ),
    )


def markov_blanket(parent_sets: Array, node: int) -> Array:
    xp, nodes = module_of(parent_sets), parent_sets.shape[1]
    blankets = _over_graphs(parent_sets, lambda analysis, some, _: analysis.blankets(some, node))
    return aligned_copy(xp, bits.unpack_sets(xp, blankets, nodes))


def cpdag(parent_sets: Array) -> Array:
    xp, nodes = module_of(parent_sets), parent_sets.shape[1]
    reversible = _over_graphs(parent_sets, lambda analysis, some, _: analysis.reversible(some))
    cpdags = bits.unpack(xp, parent_sets)
    cpdags |= bits.unpack_sets(xp, reversible, nodes)
    return cpdags
