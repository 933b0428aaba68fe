"""`method="paper"` against the two algorithms, written out from their text."""

from itertools import permutations

import networkx as nx
import numpy as np
import pytest

import gpubn
from tests.brute_force import P_PASS, codes, fit, graphs_in, histogram


def algorithm_1(graph, i, j):
    graph[i, j] ^= True
    return [graph]


def algorithm_2(graph, i, j):
    if graph[i, j]:
        return [graph]
    k = nx.shortest_path(nx.Graph(graph), i, j)[-2]
    graph[k, j] = graph[j, k] = False
    inverted = graph.copy()
    graph[i, j] = inverted[j, i] = True
    return [graph, inverted]


def law_after(steps, nodes, **space):
    graphs = graphs_in(nodes, **space)
    number = {code: at for at, code in enumerate(codes(graphs))}
    algorithm = algorithm_2 if space.get("kind") == "polytree" else algorithm_1
    matrix = np.zeros((len(graphs), len(graphs)))
    for at, graph in enumerate(graphs):
        for i, j in permutations(range(nodes), 2):
            outcomes = codes(np.array(algorithm(graph.copy(), i, j)))
            for code in outcomes:
                matrix[at, number.get(code, at)] += 1 / (nodes * (nodes - 1) * len(outcomes))
    [path] = codes(np.eye(nodes, k=1, dtype=bool)[None])
    return graphs, np.linalg.matrix_power(matrix, steps)[number[path]]


def test_4_nodes_are_0_0615_from_uniform_after_the_default_96_steps(backend):
    graphs, law = law_after(96, 4)
    assert abs(law - 1 / 446).sum() / 2 == pytest.approx(0.0615, abs=5e-5)
    networks = gpubn.sample(
        nodes=4, method="paper", count=100_000, seed=1, cpts=False, backend=backend
    )
    counts = histogram(networks.adjacency(), graphs)
    assert networks.settings["steps"] == 96
    assert fit(counts, law) > P_PASS
    assert fit(counts) < P_PASS**2


@pytest.mark.parametrize(
    "space",
    [
        {"kind": "dag"},
        {"kind": "dag", "max_parents": 2, "min_arcs": 2, "max_arcs": 4},
        {"max_degree": 2},
        {"kind": "polytree"},
        {"kind": "polytree", "max_degree": 2},
    ],
    ids=str,
)
def test_early_laws(space, backend):
    graphs, law = law_after(5, 4, **space)
    chains = gpubn.Chains(nodes=4, **space, method="paper", chains=30_000, seed=1, backend=backend)
    chains.step(5)
    assert fit(histogram(chains.adjacency(), graphs), law) > P_PASS
    chains.step()
    assert fit(histogram(chains.adjacency(), graphs), law) < P_PASS  # the control: a step late


@pytest.mark.parametrize(
    ("space", "reached"),
    [
        ({"nodes": 5, "max_arcs": 4}, 1),
        ({"nodes": 5, "max_degree": 2}, 110),
        ({"nodes": 2}, 1),
        ({"nodes": 1}, 1),
    ],
    ids=str,
)
def test_algorithm_1_is_trapped_by_tight_limits(space, reached):
    networks = gpubn.sample(**space, method="paper", steps=600, count=3000, seed=1)
    assert len(np.unique(codes(networks.adjacency()))) == reached


def test_the_start_is_remembered_on_32_nodes():
    options = {"nodes": 32, "method": "paper", "count": 24, "seed": 1, "cpts": False}
    graphs = gpubn.sample(**options).to_numpy().adjacency()
    assert np.triu(graphs).sum() / graphs.sum() == pytest.approx(0.72, abs=0.05)
