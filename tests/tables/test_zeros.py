from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gpubn
from tests.brute_force import P_PASS, fit
from tests.helpers import assert_same
from tests.strategies import seeds
from tests.tables.test_tables import rows


@given(st.integers(2, 40), st.integers(0, 9), st.floats(-6, 6), st.floats(0, 1), seeds)
def test_table_rows_stay_on_the_grid_and_sum_to_one(fewest, spread, exponent, zeros, seed):
    options = {"states": (fewest, fewest + spread), "alpha": 10**exponent, "zeros": zeros}
    nets = gpubn.sample(nodes=3, max_parents=1, **options, seed=seed, backend="numpy")
    assert nets.batch.tables.on_grid
    for node in range(3):
        table = nets[0].cpt(node).astype(float)
        assert (table.sum(axis=-1) == 1).all() and (table * 2**24 % 1 == 0).all()
        assert table.min() >= 0


def test_the_pattern_of_zeros_has_its_law(backend):
    patterns = (rows(3, backend, count=2500, zeros=0.4) > 0) @ [4, 2, 1]
    seen = np.bincount(patterns)
    kept = np.array(list(product((0, 1), repeat=3))).sum(axis=1)
    struck = 0.6**kept * 0.4 ** (3 - kept)
    one_put_back = (struck + (kept == 1) * struck[0] / 3)[1:]
    drawn_again = struck[1:] / struck[1:].sum()
    assert seen[0] == 0
    assert stats.chisquare(seen[1:], one_put_back * len(patterns)).pvalue > P_PASS
    assert stats.chisquare(seen[1:], drawn_again * len(patterns)).pvalue < P_PASS


@pytest.mark.parametrize("alpha", [0.5, 1, 3])
def test_the_other_entries_are_dirichlet_among_themselves(alpha):
    drawn = rows(4, "numpy", count=4000, zeros=0.3, alpha=alpha)
    for kept, state in ((2, 0), (3, 3)):
        entries = drawn[((drawn > 0).sum(axis=1) == kept) & (drawn[:, state] > 0), state]
        for others, fits in ((kept - 1, True), (3, False)):
            edges = stats.beta(alpha, others * alpha).ppf(np.linspace(0, 1, 11))
            assert (fit(np.histogram(entries, edges)[0]) > P_PASS) == fits


def test_one_gives_deterministic_tables_that_favour_no_state(backend):
    drawn = rows(3, backend, count=1000, zeros=1)
    assert set(drawn.ravel()) == {0, 1}
    assert fit(drawn.sum(axis=0)) > P_PASS > fit(drawn.sum(axis=0) * [1.2, 1, 1])


@pytest.mark.parametrize(("states", "alpha"), [("2-9", 1), ("30-40", 1), ("2-4", 0.5)])
def test_the_backends_agree(states, alpha, cuda):
    graphs = np.tile(np.eye(8, k=1), (3, 1, 1))
    options = {"states": states, "alpha": alpha, "zeros": 0.6, "seed": 1}
    ours, theirs = (gpubn.from_adjacency(graphs, **options, backend=b) for b in ("numpy", "cuda"))
    if states == "2-9":
        assert_same(theirs, ours)
    theirs = theirs.to_numpy().probabilities
    assert np.array_equal(theirs == 0, ours.probabilities == 0)
    assert np.allclose(theirs, ours.probabilities, atol=1e-5)


@pytest.mark.parametrize("ending", ["bif", "net", "uai", "bifxml"])
def test_zeros_and_ones_survive_a_file(ending, tmp_path):
    net = gpubn.sample(nodes=5, states=3, zeros=0.6, seed=1, backend="numpy")[0]
    net.write(tmp_path / f"net.{ending}")
    back = gpubn.read(tmp_path / f"net.{ending}")
    assert all(np.array_equal(back.cpt(node), net.cpt(node)) for node in range(5))


@pytest.mark.parametrize("least", [0.01, 2**-24])
def test_zeros_clash_with_a_floor_under_probabilities(least):
    with pytest.raises(ValueError, match=r"`zeros`.*`min_probability`"):
        gpubn.sample(zeros=0.3, min_probability=least)
