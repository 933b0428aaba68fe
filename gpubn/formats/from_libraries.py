"""A network from another library's object. `converters` goes the other way."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.formats.declarations import Declarations, Outline
from gpubn.model.network import Network
from gpubn.model.user_graphs import from_adjacency
from gpubn.model.user_networks import check_node_count
from gpubn.support.reports import optional_library
from gpubn.support.values import Number, flag
from gpubn.tables.prior import States, table_law


def from_pgmpy(model: Any) -> Network:
    """The network in a pgmpy `DiscreteBayesianNetwork`, with a `TabularCPD` for every node.

    Nodes keep the model's order, and the names of nodes and states become text.

    >>> import gpubn
    >>> model = gpubn.sample(nodes=3, seed=1)[0].to_pgmpy()
    >>> from_pgmpy(model).names
    ['node0', 'node1', 'node2']
    """
    kind = optional_library("pgmpy.models", "from_pgmpy()").DiscreteBayesianNetwork
    _check_kind(model, kind, "from_pgmpy")
    tabular = optional_library("pgmpy.factors.discrete", "from_pgmpy()").TabularCPD
    cpds = {cpd.variable: cpd for cpd in model.cpds}
    declared: Declarations[Any] = Declarations()
    for node in model.nodes:
        name, cpd = str(node), cpds.get(node)
        if not isinstance(cpd, tabular):
            raise ValueError(
                f"node {name!r} has no TabularCPD; for the graph alone, use gpubn.from_networkx"
            )
        if set(cpd.variables[1:]) != set(model.predecessors(node)):
            raise ValueError(f"the table of node {name!r} is not given the node's own parents")
        declared.add_node(name, list(map(str, cpd.state_names[node])))
        declared.add_table(name, list(map(str, cpd.variables[1:])), cpd)
    outline = declared.outline(str(model.name or ""))
    return outline.network(_pgmpy_tables(outline))


def _pgmpy_tables(outline: Outline[Any]) -> Iterator[NDArray[Any]]:
    """pgmpy puts the node's axis first, and each table has its own order for a parent's states."""
    for node, cpd in enumerate(outline.tables):
        table = np.moveaxis(np.asarray(cpd.values), 0, -1)
        for axis, parent in enumerate(outline.parents[node]):
            listed = list(map(str, cpd.state_names[cpd.variables[1 + axis]]))
            own = outline.names.of_states(parent, outline.states[parent])
            if sorted(listed) != sorted(own):
                raise ValueError(
                    f"{outline.table_name(node)} gives its parent {outline.names.nodes[parent]!r} "
                    f"the states {listed}, and that node has {list(own)}"
                )
            if tuple(listed) != own:
                table = table.take(list(map(listed.index, own)), axis)
        yield table


def from_pyagrum(bn: Any) -> Network:
    """The network in a `pyagrum.BayesNet`. Nodes are in the order of their ids.

    >>> import pyagrum
    >>> net = from_pyagrum(pyagrum.fastBN("rain{no|yes}->wet[3]"))
    >>> net.state_names, net.cpt("wet").shape
    ([['no', 'yes'], ['0', '1', '2']], (2, 3))
    """
    _check_kind(bn, optional_library("pyagrum", "from_pyagrum()").BayesNet, "from_pyagrum")
    declared: Declarations[Any] = Declarations()
    for node in sorted(bn.nodes()):
        variable, table = bn.variable(node), bn.cpt(node)
        declared.add_node(variable.name(), variable.labels())
        # pyAgrum lists a table's variables from the fastest, the node, to the slowest.
        declared.add_table(variable.name(), table.names[:0:-1], table)
    outline = declared.outline(bn.propertyWithDefault("name", ""))
    return outline.network(np.asarray(table.toarray()) for table in outline.tables)


def from_networkx(
    digraph: Any,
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
) -> Network:
    """A network on a `networkx.DiGraph`. Nodes keep the graph's order, and its labels as names.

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
    places = {label: place for place, label in enumerate(digraph)}
    adjacency = np.zeros((len(places), len(places)), bool)
    for parent, child in digraph.edges():
        adjacency[places[parent], places[child]] = True

    other_states = states is not None or node_states is not None
    law = table_law(locals())
    other_tables = tables is not None or bool(law)
    if not other_states and state_names is None and (own := _attribute(digraph, "states")):
        if all(isinstance(count, int | np.integer) for count in own):
            node_states = own
        else:
            state_names = own
    if not other_states and not other_tables and flag("cpts", cpts):
        tables = _networkx_tables(digraph, places)

    batch = from_adjacency(
        adjacency,
        names=list(places) if names is None else names,
        node_states=_by_place(node_states, places),
        state_names=_by_place(state_names, places),
        tables=_by_place(tables, places),
        states=states,
        **law,
        cpts=cpts,
        seed=seed,
        first=first,
        backend=backend,
    )[0].batch
    titled = replace(batch.names, title=str(digraph.name or "") or None)
    return Network(replace(batch, names=titled))


def _attribute(digraph: Any, key: str) -> list[Any] | None:
    """Every node's, or None if no node has it."""
    lacking = [label for label, attributes in digraph.nodes.items() if key not in attributes]
    if len(lacking) == len(digraph):
        return None
    if lacking:
        raise ValueError(f"node {str(lacking[0])!r} lacks the attribute {key!r}, which others have")
    return [attributes[key] for attributes in digraph.nodes.values()]


def _networkx_tables(digraph: Any, places: dict[Any, int]) -> list[Any] | None:
    """The `cpt` attributes, with each one's parents put in the graph's present order."""
    tables = _attribute(digraph, "cpt")
    if tables is None:
        return None
    for node, label in enumerate(digraph):
        now = sorted(digraph.predecessors(label), key=places.__getitem__)
        numbers = [digraph.nodes[parent].get("number") for parent in now]
        if None in numbers or len(now) < 2:
            continue
        if np.ndim(tables[node]) != len(now) + 1:
            raise ValueError(
                f"the cpt of node {str(label)!r} needs an axis for each of its {len(now)} parents, "
                "and one for itself"
            )
        axes = np.argsort(numbers, kind="stable").argsort()
        tables[node] = np.transpose(tables[node], (*axes, len(now)))
    return tables


def _by_place(items: Any, places: dict[Any, int]) -> Any:
    """A graph's label 2 need not be its third node, which is what 2 means to `from_adjacency`."""
    if not isinstance(items, Mapping):
        return items
    return {places.get(label, label): item for label, item in items.items()}


def _check_kind(model: object, kind: type, function: str) -> None:
    if not isinstance(model, kind):
        raise ValueError(f"{function} takes a {kind.__name__}, not a {type(model).__name__}")
