"""Adjacency matrices as users give them: arrays, sparse matrices, frames or graph objects."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends import first_true
from gpubn.backends.base import Backend
from gpubn.graphs.space import MAX_NODES
from gpubn.model import frames
from gpubn.model.arc_frames import adjacency_of, reordered
from gpubn.model.names import Names
from gpubn.support import bits
from gpubn.support.arrays import Array, as_array, slices, to_host

_CELLS_AT_ONCE = 2**26


def as_matrices(adjacency: Any, names: Names | None) -> tuple[Array, Names]:
    """(count, n, n), and the names of the nodes."""
    adjacency = list(adjacency) if isinstance(adjacency, Iterator) else adjacency
    if hasattr(adjacency, "edges"):
        adjacency, names = _matrix_of_graph(adjacency, names)
    elif frames.is_frame(adjacency):
        adjacency, names = adjacency_of(adjacency, names)
    elif hasattr(adjacency, "toarray"):
        _check_shape(adjacency.shape)
        adjacency = adjacency.toarray()
    elif isinstance(adjacency, list | tuple) and any(
        frames.is_frame(item) or hasattr(item, "toarray") or hasattr(item, "edges")
        for item in adjacency
    ):
        matrices = []
        for item in adjacency:  # the first one's labels put the others in order
            matrix, names = as_matrices(item, names)
            matrices.append(to_host(matrix[0]))
        adjacency = matrices
    adjacency = as_array(adjacency)
    _check_shape(adjacency.shape)
    if adjacency.dtype.kind not in "biuf":
        raise ValueError(f"the array must hold 0 and 1, not {adjacency.dtype}")
    nodes = adjacency.shape[-1]
    if names is not None and len(names.nodes) != nodes:
        raise ValueError(f"the matrix has {nodes} nodes, and there are {len(names.nodes)} names")
    return adjacency[None] if adjacency.ndim == 2 else adjacency, names or Names.default(nodes)


def _matrix_of_graph(graph: Any, names: Names | None) -> tuple[NDArray[Any], Names]:
    """From a graph of NetworkX's or pgmpy's, by its labels. An undirected edge is set both ways."""
    if not hasattr(graph, "is_directed"):
        raise ValueError(f"a {type(graph).__name__} is not understood: pass its adjacency matrix")
    places = {label: place for place, label in enumerate(graph.nodes)}
    _check_shape((len(places), len(places)))
    matrix = np.zeros((len(places), len(places)), bool)
    for tail, head in graph.edges():
        matrix[places[tail], places[head]] = True
    return reordered(matrix if graph.is_directed() else matrix | matrix.T, list(places), names)


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) not in (2, 3) or shape[-1] != shape[-2] or 0 in shape:
        raise ValueError(f"the array must have shape (n, n) or (count, n, n), not {shape}")
    if shape[-1] > MAX_NODES:
        raise ValueError(f"a graph can have at most {MAX_NODES:,} nodes, not {shape[-1]:,}")


def checked_parent_sets(backend: Backend, adjacency: Array, names: Names) -> Array:
    xp, nodes = backend.xp, adjacency.shape[-1]
    parent_sets = xp.empty((len(adjacency), nodes, bits.words_per_set(nodes)), np.uint32)
    for part in slices(len(adjacency), nodes**2, _CELLS_AT_ONCE):
        some = xp.asarray(adjacency[part])
        arcs = some == 1
        if wrong := first_true(backend, (some != 0) & ~arcs):
            (graph, tail, head), value = wrong, to_host(some[wrong])
            raise ValueError(
                f"graph {part.start + graph} has {value} at [{tail}, {head}], not 0 or 1"
            )
        if loop := first_true(backend, arcs.reshape(len(arcs), -1)[:, :: nodes + 1]):
            raise ValueError(
                f"graph {part.start + loop[0]} has a self-loop at node {names.shown(loop[1])}"
            )
        parent_sets[part] = bits.pack_sets(xp, arcs.swapaxes(1, 2))
    return parent_sets
