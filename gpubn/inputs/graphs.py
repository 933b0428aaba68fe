"""Graphs as users give them: arrays, sparse matrices, frames, other libraries' graphs, networks."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpubn.analysis import queries
from gpubn.backends import backend_of, first_true
from gpubn.backends.base import Backend
from gpubn.graphs.space import MAX_NODES
from gpubn.inputs import frames, libraries
from gpubn.inputs.arc_frames import adjacency_of, order_of
from gpubn.inputs.names import Names
from gpubn.inputs.table_files import frames_in, naming
from gpubn.support import bits
from gpubn.support.arrays import (
    Array,
    Ints,
    as_array,
    device_of,
    is_on_gpu,
    slices,
    to_device,
    to_host,
)
from gpubn.support.files import user_path

_CELLS_AT_ONCE = 2**26


class Item(NamedTuple):
    """An item is one thing that a user brought, with the way to any states and tables in it."""

    matrices: Array
    """These are (count, n, n), with the nodes in the order of the names."""
    order: Ints | None = None
    """This says where each node stands in `batch` or in `model`, if that differs."""
    batch: Any = None
    """If the item is gpubn's own, this is its `gpubn.model.batch.Batch`."""
    model: Any = None
    """If the item is another library's, this is that object."""


class Graphs(NamedTuple):
    matrices: Array
    """These are (count, n, n), and are still to go through `checked_parent_sets`."""
    names: Names
    items: list[Item]


def graphs_from(
    adjacency: Any, names: Names | None, named_by: str = "`names`", with_tables: bool = False
) -> Graphs:
    """Labelled graphs are put in the order of `names`, or else of the first of them.

    Messages call the source of `names` `named_by`. A store's tables are read only `with_tables`.
    """
    if isinstance(adjacency, Graphs):
        return adjacency
    items = []
    for graph in _one_by_one(adjacency, with_tables):
        item, own_names = _item_of(graph, names)
        nodes = item.matrices.shape[-1]
        if names is None:
            names, named_by = own_names or Names.default(nodes), "the first graph"
        if len(names.nodes) != nodes:
            raise ValueError(f"a graph has {nodes} nodes, and {named_by} has {len(names.nodes)}")
        items.append(item)
    assert names is not None
    if len(items) == 1:
        return Graphs(items[0].matrices, names, items)
    return Graphs(np.concatenate([to_host(item.matrices) for item in items]), names, items)


def _one_by_one(adjacency: Any, with_tables: bool) -> Iterator[Any]:
    """Yield what stores, iterators and lists hold."""
    if callable(getattr(adjacency, "batches", None)):
        for networks in adjacency.batches():
            yield networks if with_tables else networks.without_tables()
    elif isinstance(adjacency, Iterator):
        yield from _one_by_one(list(adjacency), with_tables)
    elif isinstance(adjacency, list | tuple) and not _is_one_item(adjacency):
        for item in adjacency:
            yield from _one_by_one(item, with_tables)
    else:
        yield adjacency


def _item_of(graph: Any, names: Names | None) -> tuple[Item, Names | None]:
    """Read a graph of any form. No other function asks what kind of thing it is."""
    if hasattr(getattr(graph, "batch", None), "parent_sets"):
        with graph.batch.selected():
            item = Item(queries.adjacency(graph.batch.parent_sets), batch=graph.batch)
        _check_shape(item.matrices.shape)
        own = graph.batch.names.nodes
        if names is None or names.nodes == own:
            return item, names or Names(own)
        return _in_order(item, own, names)
    if found := libraries.graph_in(graph):
        _check_shape((len(found.nodes), len(found.nodes)))
        item = Item(libraries.matrix_of(found.nodes, found.arcs)[None], model=graph)
        return (item, names) if found.labels is None else _in_order(item, found.labels, names)
    if isinstance(graph, str | os.PathLike):
        graph, names = _adjacency_in(user_path(graph), names)
    elif frames.has_labels(graph) or frames.are_records(graph):
        graph, names = adjacency_of(frames.frame_of(graph), names)
    elif hasattr(graph, "toarray"):
        _check_shape(graph.shape)
        graph = graph.toarray()
    elif not _is_plain(graph):
        raise ValueError(
            f"a graph cannot be given as {type(graph).__name__}: pass its adjacency matrix"
        )
    matrices = as_array(graph)
    _check_shape(matrices.shape)
    if matrices.dtype.kind not in "biuf":
        raise ValueError(f"the array must hold 0 and 1, not {matrices.dtype}")
    return Item(matrices[None] if matrices.ndim == 2 else matrices), names


def _adjacency_in(path: Path, names: Names | None) -> tuple[Array, Names]:
    """Read a table, whatever its ending. If it is none, the ending tells what help is needed."""
    try:
        with naming(path):
            [frame] = frames_in(path, names, whole=True)
            return adjacency_of(frame, names)
    except ValueError as fault:
        if {".csv", ".tsv", ".txt", ".parquet"} & set(map(str.lower, path.suffixes)):
            raise
        cause = str(fault).removeprefix(f"{path}: ")
        raise ValueError(
            f"{path} is not an adjacency matrix in CSV or Parquet. If it is a network's file, open "
            f"it with gpubn.read, and pass that network. Read as a table, it fails: {cause}"
        ) from None


def _in_order(item: Item, labels: Sequence[Any], names: Names | None) -> tuple[Item, Names]:
    """Put the matrices' nodes in order. If they are so already, they stay on their device."""
    order, names = order_of(labels, names)
    if np.array_equal(order, np.arange(len(order))):
        return item, names
    matrices = to_host(item.matrices)[:, order[:, None], order]
    return item._replace(matrices=matrices, order=order), names


def _is_plain(item: Any) -> bool:
    """Say whether an item is an array, a list or a number, with no labels or structure."""
    if frames.has_labels(item) or hasattr(item, "toarray") or isinstance(item, str):
        return False
    return isinstance(item, Sequence | int | float) or hasattr(item, "__array__") or is_on_gpu(item)


def _is_one_item(items: Sequence[Any]) -> bool:
    """Tell whether a list is the records of one frame, or is one plain array."""
    shapes = {item.shape for item in items if getattr(item, "ndim", 0) > 1}
    return frames.are_records(items) or (all(map(_is_plain, items)) and len(shapes) <= 1)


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
