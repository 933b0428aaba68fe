"""Interventions that differ by row and by network."""

from itertools import product

import numpy as np
import pytest

import gpubn
from gpubn.backends.numpy.analysis import families
from gpubn.model import questions
from gpubn.support.arrays import to_host
from tests.analysis.test_simulation import counts, joint_law
from tests.brute_force import P_PASS, fit
from tests.helpers import sprinkler

M = gpubn.MISSING


def sample(backend, count=3):
    return gpubn.sample(nodes=4, states=(2, 3), count=count, seed=1, backend="numpy").to(backend)


def random_cells(shape, missing, seed=1):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(shape) < missing, M, rng.integers(0, 2, shape)).astype(np.uint8)


def as_dict(row):
    return {node: int(state) for node, state in enumerate(row) if state != M}


def log_prob(nets, data, do):
    return to_host(questions.log_prob(nets.batch, data, do))


def test_each_row_follows_the_law_of_its_own_intervention(backend):
    nets, kinds = sample(backend), np.uint8([[M, M, M, M], [M, 1, M, M], [0, M, M, 1]])
    chosen = np.random.default_rng(1).integers(0, 3, (3, 30_000))
    data = to_host(nets.simulate(30_000, seed=2, do=kinds[chosen]))
    for at, kind in product(range(3), range(3)):
        net = nets[at]
        found = counts(data[at, chosen[at] == kind], net.states)
        assert fit(found, joint_law(net, as_dict(kinds[kind]))) > P_PASS
        assert fit(found, joint_law(net, as_dict(kinds[kind - 1]))) < P_PASS  # the control


@pytest.mark.parametrize("first_row", [0, 2**32 - 21])
def test_a_row_depends_only_on_its_own_intervention(backend, first_row, monkeypatch):
    nets, do = sample(backend), random_cells((3, 70, 4), 0.7)
    data = to_host(nets.simulate(70, seed=2, do=do, first_row=first_row))
    monkeypatch.setattr(families, "_LINE", 20)
    for at, row in product(range(3), range(0, 70, 9)):
        alone = nets[at].simulate(1, seed=2, do=as_dict(do[at, row]), first_row=first_row + row)
        assert np.array_equal(alone[0], data[at, row])
    for rows in (slice(3, 8), slice(11, 70)):
        some = nets[1:].simulate(
            rows.stop - rows.start, seed=2, do=do[1:, rows], first_row=first_row + rows.start
        )
        assert np.array_equal(to_host(some), data[1:, rows])


@pytest.mark.parametrize(
    "do",
    [
        [M, 1, -1],
        [[np.nan, 1, -1]],
        np.tile([M, 1, M], (1, 40, 1)),
        np.asfortranarray(np.tile(np.int8([-1, 1, -1]), (40, 1))),
        np.ma.masked_equal([0, 1, 0], 0),
        {"rain": ["FALSE"] * 40},
    ],
    ids=range(6),
)
def test_every_form_gives_what_the_dict_does(do, backend):
    nets = sprinkler().to(backend)
    data = to_host(nets.simulate(40, seed=1, do={1: "FALSE"}))
    assert np.array_equal(to_host(nets.simulate(40, seed=1, do=do)), data)
    assert np.array_equal(log_prob(nets, data, do), log_prob(nets, data, {1: "FALSE"}))


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("do_shape", [(3, 40), (1, 40), (3, 1), (1, 1)], ids=str)
@pytest.mark.parametrize("data_count", [1, 3])
def test_scores_are_sums_over_the_intervened_law(backend, missing, do_shape, data_count):
    nets, do = sample(backend), random_cells((*do_shape, 4), 0.6, seed=2)
    data = random_cells((data_count, 40, 4), missing)
    scores = log_prob(nets, data, do)
    data, do = (np.broadcast_to(cells, (3, 40, 4)) for cells in (data, do))
    for at, row in product(range(3), range(0, 40, 3)):
        law = joint_law(nets[at], as_dict(do[at, row])).reshape(nets[at].states)
        seen = tuple(slice(None) if state == M else state for state in data[at, row])
        assert np.exp(scores[at, row]) == pytest.approx(law[seen].sum(), rel=1e-6, abs=0)
    assert np.isinf(scores).any() and np.isfinite(scores).any()


def test_a_forced_cell_may_be_missing_or_impossible_in_a_network_too_wide_to_solve(backend):
    wide = gpubn.sample(nodes=300, max_parents=3, seed=1, backend="numpy").to(backend)
    data = to_host(wide.simulate(40, seed=1, do={7: 1}))
    expected, data[..., 7] = log_prob(wide, data, {7: 1}), M
    assert np.array_equal(log_prob(wide, data, {7: 1}), expected)
    never = log_prob(sprinkler().to(backend), [[0, 0, 0]], {"wet": "dry"})
    assert never[0] == pytest.approx(np.log([0.2 * 0.01]))


def test_a_row_that_contradicts_its_intervention_is_never_too_wide(backend):
    wide = gpubn.sample(nodes=300, max_parents=3, count=2, seed=1, backend="numpy")
    data, order = wide.simulate(1, seed=1, do={7: 1}), wide.topological_order()
    data[0, 0, order[0, 0]] = data[1, 0, order[1, :-30]] = M
    data[1, 0, 7] = 0
    [possible], [contradicted] = log_prob(wide.to(backend), data, {7: 1})
    assert np.isfinite(possible) and contradicted == -np.inf


def test_a_refusal_names_its_network_and_row_when_only_that_one_has_gaps(backend):
    wide = gpubn.sample(nodes=300, max_parents=3, count=3, seed=1, backend="numpy")
    data = wide.simulate(2, seed=1, do={7: 1})
    data[2, 1, wide.topological_order()[2, :-30]] = M
    with pytest.raises(gpubn.TooWideError, match=r"network 2 .* in row 1") as refusal:
        log_prob(wide.to(backend), data, {7: 1})
    assert (refusal.value.network, refusal.value.row) == (2, 1)


def test_evidence_goes_with_one_intervention_for_all():
    query = {"rows": 9, "seed": 1, "given": {"wet": "soaked"}}
    data = sprinkler().simulate(**query, do={2: 0})
    assert np.array_equal(sprinkler().simulate(**query, do=[M, M, 0]), data)
    with pytest.raises(ValueError, match="with `given`, `do` must be the same"):
        sprinkler().simulate(**query, do=[[M, M, 0]] * 9)


@pytest.mark.parametrize(
    ("do", "message"),
    [
        (np.zeros((4, 4)), "`do` has 4 rows, and the data has 5"),
        (np.zeros((2, 5, 4)), r"`do` must .* have shape \(3, rows, 4\)"),
        ([0, 1], r"`do` must be a dict.* or \(4,\)"),
        (np.uint8([[M, M, 3, M]]), r"`do`: node 2 .* no state 3 \(row 0\)"),
        ([[-1, -2, -1, -1]], "node 1 .* no state -2"),
        ([[-1, -1, -1, 511]], "node 3 .* no state 511"),
    ],
    ids=range(6),
)
def test_bad_interventions(do, message, backend):
    with pytest.raises(ValueError, match=message):
        sample(backend).simulate(5, do=do)
    with pytest.raises(ValueError, match=message):
        log_prob(sample(backend), np.zeros((5, 4)), do)


def test_nothing_to_draw_or_score(backend):
    assert sample(backend).simulate(0, do=np.zeros((0, 4))).shape == (3, 0, 4)
    assert log_prob(sample(backend)[:0], np.zeros((5, 4)), [0, M, M, M]).shape == (0, 5)
