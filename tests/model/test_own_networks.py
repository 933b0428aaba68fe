"""A user's network is kept as it is: its names, and its probabilities."""

import pickle
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpubn
from gpubn.inputs import table_rows
from gpubn.support.arrays import to_host
from tests.analysis.test_simulation import counts, joint_law
from tests.brute_force import P_PASS, fit
from tests.helpers import SPRINKLER, from_arcs, sprinkler


def test_names_and_probabilities_are_kept():
    net = pickle.loads(pickle.dumps(sprinkler()))
    assert (net.names, net.state_names) == (SPRINKLER["names"], SPRINKLER["state_names"])
    assert net.parents("wet") == (1, 2)
    for name, table in zip(net.names, SPRINKLER["tables"], strict=True):
        assert np.array_equal(net.cpt(name), np.float32(table))


@pytest.mark.parametrize(
    "do",
    [{"rain": "FALSE"}, {" Rain ": "false"}, {1: False}, {"1": "False"}, ["rain = FALSE"]],
    ids=str,
)
def test_a_node_or_a_state_is_a_name_or_a_number(do):
    data = sprinkler().simulate(50, seed=1, do=do)
    assert np.array_equal(data, sprinkler().simulate(50, seed=1, do=[255, 1, 255]))
    assert (data[:, 1] == 1).all()


def test_typed_names_may_hold_commas_and_equals_signs():
    net = gpubn.from_adjacency(
        np.zeros((2, 2)), names=["a=b", "c"], state_names=[["<7", ">=7,5"], ["1", "0"]]
    )[0]
    assert net.simulate(1, do=["a=b=>=7,5", "c=1"]).tolist() == [[1, 0]]
    assert net.simulate(1, do=["a=b=<7, c=0"]).tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: net.cpt("sprinkle"), "did you mean 'sprinkler'"),
        (lambda net: net.cpt("node0"), "no node 'node0'"),
        (lambda net: net.simulate(1, do={"rain": "maybe"}), "'rain' has no state 'maybe'.*'TRUE'"),
        (lambda net: net.simulate(1, do={"wet": 3}), "'wet' has no state 3"),
        (lambda net: net.simulate(1, do=[1, 0]), "must be a dict"),
        (lambda net: net.d_separated("wet", "rain", {"sprinkler": "on"}), "without their states"),
    ],
    ids=range(6),
)
def test_unknown_names(call, message):
    with pytest.raises(ValueError, match=message):
        call(sprinkler())


def test_a_zero_is_never_drawn_and_scores_minus_infinity(backend):
    net, rows = sprinkler(), np.array(list(product(range(3), range(2), range(2))))
    data = to_host(net.to(backend).simulate(200_000, seed=1))[0]
    assert fit(counts(data, net.states), joint_law(net)) > P_PASS
    assert fit(counts(data, net.states), joint_law(net, {2: 0})) < P_PASS  # the control
    scores = to_host(net.to(backend).log_prob(rows))[0]
    assert np.array_equal(scores == -np.inf, joint_law(net) == 0)
    assert np.exp(scores) == pytest.approx(joint_law(net), rel=1e-12, abs=0)


@given(
    st.lists(st.lists(st.sampled_from([0, 0, 1e-9, 1, 3, 256]), min_size=1), min_size=1, max_size=4)
)
def test_backends_draw_the_same_from_any_tables(cuda, weights):
    weights = [np.array(row) if sum(row) else np.ones(len(row)) for row in weights]
    tables = [row / row.sum() * 0.995 for row in weights] + [[1]] * (4 - len(weights))
    nets = gpubn.from_adjacency(np.zeros((4, 4)), tables=tables)
    data = nets.simulate(2000, seed=1)
    assert np.array_equal(nets.to("cuda").simulate(2000, seed=1).get(), data)
    assert np.isfinite(nets.log_prob(data)).all()


def test_nothing_underflows(backend):
    nets = gpubn.from_adjacency(np.zeros((70, 70)), tables=[[1e-300, 1]] * 70, backend=backend)
    score = to_host(nets.log_prob(np.zeros((1, 70))))
    assert score[0, 0] == pytest.approx(70 * np.log(2.0**-126))


@pytest.mark.parametrize("counts", [[1, 1, 1], [1, 3, 1], [12, 1, 2]], ids=str)
@pytest.mark.parametrize("alpha", [0.5, 1])
def test_nodes_of_one_state(counts, alpha, backend):
    options = {"node_states": counts, "alpha": alpha, "seed": 1}
    nets = from_arcs(3, [(0, 1), (1, 2), (0, 2)], **options, backend=backend)
    expected = from_arcs(3, [(0, 1), (1, 2), (0, 2)], **options)
    assert to_host(nets.probabilities) == pytest.approx(expected.probabilities, abs=2e-6)
    assert nets[0].cpt(2).shape == tuple(counts)
    assert all((nets[0].cpt(node).sum(axis=-1) == 1).all() for node in range(3))
    assert np.isfinite(to_host(nets.log_prob(nets.simulate(99)))).all()


def test_a_wrong_row_is_named_however_far_into_the_tables(monkeypatch):
    monkeypatch.setattr(table_rows, "_ROWS_AT_ONCE", 2)
    with pytest.raises(ValueError, match="'sprinkler', given 'rain=FALSE', sums to 2,"):
        sprinkler(tables=[*SPRINKLER["tables"][:2], [[1, 0], [1, 1]]])


def test_tables_are_copied_and_may_come_by_name():
    tables = {"b": np.float32([[0.5, 0.5], [0.25, 0.75]]), "a": np.float32([1, 0])}
    net = from_arcs(2, [(0, 1)], names=["a", "b"], tables=tables)[0]
    tables["b"][:] = 0
    assert net.cpt("b").tolist() == [[0.5, 0.5], [0.25, 0.75]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"names": ["a", "b"]}, "3 nodes, and `names` has 2"),
        ({"names": ["a", "b", "a"]}, "two nodes are named 'a'"),
        ({"names": "abc"}, "must be a list"),
        ({"node_states": [3, 2, 3]}, "'sprinkler' needs 3 `state_names`"),
        ({"node_states": [3, 2]}, "one item for each"),
        ({"states": 3}, "`states` draws"),
        ({"alpha": 2}, "cannot go with `alpha`"),
        ({"cpts": SPRINKLER["tables"]}, "go in `tables`"),
        ({"tables": [np.full((3, 2, 2), 1 / 3), [0.2, 0.8], np.eye(2)]}, r"shape \(2, 2, 3\)"),
        ({"tables": [*SPRINKLER["tables"][:2], [[1, 0], [1, 1]]]}, "'sprinkler'.*rain=FALSE.* 2,"),
        ({"tables": [*SPRINKLER["tables"][:2], [[1, 0], [2, -1]]]}, "holds -1"),
        ({"tables": [*SPRINKLER["tables"][:2], [[1, 0], [1]]]}, "array of numbers"),
    ],
    ids=range(12),
)
def test_what_is_not_understood_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        sprinkler(**change)
