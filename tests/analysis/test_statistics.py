from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpubn
from gpubn.analysis.queries import STATISTIC_NAMES, raw_statistics, statistics
from gpubn.backends.cuda import analysis as launches
from gpubn.backends.cuda.analysis import statistics_source
from gpubn.backends.numpy.analysis import arc_lists
from gpubn.backends.numpy.backend import NumpyAnalysis
from gpubn.support.arrays import to_host
from tests.analysis.graph_arrays import sets_of
from tests.brute_force import all_dags
from tests.helpers import ANALYSIS_SPACES, digraphs
from tests.nvrtc import TARGETS, compile_kernels
from tests.strategies import legal_space_options, seeds


def min_degree_width(moral):
    width = 0
    while moral:
        node = min(moral, key=lambda node: (moral.degree(node), node))
        width = max(width, moral.degree(node))
        moral.add_edges_from(combinations(moral[node], 2))
        moral.remove_node(node)
    return width


def by_networkx(graph):
    moral = nx.moral_graph(graph)
    ancestry = [nx.ancestors(graph, node) | {node} for node in graph]
    return {
        "arcs": graph.number_of_edges(),
        "sources": sum(degree == 0 for _, degree in graph.in_degree),
        "sinks": sum(degree == 0 for _, degree in graph.out_degree),
        "longest_path": nx.dag_longest_path_length(graph),
        "mean_degree": np.mean([degree for _, degree in graph.degree]),
        "max_degree": max(degree for _, degree in graph.degree),
        "max_parents": max(degree for _, degree in graph.in_degree),
        "max_children": max(degree for _, degree in graph.out_degree),
        "components": nx.number_weakly_connected_components(graph),
        "v_structures": len(list(nx.dag.v_structures(graph))),
        "independent_pairs": sum(not one & two for one, two in combinations(ancestry, 2)),
        "mean_markov_blanket": np.mean([degree for _, degree in moral.degree]),
        "induced_width": min_degree_width(moral),
    }


def assert_like_networkx(networks):
    found = {name: to_host(values) for name, values in networks.statistics().items()}
    for at, graph in enumerate(digraphs(networks)):
        assert {name: values[at] for name, values in found.items()} == pytest.approx(
            by_networkx(graph)
        )


@given(legal_space_options(st.integers(1, 24)), seeds)
def test_any_space_against_networkx(space, seed):
    assert_like_networkx(
        gpubn.sample(**space, steps=30, count=3, seed=seed, cpts=False, backend="numpy")
    )


@pytest.mark.parametrize("space", ANALYSIS_SPACES, ids=str)
def test_both_backends_against_networkx(cuda, space):
    on_cpu = gpubn.sample(**space, count=4, seed=1, cpts=False, backend="numpy")
    on_gpu = gpubn.from_adjacency(on_cpu.adjacency(), cpts=False, backend="cuda")
    assert_like_networkx(on_cpu)
    expected = raw_statistics(on_cpu.batch.parent_sets, with_width=True)
    for name, values in raw_statistics(on_gpu.batch.parent_sets, with_width=True).items():
        assert np.array_equal(values.get(), expected[name]), name


def dags_of_every_density(nodes):
    """Teams that share a warp get very unequal work, and the last warp is not full."""
    rng = np.random.default_rng(nodes)
    chances = [0, 0.5 / nodes, 2 / nodes, 6 / nodes] + [0.5, 1, 1 / nodes] * (nodes <= 100)
    dags = []
    for chance in chances:
        labels = rng.permutation(nodes)
        dags.append(np.triu(rng.random((nodes, nodes)) < chance, 1)[labels][:, labels])
    return np.array(dags)


def measured(dags, backend):
    found = raw_statistics(sets_of(dags, backend), with_width=True)
    return {name: to_host(values).tolist() for name, values in found.items()}


@pytest.mark.parametrize("nodes", [11, 16, 31, 64, 100, 321])
def test_every_size_of_team_agrees_with_numpy(cuda, nodes):
    dags = dags_of_every_density(nodes)
    assert measured(dags, "cuda") == measured(dags, "numpy")


def test_large_graphs_are_measured_in_short_launches(cuda, monkeypatch):
    monkeypatch.setattr(launches, "_SETS_IN_TURN", 50 * 330)
    monkeypatch.setattr(launches, "_WORDS_IN_ALL", 2**20)
    dense = np.tril(np.ones((1, 330, 330), bool), -1) & (np.arange(330) % 7 == 0)
    dags = np.concatenate([dags_of_every_density(330)[1:], dense])
    assert measured(dags, "cuda") == measured(dags, "numpy")
    if hasattr(cuda, "launches"):
        assert cuda.launches.count("measure_in_order") == 20
        assert cuda.launches.count("measure_families") == 5


@pytest.mark.parametrize("nodes", [1, 2, 7, 64, 65])
def test_label_contrasts_arc_by_arc(nodes):
    dags, paired = dags_of_every_density(nodes), np.minimum(np.arange(nodes) ^ 1, nodes - 1)
    found = measured(dags, "numpy")
    for at, dag in enumerate(dags):
        tails, heads = dag.nonzero()
        consecutive = [sum(abs(to[tails] - to[heads]) == 1) for to in (np.arange(nodes), paired)]
        assert found["rising_arcs"][at] == np.sign(heads - tails).sum()
        assert found["high_labels"][at] == (heads + tails - (nodes - 1)).sum()
        assert found["next_labels"][at] == consecutive[0] - consecutive[1]


@pytest.mark.parametrize("nodes", [20, 64])
def test_long_lists_give_the_same(monkeypatch, nodes):
    dags = dags_of_every_density(nodes)
    expected = measured(dags, "numpy")
    monkeypatch.setattr(arc_lists, "_LONG", 0)
    assert measured(dags, "numpy") == expected


@TARGETS
@pytest.mark.parametrize("nodes", [10, 100, 320, 4096])
def test_both_layouts_compile(nodes, target):
    for usage in compile_kernels(statistics_source(nodes), target).values():
        assert usage.stack_bytes <= 128, "the graph has left the registers"


def test_an_empty_batch(backend):
    assert gpubn.sample(backend=backend)[:0].statistics()["arcs"].shape == (0,)


def test_names_choose_statistics_and_their_order(backend):
    dags = gpubn.sample(nodes=8, count=20, seed=1, cpts=False, backend="numpy").adjacency()
    parent_sets = sets_of(dags, backend)
    everything = statistics(parent_sets, STATISTIC_NAMES)
    assert tuple(statistics(parent_sets)) == STATISTIC_NAMES[:13]
    for names in [*([name] for name in STATISTIC_NAMES), ["class_size", "sinks", "arcs"], []]:
        found = statistics(parent_sets, names)
        assert list(found) == names
        for name, values in found.items():
            assert np.array_equal(to_host(values), to_host(everything[name]))
    for name, values in statistics(parent_sets[:0], STATISTIC_NAMES).items():
        assert (values.shape, values.dtype) == ((0,), everything[name].dtype)
    assert list(statistics(parent_sets, "arcs")) == ["arcs"]
    with pytest.raises(ValueError, match=r"no statistic 'edges': choose from arcs, .* class_size"):
        statistics(parent_sets, ["arcs", "edges"])


def test_only_what_is_asked_for_is_measured(monkeypatch):
    parent_sets, measure, widths = sets_of(all_dags(3), "numpy"), NumpyAnalysis.statistics, []

    def spy(_, some, with_width):
        widths.append(with_width)
        return measure(some, with_width)

    monkeypatch.setattr(NumpyAnalysis, "statistics", spy)
    statistics(parent_sets, ["arcs", "mean_degree", "undirected_edges", "class_size"])
    assert widths == []
    statistics(parent_sets, ["sinks", "components"]), statistics(parent_sets, ["induced_width"])
    assert widths == [False, True]
