"""Adjacency matrices as users give them: arrays, sparse matrices, frames, graphs or networks."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.analysis import queries
from gpubn.backends import backend_of, first_true
from gpubn.backends.base import Backend
from gpubn.graphs.space import MAX_NODES
from gpubn.model import frames
from gpubn.model.arc_frames import adjacency_of, reordered
from gpubn.model.batch import Batch
from gpubn.model.names import Names
from gpubn.support import bits
from gpubn.support.arrays import Array, as_array, device_of, is_on_gpu, slices, to_device, to_host

_CELLS_AT_ONCE = 2**26


def as_matrices(
    adjacency: Any, names: Names | None, named_by: str = "`names`"
) -> tuple[Array, Names]:
    """(count, n, n), and the names of the nodes. Messages call the source of `names` `named_by`."""
    if callable(getattr(adjacency, "batches", None)):  # a store
        adjacency = (networks.without_tables() for networks in adjacency.batches())
    adjacency = list(adjacency) if isinstance(adjacency, Iterator) else adjacency
    if isinstance(getattr(adjacency, "batch", None), Batch):
        adjacency, names = _matrices_of_batch(adjacency.batch, names)
    elif frames.is_frame(adjacency):
        adjacency, names = adjacency_of(adjacency, names)
    elif all(hasattr(adjacency, part) for part in ("nodes", "edges", "is_directed")):
        adjacency, names = _matrix_of_graph(adjacency, names)
    elif hasattr(adjacency, "toarray"):
        _check_shape(adjacency.shape)
        adjacency = adjacency.toarray()
    elif not _is_plain(adjacency):
        hint = ", as gpubn.from_pyagrum(model).adjacency() gives it" * hasattr(adjacency, "cpt")
        raise ValueError(
            f"a graph cannot be given as {type(adjacency).__name__}: "
            f"pass its adjacency matrix{hint}"
        )
    elif isinstance(adjacency, list | tuple) and not _stacks_as_it_is(adjacency):
        matrices, named_by = [], named_by if names else "the first graph"
        for item in adjacency:  # the first one's labels put the others in order
            some, names = as_matrices(item, names, named_by)
            matrices.append(to_host(some))
        adjacency = np.concatenate(matrices)
    adjacency = as_array(adjacency)
    _check_shape(adjacency.shape)
    if adjacency.dtype.kind not in "biuf":
        raise ValueError(f"the array must hold 0 and 1, not {adjacency.dtype}")
    nodes = adjacency.shape[-1]
    if names is not None and len(names.nodes) != nodes:
        raise ValueError(f"a graph has {nodes} nodes, and {named_by} has {len(names.nodes)}")
    return adjacency[None] if adjacency.ndim == 2 else adjacency, names or Names.default(nodes)


def _is_plain(item: Any) -> bool:
    """Whether it is an array, a list or a number, with no labels and no structure of its own."""
    if frames.is_frame(item) or hasattr(item, "toarray"):
        return False
    return isinstance(item, Sequence | int | float) or hasattr(item, "__array__") or is_on_gpu(item)


def _stacks_as_it_is(items: Sequence[Any]) -> bool:
    shapes = {item.shape for item in items if getattr(item, "ndim", 0) > 1}
    return all(map(_is_plain, items)) and len(shapes) <= 1


def _matrices_of_batch(batch: Batch, names: Names | None) -> tuple[Array, Names]:
    """They stay on their device, unless their nodes must be put in another order."""
    with batch.selected():
        matrices = queries.adjacency(batch.parent_sets)
    if names is None or names.nodes == batch.names.nodes:
        return matrices, names or Names(batch.names.nodes)
    return reordered(to_host(matrices), list(batch.names.nodes), names)


def _matrix_of_graph(graph: Any, names: Names | None) -> tuple[NDArray[Any], Names]:
    """From a graph of NetworkX's or pgmpy's, by its labels. An undirected edge is set both ways."""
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
        some = adjacency[part]
        with device_of(some):  # a GPU lacks some of the host's types, and rounds others
            arcs = some == 1
            if wrong := first_true(backend_of(some), (some != 0) & ~arcs):
                (graph, tail, head), value = wrong, to_host(some[wrong])
                raise ValueError(
                    f"graph {part.start + graph} has {value} at [{tail}, {head}], not 0 or 1"
                )
        arcs = to_device(xp, arcs)
        if loop := first_true(backend, arcs.reshape(len(arcs), -1)[:, :: nodes + 1]):
            raise ValueError(
                f"graph {part.start + loop[0]} has a self-loop at node {names.shown(loop[1])}"
            )
        parent_sets[part] = bits.pack_sets(xp, arcs.swapaxes(1, 2))
    return parent_sets
