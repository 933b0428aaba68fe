"""Statistics and structural queries over a batch; `Networks` documents them."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from gpubn.backends import choose_backend
from gpubn.backends.base import Analysis
from gpubn.graphs.statistics import RAW_STATISTICS, reported
from gpubn.model.names import Node, node_number
from gpubn.support import bits
from gpubn.support.arrays import Array, aligned_copy, slices

if TYPE_CHECKING:
    from gpubn.model.networks import Networks

Nodes: TypeAlias = Node | Iterable[Node]


def _node_set(given: Any, nodes: int) -> set[int]:
    given = given.tolist() if hasattr(given, "tolist") else given
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return {node_number(node, nodes) for node in (given if several else [given])}


def _over_graphs(
    networks: "Networks", work: Callable[[Analysis, Array], Array], axis: int = 0
) -> Array:
    """Run in pieces, to bound scratch memory and the length of a launch."""
    backend, xp, rows = choose_backend(networks.backend), networks.xp, networks.parent_rows
    analysis = backend.analysis
    if not len(networks):  # the shape of the answer comes from a graph with no arcs
        answer = work(analysis, xp.zeros((1, *rows.shape[1:]), np.uint32))
        return answer[:, :0] if axis else answer[:0]
    parts = slices(len(networks), 4 * rows.size / len(networks) + 64, backend.batch_bytes // 4)
    answers = [work(analysis, rows[part]) for part in parts]
    return answers[0] if len(answers) == 1 else xp.concatenate(answers, axis=axis)


def raw_statistics(networks: "Networks", with_width: bool) -> dict[str, Array]:
    found = _over_graphs(
        networks, lambda analysis, rows: analysis.statistics(rows, with_width), axis=1
    )
    return {name: found[at] for at, name in enumerate(RAW_STATISTICS)}


def statistics(networks: "Networks") -> dict[str, Array]:
    raw = raw_statistics(networks, with_width=True)
    return {
        name: raw[source] * factor for name, (source, factor) in reported(networks.nodes).items()
    }


def acyclic(networks: "Networks") -> Array:
    return _over_graphs(networks, lambda analysis, rows: analysis.acyclic(rows))


def d_separated(networks: "Networks", one: Nodes, other: Nodes, given: Nodes | None) -> Array:
    sets = [
        _node_set(nodes, networks.nodes) for nodes in (one, other, () if given is None else given)
    ]
    if not (sets[0] and sets[1]):
        raise ValueError("d-separation needs at least one node on each side")
    if shared := sets[0] & sets[1] | (sets[0] | sets[1]) & sets[2]:
        raise ValueError(f"the sets of a query must not overlap, but node {min(shared)} is in two")
    flags = np.array([[node in members for node in range(networks.nodes)] for members in sets])
    query = networks.xp.asarray(bits.pack_sets(np, flags))
    return _over_graphs(networks, lambda analysis, rows: analysis.d_separated(rows, query))


def markov_blanket(networks: "Networks", node: Node) -> Array:
    centre = node_number(node, networks.nodes)
    blankets = _over_graphs(networks, lambda analysis, rows: analysis.blankets(rows, centre))
    return aligned_copy(networks.xp, bits.unpack_sets(networks.xp, blankets, networks.nodes))


def cpdag(networks: "Networks") -> Array:
    reversible = _over_graphs(networks, lambda analysis, rows: analysis.reversible(rows))
    cpdags = networks.adjacency()
    cpdags |= bits.unpack_sets(networks.xp, reversible, networks.nodes)
    return cpdags
