import numpy as np
import pytest
from hypothesis import given

import gpubn
from tests.formats.examples import WET, assert_same, awkward_names, garden, networks

networkx = pytest.importorskip("networkx")


@pytest.mark.parametrize("library", ["networkx", "pgmpy", "pyagrum"])
@given(networks(awkward_names, awkward_names))
def test_a_round_trip_changes_nothing(library, network):
    pytest.importorskip(library)
    found = getattr(gpubn, f"from_{library}")(getattr(network, f"to_{library}")())
    assert_same(found, network)
    assert found.name == network.name


def pgmpy_garden(hose_states):
    """Its table lists the parents, and the hose's states, in another order than the model."""
    model = garden().to_pgmpy()
    table = np.array(WET)[:, [2, 0, 1]].transpose(2, 1, 0).reshape(2, -1)
    labels = {"wet": ["no", "yes"], "rain": ["dry", "pouring"], "hose": hose_states}
    cpd = type(model.cpds[0])("wet", 2, table, ["hose", "rain"], [3, 2], labels)
    model.cpds[0] = cpd
    return model


def test_pgmpy_tables_are_matched_by_state_names():
    pytest.importorskip("pgmpy")
    assert_same(gpubn.from_pgmpy(pgmpy_garden(["high", "off", "low"])), garden())
    with pytest.raises(ValueError, match="'wet' gives its parent 'hose' the states"):
        gpubn.from_pgmpy(pgmpy_garden(["high", "off", "medium"]))


def test_unsupported_pgmpy_models():
    models = pytest.importorskip("pgmpy.models")
    for kind in (models.DiscreteMarkovNetwork, models.LinearGaussianBayesianNetwork):
        with pytest.raises(ValueError, match=f"not a {kind.__name__}"):
            gpubn.from_pgmpy(kind([("a", "b")]))
    with pytest.raises(ValueError, match="'a' has no TabularCPD"):
        gpubn.from_pgmpy(models.DiscreteBayesianNetwork([("a", "b")]))
    model = garden().to_pgmpy()
    model.add_edge("rain", "hose")
    with pytest.raises(ValueError, match="'hose' is not given the node's own parents"):
        gpubn.from_pgmpy(model)


def test_pyagrum_with_a_gap_in_its_ids_and_parents_in_any_order():
    pyagrum = pytest.importorskip("pyagrum")
    model = pyagrum.fastBN("gone;a[2];b[3];c[4];b->d[5];c->d;a->d")
    model.erase("gone")
    network = gpubn.from_pyagrum(model)
    assert network.names == list("abcd")
    for states, probability in np.ndenumerate(network.cpt("d")):
        assert probability == np.float32(model.cpt("d")[dict(zip("abcd", states, strict=True))])
    with pytest.raises(ValueError, match="takes a BayesNet"):
        gpubn.from_pyagrum(pyagrum.InfluenceDiagram())


def test_networkx_tables_follow_reordered_and_renamed_nodes():
    network = gpubn.sample(nodes=4, arcs=6, seed=1)[0]
    graph, order = network.to_networkx(), [2, 0, 3, 1]
    moved = networkx.DiGraph()
    moved.add_nodes_from((f"node{node}", graph.nodes[f"node{node}"]) for node in order)
    moved.add_edges_from(graph.edges)
    found = gpubn.from_networkx(networkx.relabel_nodes(moved, str.upper))
    data = network.simulate(50, seed=1)
    assert found.names == ["NODE2", "NODE0", "NODE3", "NODE1"]
    assert np.allclose(found.log_prob(data[:, order]), network.log_prob(data))


def test_networkx_keywords_go_by_label_and_outrank_attributes():
    numbered = gpubn.from_networkx(networkx.DiGraph([(1, 0)]), node_states={0: 3, 1: 5}, seed=1)
    assert (numbered.names, numbered.cpt("0").shape) == (["1", "0"], (5, 3))
    graph = garden().to_networkx()
    redrawn = gpubn.from_networkx(graph, alpha=1, seed=1)
    assert redrawn.state_names == garden().state_names
    assert redrawn.probabilities.min() > 0
    assert gpubn.from_networkx(graph, cpts=False).probabilities is None
    assert gpubn.from_networkx(graph, states=4).states.tolist() == [4, 4, 4]


def test_unsupported_networkx_graphs():
    partial = garden().to_networkx()
    del partial.nodes["rain"]["cpt"]
    for graph, message in [
        (networkx.Graph([(0, 1)]), "takes a DiGraph"),
        (networkx.DiGraph(), "1 to 4,096 nodes"),
        (networkx.DiGraph([("a", "b"), ("b", "a")]), "cycle: '[ab]'"),
        (networkx.DiGraph([(1, "1")]), "two nodes are named '1'"),
        (partial, "'rain' lacks the attribute 'cpt'"),
    ]:
        with pytest.raises(ValueError, match=message):
            gpubn.from_networkx(graph)
