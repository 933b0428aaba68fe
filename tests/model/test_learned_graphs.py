"""The forms that `compare` and `mag` take. tests/analysis checks their answers."""

import networkx as nx
import numpy as np
import pytest

import gpubn
from gpubn.support.arrays import to_host
from tests.helpers import from_arcs

NAMES = list("abcd")


@pytest.mark.parametrize(
    "learned",
    [
        lambda: np.eye(4, k=1),
        lambda: [np.eye(4, k=1)],
        lambda: nx.DiGraph([("c", "d"), ("b", "c"), ("a", "b")]),
        lambda: nx.path_graph("dcba"),
        lambda: nx.to_pandas_adjacency(nx.path_graph("dcba")).iloc[[1, 0, 3, 2]],
        lambda: from_arcs(4, [(1, 0), (0, 2), (2, 3)], names=list("bacd")),
        lambda: [from_arcs(4, [(0, 1), (1, 2), (2, 3)])[0]],
        lambda: iter(from_arcs(4, [(1, 0), (0, 2), (2, 3)], names=list("bacd"))),
        lambda: from_arcs(4, [(1, 0), (0, 2), (2, 3)], names=list("bacd")).save(
            "a", overwrite=True
        ),
    ],
    ids=range(9),
)
def test_a_learned_path_in_any_form(learned, backend, cli):
    truth = from_arcs(4, [(0, 1), (1, 2), (1, 3)], names=NAMES, backend=backend)
    scores = {name: to_host(values).item() for name, values in truth.compare(learned()).items()}
    assert (scores["shd"], scores["precision"]) == (2, pytest.approx(2 / 3))
    assert truth[0].compare(learned()) == scores


@pytest.mark.parametrize(
    ("learned", "message"),
    [
        (np.zeros((2, 4, 4)), "3 networks, and 2 learned"),
        (np.zeros((3, 3)), "has 3 nodes, and the true graph has 4"),
        (nx.DiGraph([("node0", "node1"), ("node1", "node3")]), "no arcs, and node 2 has none"),
        (nx.path_graph(4).edges, r"the column \(0, 1\) must be a list"),
        ([None] * 3, "cannot be given as NoneType"),
        (-np.eye(4, k=1), "not 0 or 1"),
        (nx.path_graph("abcd"), "'a' names none"),
    ],
    ids=range(7),
)
def test_graphs_that_do_not_fit(learned, message):
    with pytest.raises(ValueError, match=message):
        gpubn.sample(nodes=4, count=3).compare(learned)


def test_a_list_may_mix_the_forms():
    nets = gpubn.sample(nodes=5, count=4, seed=1).to_numpy()
    learned = [nx.DiGraph(nets[0].adjacency()), nets[1:3], nets[3].cpdag()]
    assert nets.compare(learned)["shd"].tolist() == [0] * 4


def test_a_model_of_pyagrums_is_a_graph_too():
    pytest.importorskip("pyagrum")
    nets = gpubn.sample(nodes=5, count=2, seed=1, backend="numpy")
    assert nets.compare([net.to_pyagrum() for net in nets])["shd"].tolist() == [0, 0]


def test_hidden_nodes_by_name_or_by_a_mask_for_each_network(backend):
    nets = gpubn.sample(nodes=5, count=3, seed=1, backend=backend)
    expected = [network.mag(f"node{at}") for at, network in enumerate(nets)]
    assert np.array_equal(to_host(nets.mag(np.eye(3, 5, dtype=bool))), expected)
    assert np.array_equal(to_host(nets.mag([])), to_host(nets.adjacency()))
    with pytest.raises(ValueError, match="True and False"):
        nets.mag(np.array([0, 0, 1, 0, 1]))
    with pytest.raises(ValueError, match="same number"):
        nets.mag(np.tri(3, 5, dtype=bool))


def test_an_empty_batch_is_compared_with_no_graphs(backend):
    nets = gpubn.sample(nodes=4, count=2, seed=1, backend=backend)
    for learned in ([], nets[:0], nets[:0].adjacency()):
        assert nets[:0].compare(learned, against="dag")["f1"].shape == (0,)
        with pytest.raises(ValueError, match="shape"):
            nets.compare(learned)
