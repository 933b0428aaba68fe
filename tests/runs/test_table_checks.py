import numpy as np
import pytest
from scipy import stats

import gpubn
from gpubn.runs import table_checks
from gpubn.runs.options import sample_run
from gpubn.tables.sizes import MAX_ENTRIES, forecast_from, parent_counts_from_sample


def true_sizes(**options):
    graphs = gpubn.sample(**options, cpts=False, backend="numpy")
    return (5.0 ** (graphs.adjacency().sum(axis=1) + 1)).sum(axis=1)


@pytest.mark.parametrize(
    ("space", "seeds"),
    [
        ({"nodes": 100, "max_children": 1, "count": 257}, [1]),
        ({"nodes": 30, "max_arcs": 60, "count": 3000, "method": "chain"}, [28, 29, 38]),
    ],
    ids=str,
)
def test_a_run_is_refused_just_when_it_would_die(space, seeds):
    outcomes = set()
    for seed in seeds:
        options = space | {"states": 5, "seed": seed}
        too_large = np.flatnonzero(true_sizes(**options) > MAX_ENTRIES)
        outcomes.add(bool(len(too_large)))
        if len(too_large):
            with pytest.raises(ValueError, match=f"network {too_large[0]} has more"):
                gpubn.stream(**options, backend="numpy")
        else:
            assert gpubn.stream(**options, backend="numpy")
    assert outcomes == {False, len(seeds) > 1}


def test_a_doomed_run_writes_nothing(cli, tmp_path):
    line = "sample --nodes 30 --max-arcs 60 --states 5 --count 3000 --seed 29 --method chain -o run"
    assert "would not fit" in cli(line, code=2).stderr
    assert not list(tmp_path.iterdir())


def test_real_sizes_replace_the_forecast(backend):
    options = {"nodes": 100, "max_children": 1, "states": 5, "count": 257, "seed": 1}
    run = table_checks.after_pilot(sample_run(**options, backend=backend))
    assert run.entries_each == true_sizes(**options).mean()


def test_a_whole_runs_graphs_are_measured_where_they_were_drawn(backend, monkeypatch):
    monkeypatch.setattr(table_checks, "to_host", lambda _: pytest.fail("they were copied"))
    run = sample_run(nodes=30, count=100, seed=1, backend=backend)
    assert table_checks.after_pilot(run).seen_entries


def test_a_run_too_long_to_look_through_is_judged_by_a_sample():
    options = {"nodes": 100, "max_children": 1, "count": 1e9, "seed": 1, "backend": "numpy"}
    assert gpubn.stream(**options, states=2)
    with pytest.raises(ValueError, match="is likely to meet"):
        gpubn.stream(**options, states=5)


def test_an_endless_stream_that_fits_is_taken_whatever_its_seed():
    options = {"nodes": 50, "kind": "polytree", "states": (2, 5), "count": np.inf}
    assert all(gpubn.stream(**options, seed=seed, backend="numpy") for seed in (1, 4, 8))


def test_a_sample_foretells_a_risk_too_small_for_it_to_show():
    """Where no node has two children, a node's parents are nearly Poisson with mean 1."""
    plan = sample_run(nodes=100, max_children=1, states=5).plan
    graphs = gpubn.sample(
        nodes=100, max_children=1, count=5000, cpts=False, seed=1, backend="numpy"
    )
    seen = np.bincount(graphs.adjacency().sum(axis=1).ravel(), minlength=100)
    truth = 100 * stats.binom(99, 1 / 100).sf(11)  # 5^13 probabilities are too many
    parent_counts = parent_counts_from_sample(plan.graphs.space, seen, 5000)
    assert 0.3 < forecast_from(plan.graphs.space, plan.prior, parent_counts).risk / truth < 10
    assert plan.forecast.risk / truth > 1000  # the control


def test_a_floor_is_tried_on_the_first_networks_even_if_its_hardest_shapes_are_rare():
    options = {"nodes": 8, "max_parents": 5, "states": (2, 10), "count": 100, "seed": 1}
    with pytest.raises(ValueError, match="hardly be met: node"):
        gpubn.stream(**options, min_strength=0.45, backend="numpy")


def test_a_stream_draws_less_far_ahead_where_tables_are_slow():
    options = {"nodes": 6, "max_parents": 1, "states": 100, "count": 10**6}
    plain, strong = (sample_run(**options, min_strength=floor) for floor in (0, 0.3))
    assert 5 * strong.networks_within(2, "numpy") < plain.networks_within(2, "numpy") < 10**4
