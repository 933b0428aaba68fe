"""Networks on graphs that the user supplies as adjacency matrices."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

import numpy as np

from gpubn.analysis import queries
from gpubn.backends import choose_backend, first_true
from gpubn.backends.base import Backend
from gpubn.model import frames
from gpubn.model.batch import Batch, network_range
from gpubn.model.matrices import as_matrices, checked_parent_sets
from gpubn.model.names import Names
from gpubn.model.network import Network
from gpubn.model.networks import Networks
from gpubn.model.origins import Brought
from gpubn.model.table_drawing import with_all_tables
from gpubn.model.user_networks import find_cycle, network_from
from gpubn.random.keys import digest
from gpubn.support.arrays import Array, device_of, is_on_gpu, to_host
from gpubn.support.values import Number, flag, seed_or_fresh, whole_number
from gpubn.tables.prior import MAX_STATES, States, TablePrior, table_law


def from_adjacency(
    adjacency: Any,
    *,
    names: Iterable[Any] | None = None,
    node_states: Any = None,
    state_names: Any = None,
    tables: Any = None,
    states: States | None = None,
    alpha: Number | None = None,
    min_probability: Number | None = None,
    min_strength: Number | None = None,
    zeros: Number | None = None,
    cpts: bool = True,
    seed: Number | None = None,
    first: Number = 0,
    backend: str | None = None,
) -> Networks:
    """Networks on one DAG, (n, n), or on many, (count, n, n), where [i, j] is the arc i → j.

    `adjacency` may be any array, a SciPy sparse matrix, a data frame or a NetworkX graph, which are
    read by their labels, other networks, or a list of these. The networks stay where the array is,
    unless `backend` says otherwise.

    `names` has a name for each node. `node_states` (how many states), `state_names` and `tables`
    each have an item for each node, as a list or as a dict. A table has the shape of `Network.cpt`.
    Whatever they leave open is drawn, as `gpubn.sample` draws it from the other keywords.

    Raises ValueError, saying where, for a wrong shape or value, a self-loop or a cycle.

    >>> nets = from_adjacency([[0, 1], [0, 0]], names=["a", "b"], node_states=[2, 5], seed=1)
    >>> nets[0].cpt("b").shape
    (2, 5)
    """
    if isinstance(cpts, list | tuple | dict):
        raise ValueError("`cpts` must be True or False: tables of your own go in `tables`")
    cpts, law = flag("cpts", cpts), table_law(locals())
    if isinstance(names, Mapping):
        raise ValueError("`names` must be a list, in the nodes' order")
    adjacency, named = as_matrices(adjacency, None if names is None else Names.of(names))
    named, counts = _fixed_states(named, node_states, state_names)
    if states is not None and (counts or tables is not None):
        raise ValueError("`states` draws state counts, so it cannot go with ones that you give")
    ids = network_range(first, len(adjacency))

    with device_of(adjacency):
        chosen = choose_backend(backend or ("cuda" if is_on_gpu(adjacency) else "numpy"))
    with chosen.selected():
        parent_sets = checked_parent_sets(
            chosen, adjacency if chosen.name == "cuda" else to_host(adjacency), named
        )
        if counts:
            prior = TablePrior.for_states(min(counts), max(counts), **law, cpts=cpts)
        else:
            prior = TablePrior.of(2 if states is None else states, **law, cpts=cpts)
        origin = Brought(
            nodes=len(named.nodes),
            prior=prior,
            seed=seed_or_fresh(seed),
            keyed_by_graph=True,
            digest=digest(bytes(counts or [])),
        )
        graphs = _with_states(chosen, origin, named, ids, parent_sets, counts)
        if cyclic := first_true(chosen, ~queries.acyclic(parent_sets)):
            parents = Networks(graphs)[cyclic[0]].all_parents
            raise ValueError(f"graph {cyclic[0]} has a cycle: {find_cycle(named, parents)}")
        if tables is None:
            return Networks(with_all_tables(graphs) if cpts else graphs)
        if law or not cpts or len(graphs) > 1:
            clash = f"`{next(iter(law), 'cpts')}`" if len(graphs) == 1 else "several graphs"
            raise ValueError(
                f"`tables` gives one graph all its tables, so it cannot go with {clash}"
            )
        return _with_own_tables(Networks(graphs)[0], tables, counts).to(chosen.name)


def _for_each_node(items: Any, names: Names, keyword: str) -> list[Any]:
    """From a list in the nodes' order, or from a dict."""
    nodes = len(names.nodes)
    if hasattr(items, "items"):
        by_node: Mapping[int, Any] = {names.node_number(node): item for node, item in items.items()}
        if absent := set(range(nodes)).difference(by_node):
            raise ValueError(f"`{keyword}` has nothing for node {names.shown(min(absent))}")
        listed = [by_node[node] for node in range(nodes)] * (len(items) == nodes)
    else:
        listed = (
            list(items) if isinstance(items, Iterable) and not isinstance(items, str | Set) else []
        )
    if len(listed) != nodes:
        raise ValueError(f"`{keyword}` must have one item for each of the {nodes} nodes")
    return listed


def _fixed_states(
    names: Names, node_states: Any, state_names: Any
) -> tuple[Names, list[int] | None]:
    """The names with any for the states, and each node's number of states if that is given."""
    counts = None
    if node_states is not None:
        listed = _for_each_node(node_states, names, "node_states")
        counts = [whole_number("node_states", count, 1, MAX_STATES) for count in listed]
    if state_names is None:
        return names, counts
    lists = _for_each_node(state_names, names, "state_names")
    names = Names.of(names.nodes, lists)
    for node, own in enumerate(lists):
        if not 1 <= len(own) <= MAX_STATES or (counts and counts[node] != len(own)):
            wanted = counts[node] if counts else f"1 to {MAX_STATES}"
            raise ValueError(
                f"node {names.shown(node)} needs {wanted} `state_names`, not {len(own)}"
            )
    return names, list(map(len, lists))


def _with_states(
    backend: Backend,
    origin: Brought,
    names: Names,
    ids: range,
    parent_sets: Array,
    counts: Sequence[int] | None,
) -> Batch:
    graphs = Batch(
        origin, names, ids, parent_sets, backend.xp.empty(parent_sets.shape[:2], np.uint8)
    )
    if counts:
        graphs.states[:] = backend.xp.asarray(np.array(counts, np.uint8))
        return graphs
    drawn = backend.draw_states(origin.prior, origin.states_key, graphs.serials(), graphs.nodes)
    return replace(graphs, states=drawn)


def _with_own_tables(graph: Network, tables: Any, counts: list[int] | None) -> Network:
    names, arrays = graph.batch.names, []
    for node, table in enumerate(_for_each_node(tables, names, "tables")):
        if frames.has_labels(table):
            raise ValueError(
                f"the table of node {names.shown(node)} has labels, which would be ignored: "
                "pass a plain array, in the order of the states"
            )
        try:
            arrays.append(np.atleast_1d(to_host(table).astype(np.float64)))
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"the table of node {names.shown(node)} must be an array of numbers ({error})"
            ) from None
    counts = counts or [table.shape[-1] for table in arrays]
    for node, (parents, table) in enumerate(zip(graph.all_parents, arrays, strict=True)):
        shape = tuple(counts[member] for member in (*parents, node))
        # Another shape suggests another order, unless it is a plain list of table rows.
        if table.shape not in (shape, (np.prod(shape[:-1]), shape[-1])):
            raise ValueError(
                f"the table of node {names.shown(node)} must have shape {shape}, an axis for each "
                f"parent in ascending order and then its own, not {table.shape}"
            )
    return network_from(names, counts, graph.all_parents, arrays, graph.id)
