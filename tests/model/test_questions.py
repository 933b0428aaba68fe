"""Some nodes, joints, soft evidence and impossible rows, through the public calls."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpubn
from gpubn import MISSING
from gpubn.support.arrays import to_host
from tests.analysis import exact_answers


def weather(wet=(0.9, 0.1)):
    return gpubn.from_adjacency(
        [[0, 1], [0, 0]],
        names=["rain", "wet"],
        state_names=[["none", "some", "much"], ["dry", "damp"]],
        tables=[[0.5, 0.3, 0.2], [wet, [0.4, 0.6], [0, 1]]],
    )


@settings(max_examples=12)
@given(seed=st.integers(0, 2**32), axes=st.integers(0, 2), forcing=st.booleans())
def test_every_question_agrees_with_brute_force(backend, seed, axes, forcing):
    rng, count, rows, nodes = np.random.default_rng(seed), 2, 3, 5
    host = gpubn.sample(
        nodes=nodes, states=(2, 3), zeros=0.2, count=count, seed=seed, backend="numpy"
    )
    most, nets = host.states.max(axis=0), host.to(backend)
    asked, soft = rng.permutation(nodes)[:2].tolist(), rng.permutation(nodes)[:2].tolist()
    evidence = np.where(rng.random((count, rows, nodes)) < 0.3, rng.integers(2, size=nodes), 255)
    do = {int(rng.integers(nodes)): 1} if forcing else {}
    evidence[..., list(do)] = 1
    weights = {node: rng.integers(4, size=(count, rows, most[node])[2 - axes :]) for node in soft}
    options = {"do": do, "likelihoods": weights}

    scores = to_host(nets.log_prob(evidence, **options))
    options["impossible"] = "nan"
    marginals = to_host(nets.marginals(evidence, nodes=asked, **options))
    joints = to_host(nets.joint(asked, evidence, **options))
    best = to_host(nets.most_probable(evidence, **options))
    draws = to_host(nets.simulate(4, seed=1, given=evidence, **options))
    assert joints.shape == (count, rows, *most[asked])
    for case in np.ndindex(count, rows):
        forced = np.isin(range(nodes), list(do))
        product = exact_answers.joint(host.batch, case[0], evidence[case], forced)
        for node in soft:
            own = np.broadcast_to(weights[node], (count, rows, most[node]))[case]
            product = product * own[np.indices(product.shape, sparse=True)[node]]
        assert np.exp(scores[case]) == pytest.approx(product.sum())
        if not product.sum():
            assert np.isnan(marginals[case]).all() and np.isnan(joints[case]).all()
            assert (best[case] == MISSING).all() and (draws[case] == MISSING).all()
            continue
        expected = exact_answers.marginals_of(product, most.max())[asked]
        assert marginals[case] == pytest.approx(expected, abs=1e-6)
        pair = np.einsum(product, range(nodes), asked) / product.sum()
        padded = np.pad(pair, [(0, extra) for extra in most[asked] - pair.shape])
        assert joints[case] == pytest.approx(padded, abs=1e-6)
        assert product[tuple(best[case])] == pytest.approx(product.max())
        assert product[tuple(draws[case].T)].all()


def test_weights_mean_the_same_in_any_container():
    pd = pytest.importorskip("pandas")
    net, by_name = weather()[0], {"much": 1, "none": 0.2, "some": 0.7}
    expected = np.array([0.1, 0.21, 0.2]) / 0.51
    for weights in ([0.2, 0.7, 1], np.array([2, 7, 10, 0]), by_name, pd.Series(by_name)):
        assert net.joint("rain", likelihoods={"rain": weights}) == pytest.approx(expected)
    for rows in (
        [by_name] * 2,
        pd.DataFrame([by_name] * 2),
        pd.DataFrame([by_name] * 2).to_dict("list"),
    ):
        assert net.joint("rain", likelihoods={0: rows}) == pytest.approx(np.stack([expected] * 2))
    assert net.log_prob(likelihoods={"rain": by_name}) == pytest.approx(np.log(0.51))


def test_weights_count_in_complete_rows_and_in_draws_with_nothing_observed(backend):
    nets, soft = weather().to(backend), {"rain": [0, 2, 3]}
    scores = nets.log_prob([[1, 1], [2, 1]], do=[[MISSING, MISSING], [2, 1]], likelihoods=soft)
    assert np.exp(to_host(scores)[0]) == pytest.approx([0.3 * 0.6 * 2, 3])
    assert np.exp(to_host(nets.log_prob([1, 1], likelihoods=soft))) == pytest.approx([0.36])
    rain = to_host(nets.simulate(2000, seed=1, likelihoods=soft))[0, :, 0]
    assert np.bincount(rain) / 2000 == pytest.approx([0, 0.5, 0.5], abs=0.04)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"given": {"rain": [0.2, 0.7, 0.1]}}, "`likelihoods`"),
        ({"given": {"rain": [0.2, 0.7, 0.1], "wet": "dry"}}, "`likelihoods`"),
        ({"given": {"wet": {"dry": 0.2, "damp": 0.8}}}, "`likelihoods`"),
        ({"given": {"wet": ["dry", "soaked"]}}, "no state 'soaked'"),
        ({"likelihoods": [0.5, 0.5]}, "must be a dict"),
        ({"likelihoods": {"snow": [1, 1]}}, "no node 'snow'"),
        ({"likelihoods": {"wet": [1, 1], 1: [1, 1]}}, "'wet' twice"),
        ({"likelihoods": {"rain": [1, 1]}}, "3 states, and 2 weights"),
        ({"likelihoods": {"wet": [1, 1, 1]}}, "2 states, and 3 weights"),
        ({"likelihoods": {"wet": 0.5}}, "not one number"),
        ({"likelihoods": {"wet": "dry"}}, "array of numbers"),
        ({"likelihoods": {"wet": [1, -1]}}, "weight -1"),
        ({"likelihoods": {"wet": [1, np.nan]}}, "weight nan"),
        ({"likelihoods": {"wet": [1, np.inf]}}, "weight inf"),
        ({"likelihoods": {"wet": [0, 0]}}, "impossible in the network"),
        ({"likelihoods": {"wet": {"dry": 1}}}, "no weight for the state 'damp'"),
        ({"likelihoods": {"wet": {"dry": 1, "soaked": 1}}}, "no state 'soaked'"),
        ({"likelihoods": {"wet": np.ones((2, 1, 2))}}, r"not \(2, 1, 2\)"),
        ({"likelihoods": {"wet": np.ones((2, 2)), "rain": np.ones((4, 3))}}, "2 rows.*and 4"),
        ({"likelihoods": {"wet": np.ones((3, 2))}, "given": {"rain": [0, 1]}}, "3 rows.*has 2"),
        ({"nodes": []}, "at least one"),
        ({"nodes": ["wet", 1]}, "'wet' twice"),
        ({"nodes": {"wet", "rain"}}, "pass a list"),
        ({"impossible": "skip"}, "one of raise, nan"),
    ],
)
def test_bad_questions(options, message):
    with pytest.raises(ValueError, match=message):
        weather().marginals(**options)


def test_no_networks_and_no_rows(backend):
    nets, soft = weather().to(backend), {"wet": [1, 2]}
    assert nets.joint([1, 0], np.zeros((0, 2)), likelihoods=soft).shape == (1, 0, 2, 3)
    assert nets.log_prob(np.zeros((0, 2)), likelihoods=soft).shape == (1, 0)
    assert nets[:0].marginals(nodes="wet", likelihoods=soft).shape == (0, 1, 3)
    assert nets[:0].log_prob(likelihoods=soft).shape == (0,)


def test_refusals_are_of_the_exported_classes_and_say_where():
    with pytest.raises(gpubn.ImpossibleEvidenceError, match="in row 1 is impossible") as caught:
        weather().joint("wet", [[0, 0], [2, 0]])
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)

    wide = gpubn.sample(nodes=200, max_parents=3, seed=1, backend="numpy")
    data, forced = wide.simulate(3, seed=1)[0], np.full((3, 200), MISSING)
    data[2, wide[0].adjacency().any(axis=1)], forced[2, 0] = MISSING, 0
    data[2, 0] = 0
    with pytest.raises(gpubn.TooWideError, match=r"network 0 is too wide.*in row 2") as caught:
        wide.log_prob(data, do=forced)
    assert caught.value.row == 2


def test_infer_answers_some_nodes_of_a_network_that_is_too_wide_to_solve(cli):
    net = gpubn.sample(nodes=200, max_parents=3, seed=1, backend="numpy")[0]
    net.write("wide.bif")
    root, child = net.topological_order()[:2]
    leaf, *leaves = np.flatnonzero(~net.adjacency().any(axis=1)).tolist()
    deep = [f"{node}=0" for node in leaves]
    assert "network 'wide' is too wide" in cli("infer wide.bif", code=2).stderr
    assert (
        "'wide'"
        in cli("simulate wide.bif --rows 1 -o x.csv --given " + ",".join(deep), code=2).stderr
    )
    found = json.loads(cli(f"infer wide.bif --json --nodes node{child},{root}").stdout)
    assert list(found["marginals"]) == [f"node{child}", f"node{root}"]
    assert list(found["marginals"][f"node{root}"].values()) == pytest.approx(net.cpt(root))
    assert "network 0" not in cli("problems wide.bif -o none --observed 0", code=2).stderr
    assert gpubn.problems("wide.bif", "bench", observed=0.9, seed=1)["networks"] == 1

    # A leaf with observed parents is cheap, however costly the probability of the evidence is.
    posterior = gpubn.infer(net, dict.fromkeys([*leaves, *net.parents(leaf)], 0), nodes=[leaf])
    [marginal] = posterior.marginals.values()
    assert list(marginal.values()) == pytest.approx(net.cpt(leaf).ravel()[:2])
    assert posterior.to_dict()["log_probability"] is None and "too costly" in str(posterior)


def test_cases_have_columns_for_the_asked_nodes_alone(cli, backend, tmp_path):
    weather()[0].write("weather.bif")
    (tmp_path / "cases.csv").write_text("rain,wet\nsome,\nmuch,dry\n")
    cli(f"infer weather.bif --cases cases.csv --nodes wet -o out.csv --backend {backend}")
    heading, first, second = (tmp_path / "out.csv").read_text().splitlines()
    assert (heading, second) == ("wet=dry,wet=damp,log_prob", ",,")
    assert list(map(float, first.split(","))) == pytest.approx([0.4, 0.6, np.log(0.3)])


def test_padded_tables_hold_each_table(backend):
    nets = gpubn.sample(nodes=6, max_parents=2, states=(2, 3), count=3, seed=1, backend=backend)
    parents, tables = map(to_host, nets.padded_tables(max_parents=3, max_states=4))
    assert tables.shape == (3, 6, 4, 4, 4, 4)
    for place, net in enumerate(nets):
        assert (net.padded_tables(3, 4)[1] == tables[place]).all()
        for node, own in enumerate(net.all_parents):
            assert parents[place, node].tolist() == [*own, -1, -1, -1][:3]
            table = net.cpt(node).reshape(*net.states[list(own)], *[1] * (3 - len(own)), -1)
            padded = np.pad(table, [(0, 4 - size) for size in table.shape])
            assert (tables[place, node] == padded).all()
    for options in ({"max_parents": 1}, {"max_states": 2.5}, {"max_parents": -1}):
        with pytest.raises(ValueError, match=f"`{next(iter(options))}`"):
            nets.padded_tables(**options)


def test_pyagrums_graphs_are_scored_as_they_are():
    gum = pytest.importorskip("pyagrum")
    model = gum.fastBN("a->c<-b;c->d;a->e")
    truth = gpubn.from_adjacency(model, names=list("edcba"))[0]
    essential = gum.EssentialGraph(model)
    for graph, undirected in ((model, 0), (model.dag(), 0), (essential, 1), (essential.pdag(), 1)):
        assert truth.compare(graph)["shd"] == 0
        assert truth.compare(graph, against="dag")["shd"] == undirected

    unnamed = gum.MixedGraph()  # its ids are positions
    unnamed.addNodes(5)
    for arc in truth.arcs()[1:]:
        unnamed.addArc(*arc)
    unnamed.addEdge(*truth.arcs()[0])
    scores = truth.compare([unnamed], against="dag")
    assert (scores["shd"], scores["f1"], scores["direction_f1"]) == (1, 1, pytest.approx(6 / 7))
    with pytest.raises(ValueError, match="`against` must be one of"):
        truth.compare(model, against="pag")


def test_a_remembered_value_does_not_stand_for_an_equal_one_of_another_type():
    net = gpubn.from_adjacency([[0]], state_names=[["off", "on"]], seed=1)[0]
    assert net.most_probable({0: 1}) == net.most_probable({0: 1}) == 1
    with pytest.raises(ValueError, match="no state True"):
        net.most_probable({0: True})
    with pytest.raises(ValueError, match="two different states"):
        net.most_probable({0: 1, "node0": "off"})


@pytest.mark.parametrize(
    "weights",
    [
        [1, 2],
        [[1, 2]] * 3,
        {"dry": 1, "damp": 2},
        {"dry": [1] * 3, "damp": [2] * 3},
        [{0: 1, 1: 2}],
    ],
)
def test_an_empty_batch_keeps_the_rows_of_soft_evidence(backend, weights):
    nets = weather().to(backend)
    for call, arguments in (("marginals", ()), ("log_prob", ()), ("simulate", (2,))):
        full, empty = (
            getattr(some, call)(*arguments, likelihoods={"wet": weights})
            for some in (nets, nets[:0])
        )
        assert empty.shape == (0, *full.shape[1:])
