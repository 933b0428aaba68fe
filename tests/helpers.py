from pathlib import Path

import networkx as nx
import numpy as np

import gpubn
from gpubn.model.batch import concatenate
from gpubn.runs.options import sample_run
from gpubn.support.arrays import to_host
from tests.brute_force import fit, graphs_in, histogram, longest_paths

# Arcs, sources and longest path: exact for the first five, from very long chains for the rest.
KNOWN_MEANS = [
    ({"nodes": 10, "kind": "dag"}, (25.110155, 1.488067, 6.774480)),
    ({"nodes": 32, "kind": "dag"}, (257.623734, 1.488079, 23.589830)),
    ({"nodes": 64, "kind": "dag"}, (1027.825340, 1.488079, 48.048532)),
    ({"nodes": 20, "kind": "dag", "max_parents": 2}, (33.298284, 1.521184, 10.245188)),
    ({"nodes": 100, "kind": "dag", "max_parents": 3}, (283.086674, 1.492396, 39.808824)),
    ({"nodes": 32, "max_degree": 4}, (58.539, 4.217, 12.351)),
    ({"nodes": 100, "max_degree": 4}, (191.413, 10.723, 25.179)),
    ({"nodes": 37, "max_parents": 4, "max_arcs": 46}, (45.9682, 9.143, 8.661)),
]

# Dense, sparse and disconnected graphs, on both sides of the change from a thread to a warp.
ANALYSIS_SPACES = [
    {"nodes": 1},
    {"nodes": 8, "kind": "dag", "max_arcs": 8},
    {"nodes": 33},
    {"nodes": 33, "kind": "dag", "max_degree": 2},
    {"nodes": 128, "max_parents": 2},
    {"nodes": 129, "max_parents": 2},
    {"nodes": 129, "kind": "dag", "max_children": 1},
]


def batch_of(networks):
    """The arrays of `Networks`, or of a `Batch`, on the host."""
    return getattr(networks, "batch", networks).to("numpy")


def joined(batches):
    return concatenate(list(map(batch_of, batches)))


def assert_same(actual, expected):
    actual, expected = batch_of(actual), batch_of(expected)
    assert list(actual.ids) == list(expected.ids)
    assert actual.names == expected.names
    assert np.array_equal(actual.parent_sets, expected.parent_sets)
    assert np.array_equal(actual.states, expected.states)
    assert (actual.tables is None) == (expected.tables is None)
    for name in ("probabilities", "offsets", "on_grid") if actual.tables else ():
        assert np.array_equal(getattr(actual.tables, name), getattr(expected.tables, name)), name


def draw(count, **options):
    options = {"seed": 2002, "method": "chain", "cpts": False} | options
    return to_host(gpubn.sample(count=count, **options).adjacency())


def histogram_p_value(space, per_graph=12, **run):
    graphs = graphs_in(**space)
    return fit(histogram(draw(max(200, per_graph * len(graphs)), **space, **run), graphs))


def worst_error(graphs, means):
    """In standard errors, over arcs, sources, longest path and the share of rising arcs."""
    arcs = graphs.sum(axis=(1, 2))
    rising = np.triu(graphs).sum(axis=(1, 2)) / arcs
    values = np.array([arcs, (~graphs.any(axis=1)).sum(axis=1), longest_paths(graphs), rising])
    errors = abs(values.mean(axis=1) - [*means, 0.5])
    return (errors / values.std(axis=1).clip(0.05) * len(graphs) ** 0.5).max()


def digraphs(networks):
    return [nx.DiGraph(matrix) for matrix in to_host(networks.adjacency())]


def from_arcs(nodes, arcs, **options):
    adjacency = np.zeros((nodes, nodes))
    adjacency[tuple(zip(*arcs, strict=True))] = 1
    return gpubn.from_adjacency(adjacency, **options)


def without_caches(monkeypatch, module):
    """Have a module's functions work afresh, and remember nothing that a test has made up."""
    for name, function in vars(module).items():
        if hasattr(function, "cache_clear"):
            monkeypatch.setattr(module, name, function.__wrapped__)


def graph_plan(**options):
    return sample_run(**options).plan.graphs


SPRINKLER = {
    "names": ["wet", "rain", "sprinkler"],
    "state_names": [["dry", "damp", "soaked"], ["TRUE", "FALSE"], ["on", "off"]],
    "tables": [
        [[[0, 0.1, 0.9], [0.1, 0.9, 0]], [[0.3, 0, 0.7], [1, 1e-12, 0]]],
        [0.2, 0.8],
        [[0.01, 0.99], [0.4, 0.6]],
    ],
}


def sprinkler(**changes):
    """A user's own network: it has names, zeros, and a child that comes before its parents."""
    return from_arcs(3, [(1, 0), (2, 0), (1, 2)], **SPRINKLER | changes)[0]


def contents(folder):
    """The bytes of each file that a user sees there, by name."""
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}
