"""The graphs and networks of NetworkX, pgmpy and pyAgrum, as plain lists.

They are known by what they can do, so that no library has to be imported.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubn.inputs.names import Names
from gpubn.inputs.node_items import fixed_states, plain_tables


class Description(NamedTuple):
    """This is a network in its library's order of nodes, which has yet to be checked."""

    names: Names
    states: list[int]
    parents: list[list[int]]
    tables: Iterable[NDArray[Any]] | None
    """Each has an axis for each of `parents`, in that order, and then one for the node."""


class Graph(NamedTuple):
    nodes: list[Any]
    arcs: list[tuple[Any, Any]]
    """An undirected edge is an arc each way."""
    labels: list[Any] | None
    """This is None if the nodes have only ids, whose order is then that of a plain matrix."""


def graph_in(model: Any) -> Graph | None:
    """Return the graph of any of these libraries' objects, or None for anything else."""
    if _has(model, "nodes", "edges", "is_directed"):
        labels, arcs = networkx_arcs(model)
        return Graph(labels, arcs, labels)
    if _has(model, "nodes", "size", "toDot") and (_has(model, "arcs") or _has(model, "edges")):
        nodes = sorted(model.nodes())
        arcs, edges = (list(getattr(model, links, tuple)()) for links in ("arcs", "edges"))
        arcs += edges + [edge[::-1] for edge in edges]
        return Graph(nodes, arcs, _pyagrum_names(model, nodes))
    return None


def describe(model: Any, with_tables: bool) -> Description | None:
    """Describe the network in any of these libraries' objects, if it has one."""
    if _has(model, "cpt", "variable", "arcs"):
        return describe_pyagrum(model, with_tables)
    if any(_has(cpd, "state_names") for cpd in getattr(model, "cpds", ())):
        return describe_pgmpy(model, with_tables)
    return describe_networkx(model, with_tables) if _has(model, "is_directed") else None


def _has(model: Any, *attributes: str) -> bool:
    return all(hasattr(model, attribute) for attribute in attributes)


def matrix_of(labels: Sequence[Any], arcs: Iterable[tuple[Any, Any]]) -> NDArray[np.bool_]:
    positions = {label: position for position, label in enumerate(labels)}
    matrix = np.zeros((len(labels), len(labels)), bool)
    for tail, head in arcs:
        matrix[positions[tail], positions[head]] = True
    return matrix


def describe_pgmpy(model: Any, with_tables: bool = True) -> Description:
    cpds = {cpd.variable: cpd for cpd in model.cpds}
    positions = {node: position for position, node in enumerate(model.nodes)}
    for node in positions:
        if not hasattr(cpds.get(node), "state_names"):
            raise ValueError(
                f"node {str(node)!r} has no TabularCPD; for the graph alone, use "
                "gpubn.from_networkx"
            )
        if set(cpds[node].variables[1:]) != set(model.predecessors(node)):
            raise ValueError(f"the table of node {str(node)!r} is not given the node's own parents")
    states = {node: list(map(str, cpds[node].state_names[node])) for node in positions}
    return Description(
        Names.of(positions, states.values(), str(model.name or "")),
        list(map(len, states.values())),
        [[positions[parent] for parent in cpds[node].variables[1:]] for node in positions],
        (_pgmpy_table(cpds[node], states) for node in positions) if with_tables else None,
    )


def _pgmpy_table(cpd: Any, states: dict[Any, list[str]]) -> NDArray[Any]:
    """pgmpy puts the node's axis first, and each table has its own order for a parent's states."""
    table = np.moveaxis(np.asarray(cpd.values), 0, -1)
    for axis, parent in enumerate(cpd.variables[1:]):
        listed, own = list(map(str, cpd.state_names[parent])), states[parent]
        if sorted(listed) != sorted(own):
            raise ValueError(
                f"the table of node {str(cpd.variable)!r} gives its parent {str(parent)!r} "
                f"the states {listed}, and that node has {own}"
            )
        if listed != own:
            table = table.take(list(map(listed.index, own)), axis)
    return table


def _pyagrum_names(graph: Any, nodes: list[int]) -> list[str] | None:
    if _has(graph, "variable"):
        return [graph.variable(node).name() for node in nodes]
    unnamed = [node for node in nodes if _has(graph, "hasName") and not graph.hasName(node)]
    if unnamed == nodes or not _has(graph, "nameFromId"):
        return None
    if unnamed:
        raise ValueError(
            f"node {unnamed[0]} of the graph has no name, and others do: name all of them, or none"
        )
    return list(map(graph.nameFromId, nodes))


def describe_pyagrum(bn: Any, with_tables: bool = True) -> Description:
    nodes = sorted(bn.nodes())
    states = {bn.variable(node).name(): bn.variable(node).labels() for node in nodes}
    positions = {name: position for position, name in enumerate(states)}
    return Description(
        Names.of(states, states.values(), bn.propertyWithDefault("name", "")),
        list(map(len, states.values())),
        # pyAgrum lists a table's variables from the fastest, the node, to the slowest.
        [[positions[parent] for parent in bn.cpt(node).names[:0:-1]] for node in nodes],
        (np.asarray(bn.cpt(node).toarray()) for node in nodes) if with_tables else None,
    )


def networkx_arcs(graph: Any) -> tuple[list[Any], list[tuple[Any, Any]]]:
    arcs = list(graph.edges())
    return list(graph.nodes), arcs if graph.is_directed() else arcs + [arc[::-1] for arc in arcs]


def describe_networkx(digraph: Any, with_tables: bool = True) -> Description | None:
    """Read the nodes' attributes `states` and `cpt`, as `Network.to_networkx` writes them."""
    own = _attribute(digraph, "states")
    cpts = _attribute(digraph, "cpt") if with_tables or own is None else None
    if (own is None and cpts is None) or not digraph.is_directed():
        return None
    positions = {label: position for position, label in enumerate(digraph)}
    parents = [_networkx_parents(digraph, label, positions) for label in digraph]
    title = str(digraph.name or "")
    names, counts = Names.of(positions, None, title), own
    if own is not None and not all(isinstance(count, int | np.integer) for count in own):
        names, counts = Names.of(positions, own, title), list(map(len, own))
    tables = None
    if cpts is not None:
        tables, counts = plain_tables(cpts, names, counts, parents)
    _, counts = fixed_states(names, counts, None)
    assert counts is not None
    return Description(names, counts, parents, tables if with_tables else None)


def _attribute(digraph: Any, name: str) -> list[Any] | None:
    """Return every node's value for an attribute, or None if no node has one."""
    lacking = [label for label, attributes in digraph.nodes.items() if name not in attributes]
    if len(lacking) == len(digraph):
        return None
    if lacking:
        raise ValueError(
            f"node {str(lacking[0])!r} lacks the attribute {name!r}, which others have"
        )
    return [attributes[name] for attributes in digraph.nodes.values()]


def _networkx_parents(digraph: Any, label: Any, positions: dict[Any, int]) -> list[int]:
    """A table's axes follow its parents' attribute `number`, or else the graph's order."""
    parents = sorted(digraph.predecessors(label), key=positions.__getitem__)
    if all("number" in digraph.nodes[parent] for parent in parents):
        parents.sort(key=lambda parent: digraph.nodes[parent]["number"])
    return [positions[parent] for parent in parents]
