"""A network as another library's object. Each library is imported only when it is asked for."""

from typing import Any

import numpy as np

from gpubn.formats.written_names import spelled_states
from gpubn.model.network import Network
from gpubn.support.reports import optional_library


def to_networkx(network: Network) -> Any:
    graph = optional_library("networkx", "to_networkx()").DiGraph(name=network.name)
    names = network.names
    for node, states in enumerate(spelled_states(network, tuple)):
        graph.add_node(names[node], states=states)
        if network.probabilities is not None:
            # A table's axes follow its parents' numbers, which outlast reordering and renaming.
            graph.nodes[names[node]].update(cpt=network.cpt(node).copy(), number=node)
    graph.add_edges_from((names[parent], names[child]) for parent, child in network.arcs())
    return graph


def to_pgmpy(network: Network) -> Any:
    network.batch.require_tables()
    model = optional_library("pgmpy.models", "to_pgmpy()").DiscreteBayesianNetwork()
    factors = optional_library("pgmpy.factors.discrete", "to_pgmpy()")
    names, states, labels = network.names, network.states.tolist(), network.state_names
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
            state_names={names[at]: list(labels[at]) for at in (node, *parents)},
        )
        model.add_cpds(table)
    return model


def to_pyagrum(network: Network) -> Any:
    network.batch.require_tables()
    pyagrum = optional_library("pyagrum", "to_pyagrum()")
    model = pyagrum.BayesNet(network.name)
    for name, labels in zip(network.names, network.state_names, strict=True):
        model.add(pyagrum.LabelizedVariable(name, "", labels))
    for node, parents in enumerate(network.all_parents):
        # In pyAgrum's tables the parent added first varies fastest; in ours, the last does.
        for parent in reversed(parents):
            model.addArc(parent, node)
        model.cpt(node).fillWith(network.cpt(node).ravel().tolist())
    return model
