import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gpubn
from gpubn.backends.numpy.tables import batches as tables
from gpubn.model import drawn_tables
from gpubn.runs import table_checks
from gpubn.runs.options import sample_run
from tests.brute_force import P_PASS, fit
from tests.strategies import seeds


def rows(states, backend, count=10_000, **options):
    options |= {"nodes": 8, "kind": "dag", "arcs": 0, "seed": 5, "backend": backend}
    networks = gpubn.sample(states=states, count=count, **options).to_numpy()
    return networks.probabilities.reshape(-1, states).astype(float)


@given(st.integers(2, 40), st.integers(0, 9), st.floats(-6, 6), st.floats(0, 0.02), seeds)
def test_rows_are_on_the_grid_and_sum_to_one(fewest, spread, exponent, floor, seed):
    states, alpha = (fewest, fewest + spread), 10**exponent
    options = {"states": states, "alpha": alpha, "min_probability": floor, "seed": seed}
    for network in gpubn.sample(nodes=5, max_parents=2, count=2, **options, backend="numpy"):
        assert fewest <= network.states.min() <= network.states.max() <= fewest + spread
        for node in range(5):
            table = network.cpt(node).astype(float)
            assert table.shape == (
                *network.states[list(network.parents(node))],
                network.states[node],
            )
            assert (table.sum(axis=-1) == 1).all()
            assert (table * 2**24 % 1 == 0).all()
            assert table.min() >= max(floor, 2**-24)


@pytest.mark.parametrize("alpha", [0.3, 0.999, 1, 1.001, 4, 300, 1e6])
def test_entries_have_their_beta_law(alpha, backend):
    drawn = rows(3, backend, alpha=alpha)
    assert (drawn.sum(axis=1) == 1).all()
    edges = stats.beta(alpha, 2 * alpha).ppf(np.linspace(0, 1, 21))
    wrong_edges = stats.beta(1.1 * alpha, 2.2 * alpha).ppf(np.linspace(0, 1, 21))
    for column in drawn.T:
        assert fit(np.histogram(column, edges)[0]) > P_PASS
        assert fit(np.histogram(column, wrong_edges)[0]) < P_PASS


@pytest.mark.parametrize("states", [2, 5, 9, 10, 40])
def test_flat_rows_have_their_law_by_cuts_and_by_exponentials(states, backend):
    drawn = rows(states, backend, count=2500)
    for law, fits in ((stats.beta(1, states - 1), True), (stats.beta(1.1, states - 1), False)):
        edges = law.ppf(np.linspace(0, 1, 21))
        for column in drawn.T[[0, states // 2, -1]]:
            assert (fit(np.histogram(column, edges)[0]) > P_PASS) == fits


@pytest.mark.parametrize(("states", "alpha"), [(2, 1), (3, 1), (3, 0.5), (4, 3)])
def test_the_entries_of_a_table_are_related_only_within_a_row(states, alpha, backend):
    options = {"states": states, "alpha": alpha, "seed": 1, "backend": backend}
    graph = np.zeros((8000, 3, 3))
    graph[:, :2, 2] = 1
    entries = gpubn.from_adjacency(graph, **options).to_numpy().probabilities.reshape(8000, -1)
    same_row = np.kron(np.eye(entries.shape[1] // states), np.ones((states, states)))
    expected = (np.eye(len(same_row)) * states - same_row) / (states - 1)
    assert abs(np.corrcoef(entries.T) - expected).max() < 4.5 / 8000**0.5


@pytest.mark.parametrize("alpha", [1e-6, 1e-4, 1e-3])
def test_tiny_alphas(alpha, backend):
    drawn = rows(3, backend, count=60_000, alpha=alpha)
    assert drawn.min() == 2**-24
    assert fit(np.bincount(drawn.argmax(axis=1))) > P_PASS
    mixed = 1 - 3 * stats.beta(alpha, 2 * alpha).sf(0.99)  # 0.91% at 1e-3
    assert (
        stats.binomtest(int((drawn.max(axis=1) <= 0.99).sum()), len(drawn), mixed).pvalue > P_PASS
    )


def test_binary_rows_are_uniform_and_not_normalised_uniforms(backend):
    assert (rows(2, backend)[:, 0] < 0.1).mean() == pytest.approx(0.1, abs=0.005)  # not 0.056


def test_the_floor_squeezes_rows_linearly(backend):
    floored, edges = (
        rows(4, backend, min_probability=0.1),
        stats.beta(1, 3).ppf(np.linspace(0, 1, 21)),
    )
    assert floored.min() >= 0.1
    assert fit(np.histogram(floored[:, 0], 0.1 + 0.6 * edges)[0]) > P_PASS
    assert fit(np.histogram(floored[:, 0], 0.1 + 0.63 * edges)[0]) < P_PASS


def test_no_two_tables_are_alike(backend):
    networks = gpubn.sample(nodes=30, max_parents=2, count=3, seed=1, backend=backend)
    assert len({network.cpt(node).flat[0] for network in networks for node in range(30)}) == 90


def test_state_counts_are_uniform_and_do_not_depend_on_tables(backend):
    options = {"nodes": 5, "states": "2-5", "count": 2000, "seed": 1, "backend": backend}
    bare, full = (gpubn.sample(**options, cpts=cpts).to_numpy() for cpts in (False, True))
    assert np.array_equal(bare.states, full.states)
    assert np.array_equal(bare.batch.parent_sets, full.batch.parent_sets)
    assert fit(np.bincount(bare.states.ravel())[2:]) > P_PASS


@pytest.mark.parametrize("alpha", [0.5, 1, 3])
def test_numpy_chunks_change_nothing(monkeypatch, alpha):
    options = {
        "nodes": 6,
        "states": "2-4",
        "alpha": alpha,
        "count": 20,
        "seed": 1,
        "backend": "numpy",
    }
    whole = gpubn.sample(**options)
    monkeypatch.setattr(tables, "_ENTRIES_AT_ONCE", 37)
    monkeypatch.setattr(tables, "_DRAWS_AT_ONCE", 11)
    assert np.array_equal(gpubn.sample(**options).probabilities, whole.probabilities)


@pytest.mark.parametrize(
    "options",
    [
        {"nodes": 100},
        {"nodes": 4096},
        {"nodes": 4096, "max_parents": 20},
        {"nodes": 30, "count": 1e9},
        {"nodes": 80, "max_parents": 2, "states": "2-255", "count": 1000},
        {"nodes": 1000, "max_children": 4, "count": 1e6},
        {"nodes": 37, "max_arcs": 46, "states": "2-30", "count": 1e6},
    ],
    ids=str,
)
def test_tables_that_cannot_fit_are_refused_before_any_table_is_drawn(options):
    with pytest.raises(ValueError, match=r"--max-parents.*--no-cpts"):
        gpubn.stream(**options, seed=1)
    assert gpubn.stream(**options, cpts=False)


@pytest.mark.parametrize(
    "options",
    [
        {"nodes": 37, "max_arcs": 46, "count": 1e12},
        {"nodes": 37, "max_arcs": 46, "states": "2-4", "count": 1e9},
        {"nodes": 1000, "kind": "polytree", "states": "2-4", "count": 1e6},
        {"nodes": 32, "count": 10},
        {"nodes": 100, "max_degree": 6, "states": 11},
        {"nodes": 10, "max_degree": 4, "states": 40, "count": 17},
        {"nodes": 20, "max_parents": 2, "states": "2-255", "count": 1000},
        {"nodes": 25, "count": 1e12},
    ],
    ids=str,
)
def test_tables_that_fit_are_not_refused(options):
    assert gpubn.stream(**options, seed=1)


@pytest.mark.parametrize(
    "space",
    [
        {"nodes": 16},
        {"nodes": 37, "max_arcs": 46},
        {"nodes": 40, "max_children": 2},
        {"nodes": 30, "max_degree": 5},
    ],
    ids=str,
)
def test_the_forecast_is_near_the_truth(space):
    options = space | {"states": "2-3", "seed": 1}
    run = sample_run(**options, count=1000, cpts=False, backend="numpy")
    [graphs] = run.batches()
    entries = tables.table_ends(graphs.parent_sets, graphs.states)[:, -1].mean()
    assert 0.4 < sample_run(**options).plan.forecast.entries / entries < 2.5


def test_a_network_that_proves_too_large_is_named(monkeypatch, backend):
    monkeypatch.setattr(drawn_tables, "MAX_ENTRIES", 10)
    with pytest.raises(ValueError, match=r"network 7 .*--max-parents"):
        gpubn.sample(nodes=8, first=7, backend=backend)


def test_a_store_whose_floor_proves_too_high_is_not_left_behind(cli, monkeypatch):
    monkeypatch.setattr(table_checks, "checked", lambda run, _workers: run)
    assert "hardly be met" in cli("sample --alpha 1e4 --min-strength 0.5 -o run", code=2).stderr
    cli("sample -o run")


def test_a_store_that_proves_impossible_is_not_left_behind(cli, monkeypatch):
    monkeypatch.setattr(drawn_tables, "MAX_ENTRIES", 10)
    assert "--no-cpts" in cli("sample -o run", code=2).stderr
    cli("sample -o run --no-cpts")
