"""Exact inference as users call it. tests/analysis holds the engine against brute force."""

import numpy as np
import pytest

import gpubn
from gpubn.support.arrays import to_host
from tests.analysis.test_simulation import counts, joint_law
from tests.brute_force import P_PASS, fit
from tests.helpers import sprinkler

M = gpubn.MISSING


def posterior(wet=None, do=None):
    joint = joint_law(sprinkler(), do).reshape(3, 2, 2)
    joint = joint if wet is None else joint * (np.arange(3) == wet)[:, None, None]
    return joint / joint.sum()


def marginals_of(joint):
    axes = [(1, 2), (0, 2), (0, 1)]
    return np.array([np.append(joint.sum(axis=others), 0)[:3] for others in axes])


@pytest.mark.parametrize(
    "given",
    [
        {"wet": "soaked"},
        {0: 2, "rain": None, 2: np.nan},
        ["wet=soaked"],
        [2, M, -1],
        [2, None, None],
        {"wet": 2, "rain": np.ma.masked},
        np.ma.masked_equal([2, 0, 0], 0),
    ],
    ids=repr,
)
def test_one_piece_of_evidence(given, backend):
    nets = sprinkler().to(backend)
    assert to_host(nets.marginals(given))[0] == pytest.approx(marginals_of(posterior(2)), abs=1e-6)
    best = np.unravel_index(posterior(2).argmax(), (3, 2, 2))
    assert to_host(nets.most_probable(given)).tolist() == [list(best)]
    assert gpubn.infer(nets, given).given == {"wet": "soaked"}


@pytest.mark.parametrize(
    "given",
    [
        [[2, M, M], [M, M, M]],
        [[[2, np.nan, -1], [-1, -1, -1]]],
        {"wet": ["soaked", None]},
        [[2, None, None], [None] * 3],
        {"wet": ["soaked", None], "rain": [None, None]},
        [{"wet": "soaked", "rain": None}, {}],
    ],
    ids=repr,
)
def test_rows_of_evidence_add_an_axis(given, backend):
    nets, expected = sprinkler().to(backend), [marginals_of(posterior(wet)) for wet in (2, None)]
    assert to_host(nets.marginals(given)) == pytest.approx(np.array([expected]), abs=1e-6)
    assert nets.most_probable(given).shape == (1, 2, 3)
    assert nets.simulate(5, given=given).shape == (1, 2, 5, 3)
    assert sprinkler().marginals(given).shape == (2, 3, 3)


def test_rows_and_columns_with_nothing_observed():
    net, priors = sprinkler(), marginals_of(posterior())
    assert net.marginals([{}, {}]) == pytest.approx(np.array([priors] * 2), abs=1e-6)
    data = {name: [None] for name in net.names} | {"wet": ["soaked"]}
    assert np.exp(net.log_prob(data)) == pytest.approx([priors[0, 2]])


def test_pandas_own_missing_value_is_unobserved():
    pd, net = pytest.importorskip("pandas"), sprinkler()
    frame = pd.DataFrame({"wet": ["soaked"], "rain": [None]}, dtype="string")
    for given in (frame, frame.iloc[0], [2, pd.NA, pd.NA]):
        assert net.marginals(given).squeeze() == pytest.approx(marginals_of(posterior(2)), abs=1e-6)


def test_infer_takes_one_row_and_no_more():
    assert gpubn.infer(sprinkler(), {"wet": ["soaked"]}).given == {"wet": "soaked"}
    with pytest.raises(ValueError, match="must be one row, not 2"):
        gpubn.infer(sprinkler(), np.full((2, 3), M))


@pytest.mark.parametrize("do", [None, {2: 0}], ids=str)
def test_draws_follow_the_posterior_and_interventions(do, backend):
    nets, query = sprinkler().to(backend), {"given": {"wet": "soaked"}, "do": do}
    data = to_host(nets.simulate(20_000, seed=1, **query))[0]
    assert fit(counts(data, (3, 2, 2)), posterior(2, do).ravel()) > P_PASS
    assert fit(counts(data, (3, 2, 2)), posterior(2, {1: 0}).ravel()) < P_PASS  # the control
    assert np.array_equal(to_host(nets.simulate(7, seed=1, first_row=21, **query))[0], data[21:28])
    assert to_host(nets.marginals(**query))[0] == pytest.approx(
        marginals_of(posterior(2, do)), abs=1e-6
    )


def test_draws_given_other_evidence_are_independent(backend):
    coins = gpubn.from_adjacency(np.zeros((2, 2)), min_probability=0.5, seed=1, backend=backend)
    givens = (None, {1: 0}, {1: 1}, [[M, 0]], [[M, 1]])
    data = [to_host(coins.simulate(4000, seed=1, given=given))[..., 0].ravel() for given in givens]
    correlations = np.corrcoef(data)
    assert abs(correlations[:3, :3] - np.eye(3)).max() < 0.06
    assert abs(correlations[3, 4]) < 0.06
    assert np.array_equal(to_host(coins.simulate(4000, seed=1, given={}))[0, :, 0], data[0])


def test_impossible_evidence_names_its_network_and_row(backend):
    nets = sprinkler().redraw(3, nodes="rain", first=10, backend=backend)
    given = np.full((3, 2, 3), M)
    given[2, 1] = 0
    assert np.argwhere(np.isinf(to_host(nets.log_prob(given)))).tolist() == [[2, 1]]
    for query in (nets.marginals, nets.most_probable, lambda given: nets.simulate(1, given=given)):
        with pytest.raises(ValueError, match="row 1 is impossible in network 12"):
            query(given)


def test_a_wide_network_is_refused_with_its_width_and_the_way_out(backend):
    nets = gpubn.sample(nodes=300, max_parents=3, first=4, seed=1, backend=backend)
    with pytest.raises(
        ValueError, match=r"network 4 is too wide.*width \d+ it needs .*--max-width"
    ):
        nets.marginals()


def test_empty_and_contradictory_questions(backend):
    nets = sprinkler().to(backend)
    assert nets[:0].marginals().shape == (0, 3, 3)
    assert nets.most_probable(np.zeros((0, 3))).shape == (1, 0, 3)
    with pytest.raises(ValueError, match="disagree about node 'rain'"):
        nets.marginals({"rain": True}, do={"rain": False})


def test_log_prob_takes_a_dict_as_evidence(backend):
    net = gpubn.from_adjacency(np.eye(2, k=1), state_names=[["1", "0", "10"]] * 2, seed=1)[0]
    for evidence, row in (({"node0": "10", "node1": "10"}, [2, 2]), ({1: "0"}, [M, 1])):
        assert to_host(net.to(backend).log_prob(evidence)) == pytest.approx(net.log_prob([row]))
    with pytest.raises(ValueError, match="must be a list"):
        net.log_prob({"node0": "10", "node1": ["1", "0"]})
