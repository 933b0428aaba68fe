"""Networks on graphs that the user supplies."""

import graphlib
from typing import Any

import numpy as np

from gpubn.analysis import queries
from gpubn.backends import choose_backend, first_true
from gpubn.backends.base import Backend
from gpubn.graphs.space import MAX_NODES
from gpubn.model.networks import Networks, concatenate
from gpubn.runs.plan import GRID, States, Tables, network_range
from gpubn.runs.sampling import with_tables
from gpubn.support import bits
from gpubn.support.arrays import Array, as_array, device_of, is_on_gpu, slices, to_host
from gpubn.support.values import Number, seed_or_fresh

_CELLS_AT_ONCE = 2**26


def from_adjacency(
    adjacency: Any,
    *,
    states: States = 2,
    alpha: Number = 1,
    min_probability: Number = 1 / GRID,
    cpts: bool = True,
    seed: Number | None = None,
    first: Number = 0,
    backend: str | None = None,
) -> Networks:
    """Draw random tables for one DAG, (n, n), or many, (count, n, n).

    [i, j] is the arc i → j. The networks stay where the array is, unless `backend` says otherwise.
    Raises ValueError, saying where, for a wrong shape or value, a self-loop or a cycle.
    """
    tables, key = Tables.of(states, alpha, min_probability, cpts), seed_or_fresh(seed)
    adjacency = as_array(adjacency)
    with device_of(adjacency):
        chosen = choose_backend(backend or ("cuda" if is_on_gpu(adjacency) else "numpy"))
        if chosen.name != "cuda":
            adjacency = to_host(adjacency)
        return _networks_on(chosen, adjacency, tables, key, first)


def _networks_on(
    chosen: Backend, adjacency: Array, tables: Tables, key: int, first: Number
) -> Networks:
    rows = _checked_rows(chosen, adjacency)
    count, nodes, _ = rows.shape
    ids = network_range(first, count)
    settings = {"nodes": nodes, **tables.settings(), "seed": key}
    graphs = Networks(chosen.xp, settings, ids, rows, chosen.draw_states(tables, key, ids, nodes))
    if cyclic := first_true(chosen, ~queries.acyclic(graphs)):
        raise ValueError(f"graph {cyclic[0]} has a cycle: {_a_cycle(graphs, cyclic[0])}")
    if not tables.cpts:
        return graphs
    return concatenate(
        list(with_tables(chosen, tables, graphs, chosen.batch_bytes // 4, all_held=True)), ids
    )


def _checked_rows(backend: Backend, adjacency: Array) -> Array:
    shape, xp = adjacency.shape, backend.xp
    if len(shape) not in (2, 3) or shape[-1] != shape[-2] or 0 in shape:
        raise ValueError(f"the array must have shape (n, n) or (count, n, n), not {shape}")
    if shape[-1] > MAX_NODES:
        raise ValueError(f"a graph can have at most {MAX_NODES:,} nodes, not {shape[-1]:,}")
    if adjacency.dtype.kind not in "biuf":
        raise ValueError(f"the array must hold 0 and 1, not {adjacency.dtype}")
    adjacency, nodes = adjacency[None] if len(shape) == 2 else adjacency, shape[-1]
    rows = xp.empty((len(adjacency), nodes, bits.words_per_row(nodes)), np.uint32)
    for part in slices(len(adjacency), nodes**2, _CELLS_AT_ONCE):
        some = xp.asarray(adjacency[part])
        arcs = some == 1
        if wrong := first_true(backend, (some != 0) & ~arcs):
            (graph, tail, head), value = wrong, to_host(some[wrong])
            raise ValueError(
                f"graph {part.start + graph} has {value} at [{tail}, {head}], not 0 or 1"
            )
        if loop := first_true(backend, arcs.reshape(len(arcs), -1)[:, :: nodes + 1]):
            raise ValueError(f"graph {part.start + loop[0]} has a self-loop at node {loop[1]}")
        rows[part] = bits.pack_sets(xp, arcs.swapaxes(1, 2))
    return rows


def _a_cycle(graphs: Networks, index: int) -> str:
    graph = graphs[index]
    try:
        graphlib.TopologicalSorter(
            {node: graph.parents(node) for node in range(graph.nodes)}
        ).prepare()
    except graphlib.CycleError as error:
        return " -> ".join(map(str, error.args[1]))
    raise AssertionError("the graph has no cycle")
