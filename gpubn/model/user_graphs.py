"""Networks on graphs that the user supplies."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from gpubn.analysis import queries
from gpubn.backends import choose_backend, first_true
from gpubn.backends.base import Backend
from gpubn.inputs.graphs import checked_parent_sets, graphs_from
from gpubn.inputs.names import Names
from gpubn.inputs.node_items import fixed_states, node_names, plain_tables
from gpubn.model.batch import Batch, network_range
from gpubn.model.drawn_tables import with_all_tables
from gpubn.model.keywords import LawOptions, spelled_out
from gpubn.model.networks import Networks
from gpubn.model.origins import Brought
from gpubn.model.own_networks import Contents, contents_of
from gpubn.model.user_networks import find_cycle, network_from
from gpubn.random.keys import digest
from gpubn.support.arrays import Array, device_of, is_on_gpu, to_device, to_host
from gpubn.support.values import flag, seed_or_fresh
from gpubn.tables.prior import TablePrior


@spelled_out
def from_adjacency(
    adjacency: Any,
    *,
    names: Iterable[Any] | None = None,
    node_states: Any = None,
    state_names: Any = None,
    tables: Any = None,
    states: int | Sequence[int] | None = None,
    cpts: bool = True,
    seed: int | None = None,
    first: int = 0,
    backend: str | None = None,
    **law: Unpack[LawOptions],
) -> Networks:
    """Make networks on one DAG, (n, n), or on many, (count, n, n), with [i, j] for the arc i → j.

    `adjacency` may be any array, a SciPy sparse matrix, a data frame or its file, a graph or model
    of NetworkX, pgmpy or pyAgrum, other networks, or a list of these. Whatever has labels is read
    by them. The networks stay where the array is, unless `backend` says otherwise.

    A network keeps its own states and tables. A keyword that shapes tables, such as `alpha`, asks
    for fresh tables; `states` or `node_states` asks for other states too.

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
    cpts = flag("cpts", cpts)
    same_states = states is None and node_states is None
    same_tables = same_states and cpts and tables is None and not law
    brought = graphs_from(adjacency, node_names(names), with_tables=same_tables)
    own = contents_of(brought, same_tables) if same_states else Contents(brought.names)
    if state_names is not None and own.networks is not None:  # they rename the states
        node_states = _shared_states(own.states)
    named, counts = fixed_states(own.names, node_states, state_names)
    if states is not None and (counts or tables is not None):
        raise ValueError("`states` draws state counts, so it cannot go with ones that you give")
    matrices, ids = brought.matrices, network_range(first, len(brought.matrices))

    with device_of(matrices):
        chosen = choose_backend(backend or ("cuda" if is_on_gpu(matrices) else "numpy"))
    with chosen.selected():
        if own.networks is not None:
            return Networks(replace(own.networks, names=named, ids=ids).to(chosen.name))
        parent_sets = checked_parent_sets(
            chosen, matrices if chosen.name == "cuda" else to_host(matrices), named
        )
        fixed = np.array([counts], np.uint8) if counts else own.states
        if fixed is None:
            prior = TablePrior.of(2 if states is None else states, **law, cpts=cpts)
        else:
            prior = TablePrior.for_states(int(fixed.min()), int(fixed.max()), **law, cpts=cpts)
        origin = Brought(
            nodes=len(named.nodes),
            prior=prior,
            seed=seed_or_fresh(seed),
            keyed_by_graph=True,
            digest=digest(bytes(counts or [])),
        )
        graphs = _with_states(chosen, origin, named, ids, parent_sets, fixed)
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
        parents = Networks(graphs)[0].all_parents
        counts = counts or (None if named.states is None else list(map(len, named.states)))
        arrays, counts = plain_tables(tables, named, counts, parents)
        return network_from(named, counts, parents, arrays, ids[0]).to(chosen.name)


def as_networks(adjacency: Any, with_tables: bool) -> Networks:
    """Return the networks in anything that `from_adjacency` takes, and draw no tables for them."""
    if not with_tables:
        return from_adjacency(adjacency, states=2, cpts=False, seed=0)
    brought = graphs_from(adjacency, None, with_tables=True)
    own = contents_of(brought, with_tables=True).networks
    return from_adjacency(brought, cpts=False, seed=0) if own is None else Networks(own)


def _shared_states(states: Array) -> list[int]:
    if (states != states[0]).any():
        raise ValueError("`state_names` cannot name states whose number differs between networks")
    return states[0].tolist()


def _with_states(
    backend: Backend, origin: Brought, names: Names, ids: range, parent_sets: Array, fixed: Any
) -> Batch:
    """Give graphs the `fixed` states, which are (1 or count, nodes), or else draw them."""
    graphs = Batch(
        origin, names, ids, parent_sets, backend.xp.empty(parent_sets.shape[:2], np.uint8)
    )
    if fixed is not None:
        graphs.states[:] = to_device(backend.xp, fixed)
        return graphs
    drawn = backend.draw_states(origin.prior, origin.states_key, graphs.serials(), graphs.nodes)
    return replace(graphs, states=drawn)
