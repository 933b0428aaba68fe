"""A network as another library's object. Each library is imported only when it is asked for."""

from typing import Any

import numpy as np

from gpubn.model.names import default_node_names as node_names
from gpubn.model.names import default_state_names as state_names
from gpubn.model.network import Network
from gpubn.support.reports import optional_library


def to_networkx(network: Network) -> Any:
    graph = optional_library("networkx", "to_networkx()").DiGraph(name=network.name)
    names = node_names(network.nodes)
    for node, name in enumerate(names):
        graph.add_node(name, states=state_names(int(network.states[node])))
        if network.probabilities is not None:
            graph.nodes[name]["cpt"] = network.cpt(node).copy()
    graph.add_edges_from((names[parent], names[child]) for parent, child in network.arcs())
    return graph


def to_pgmpy(network: Network) -> Any:
    network.batch.require_tables()
    model = optional_library("pgmpy.models", "to_pgmpy()").DiscreteBayesianNetwork()
    factors = optional_library("pgmpy.factors.discrete", "to_pgmpy()")
    names, states = node_names(network.nodes), network.states.tolist()
    model.name = network.name
    model.add_nodes_from(names)
    model.add_edges_from([(names[parent], names[child]) for parent, child in network.arcs()])
    for node, parents in enumerate(network.all_parents):
        table = factors.TabularCPD(
            names[node],
            states[node],
            network.cpt(node).reshape(-1, states[node]).T.astype(np.float64),
            evidence=[names[parent] for parent in parents],
            evidence_card=[states[parent] for parent in parents],
            state_names={names[at]: list(state_names(states[at])) for at in (node, *parents)},
        )
        model.add_cpds(table)
    return model


def to_pyagrum(network: Network) -> Any:
    network.batch.require_tables()
    pyagrum = optional_library("pyagrum", "to_pyagrum()")
    model = pyagrum.BayesNet(network.name)
    for name, states in zip(node_names(network.nodes), network.states.tolist(), strict=True):
        model.add(pyagrum.LabelizedVariable(name, "", list(state_names(states))))
    for node, parents in enumerate(network.all_parents):
        # In pyAgrum's tables the parent added first varies fastest; in ours, the last does.
        for parent in reversed(parents):
            model.addArc(parent, node)
        model.cpt(node).fillWith(network.cpt(node).ravel().tolist())
    return model
