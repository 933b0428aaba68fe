"""A network from another library's object. `converters` goes the other way."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from gpubn.inputs import libraries
from gpubn.inputs.node_items import node_names
from gpubn.model.keywords import LawOptions, spelled_out
from gpubn.model.network import Network
from gpubn.model.user_graphs import from_adjacency
from gpubn.model.user_networks import check_node_count, network_from
from gpubn.support.reports import optional_library
from gpubn.support.values import flag


def from_pgmpy(model: Any) -> Network:
    """Take the network in a pgmpy `DiscreteBayesianNetwork`, with a `TabularCPD` for every node.

    Nodes keep the model's order, and the names of nodes and states become text.

    >>> import gpubn
    >>> model = gpubn.sample(nodes=3, seed=1)[0].to_pgmpy()
    >>> from_pgmpy(model).names
    ['node0', 'node1', 'node2']
    """
    kind = optional_library("pgmpy.models", "from_pgmpy()").DiscreteBayesianNetwork
    _check_kind(model, kind, "from_pgmpy")
    return _network(libraries.describe_pgmpy(model))


def from_pyagrum(bn: Any) -> Network:
    """Take the network in a `pyagrum.BayesNet`. Nodes are in the order of their ids.

    >>> import pyagrum
    >>> net = from_pyagrum(pyagrum.fastBN("rain{no|yes}->wet[3]"))
    >>> net.state_names, net.cpt("wet").shape
    ([['no', 'yes'], ['0', '1', '2']], (2, 3))
    """
    _check_kind(bn, optional_library("pyagrum", "from_pyagrum()").BayesNet, "from_pyagrum")
    return _network(libraries.describe_pyagrum(bn))


def _network(described: libraries.Description) -> Network:
    names, states, parents, tables = described
    assert tables is not None
    return network_from(names, states, parents, tables)


@spelled_out
def from_networkx(
    digraph: Any,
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
) -> Network:
    """Make a network on a `networkx.DiGraph`. Nodes keep its order, and its labels as names.

    The keywords are those of `from_adjacency`, and a dict may have the graph's labels as its keys.
    The nodes' attributes `states` and `cpt`, as `Network.to_networkx` writes them, are kept unless
    a keyword asks for other states or tables. Whatever is left open is drawn.

    >>> import networkx
    >>> graph = networkx.DiGraph([("rain", "wet"), ("hose", "wet")])
    >>> net = from_networkx(graph, node_states={"rain": 2, "wet": 3, "hose": 4}, seed=1)
    >>> net.names, net.cpt("wet").shape
    (['rain', 'wet', 'hose'], (2, 4, 3))
    """
    _check_kind(digraph, optional_library("networkx", "from_networkx()").DiGraph, "from_networkx")
    check_node_count(len(digraph))
    labels, arcs = libraries.networkx_arcs(digraph)
    named = node_names(names)
    renamed = labels if named is None else list(named.nodes)
    if states is None and node_states is None:
        same_tables = tables is None and not law and flag("cpts", cpts)
        if own := libraries.describe_networkx(digraph, same_tables):
            if state_names is None:
                node_states, state_names = own.states, own.names.states
            if own.tables is not None:
                tables = list(map(_network(own).cpt, range(len(labels))))

    batch = from_adjacency(
        libraries.matrix_of(labels, arcs),
        names=renamed,
        node_states=_rekeyed(node_states, labels, renamed),
        state_names=_rekeyed(state_names, labels, renamed),
        tables=_rekeyed(tables, labels, renamed),
        states=states,
        **law,
        cpts=cpts,
        seed=seed,
        first=first,
        backend=backend,
    )[0].batch
    titled = replace(batch.names, title=str(digraph.name or "") or None)
    return Network(replace(batch, names=titled))


def _rekeyed(items: Any, labels: list[Any], names: list[Any]) -> Any:
    """Return a dict by the nodes' new names, where it goes by the graph's labels."""
    if not isinstance(items, Mapping):
        return items
    name_of = dict(zip(labels, map(str, names), strict=False))
    return {name_of.get(label, label): item for label, item in items.items()}


def _check_kind(model: object, kind: type, function: str) -> None:
    if not isinstance(model, kind):
        raise ValueError(f"{function} takes a {kind.__name__}, not a {type(model).__name__}")
