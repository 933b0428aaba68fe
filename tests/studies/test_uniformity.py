import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gpubn
from gpubn.graphs.space import Space
from gpubn.graphs.start import starts
from gpubn.runs.options import sample_run
from gpubn.runs.workers import ThisProcess
from gpubn.studies import p_values, survey
from gpubn.studies.histogram import Histogram
from gpubn.studies.verdict import Study
from gpubn.support.progress import no_progress
from tests.brute_force import codes, obeys
from tests.helpers import draw
from tests.strategies import legal_space_options


def report(cli, line, code):
    facts = json.loads(cli(f"uniformity --seed 1 --json {line}", code=code).stdout)
    assert facts["uniform"] == (code == 0)
    return facts | {test["name"]: test for test in facts["tests"]}


@pytest.mark.parametrize(
    ("line", "repeats", "reference"),
    [
        ("--nodes 1 --count 200", "histogram", "exact laws"),
        ("--nodes 4 --count 30000", "histogram", "exact laws"),
        ("--nodes 5 --max-degree 2 --chains 4096 --states 3 --no-cpts", "histogram", "exact laws"),
        ("--nodes 6 --count 20000", "collisions", "exact laws"),
        ("--nodes 12 --chains 2000", "collisions", "an exact sample"),
        ("--nodes 12 --kind polytree --count 1000", "collisions", "1,000 chains"),
        ("--nodes 24 --max-degree 4 --chains 1000", "collisions", "an exact sample"),
        ("--nodes 24 --max-degree 8 --count 1000", "collisions", "3 differently shaped starts"),
    ],
)
def test_default_runs_pass(cli, line, repeats, reference):
    facts = report(cli, line, code=0)
    assert repeats in facts
    assert reference in facts["label-free statistics"]["detail"]


@pytest.mark.parametrize(
    ("line", "caught_by"),
    [
        ("--nodes 4 --count 100000 --method paper --steps 96", "histogram"),
        ("--nodes 32 --count 512 --method paper --steps 6144", "label symmetry"),
        ("--nodes 5 --max-degree 2 --count 50000 --method paper --steps 500", "histogram"),
        (
            "--nodes 24 --max-degree 4 --count 4096 --method chain --steps 40",
            "label-free statistics",
        ),
        ("--nodes 7 --count 3000 --steps 1", "collisions"),
        ("--nodes 30 --max-arcs 29 --count 200 --method paper --steps 9", "collisions"),
    ],
)
def test_biased_runs_fail(cli, line, caught_by):
    assert report(cli, line, code=1)[caught_by]["p_value"] < 1e-9


def test_with_too_few_draws_it_says_so(cli):
    assert "too few draws" in cli("uniformity --count 5 --seed 1", code=1).stdout
    assert report(cli, "--count 1", code=1)["verdict"] == "too few draws to tell"


def test_the_histogram_is_pearsons(cli, backend):
    facts = report(
        cli, f"--nodes 4 --count 1500 --method chain --chains 400 --backend {backend}", code=0
    )
    _, counts = np.unique(codes(draw(1500, nodes=4, seed=1)), return_counts=True)
    pearson = stats.chisquare(np.append(counts, np.zeros(446 - len(counts))))
    assert (
        f"{pearson.statistic:.1f} on 445 degrees of freedom; {len(counts)} of 446"
        in facts["histogram"]["detail"]
    )
    assert facts["histogram"]["p_value"] == pytest.approx(pearson.pvalue, abs=0.02)


def test_a_tally_too_large_to_move_is_read_on_the_device(backend, monkeypatch):
    study = Study.of(
        sample_run(nodes=5, count=40_000, seed=1, cpts=False, backend=backend), backend
    )
    moved = study.carry_out(ThisProcess(), no_progress)
    monkeypatch.setattr(survey, "PORTABLE_TALLY", 100)
    kept = study.carry_out(ThisProcess(), no_progress)
    assert kept.survey.tally is None
    assert kept.tests == moved.tests


def test_a_tally_too_large_for_memory_takes_the_first_draws(monkeypatch):
    run = sample_run(nodes=6, count=9000, seed=1, cpts=False, backend="numpy")
    free = run.backend.batch_bytes + 96 * 5000
    monkeypatch.setattr(run.backend, "free_bytes", lambda *_: free)
    assert [
        test.draws for test in Study.of(run, "numpy").carry_out(ThisProcess(), no_progress).tests
    ] == [5000, 9000, 9000]


def rejections(p_value_of, trials=1000, level=0.01):
    random = np.random.default_rng(1)
    return sum(p_value_of(random) < level for _ in range(trials)) / trials


def histogram(values):
    return Histogram.of(np, values.astype(np.int64))


@pytest.mark.parametrize(
    ("draws", "graphs"), [(100, 2), (200, 446), (446, 446), (5000, 446), (3000, 10**6)]
)
def test_the_collision_test_holds_its_level_and_has_power(draws, graphs):
    def p_value(among):
        def of(random):
            _, counts = np.unique(random.integers(among, size=draws), return_counts=True)
            return p_values.too_many_collisions(
                sum(math.comb(count, 2) for count in counts), draws, graphs
            )

        return of

    assert rejections(p_value(graphs)) < 0.02
    assert rejections(p_value(max(1, graphs // 5)), trials=100) > 0.95


@pytest.mark.parametrize(
    ("rate", "sizes"), [(5, (200, 200)), (0.001, (100, 20_000)), (0.01, (20_000, 100))]
)
def test_the_test_of_means_holds_its_level_for_rare_events(rate, sizes):
    def p_value(random):
        return p_values.different_means(*(histogram(random.poisson(rate, size)) for size in sizes))

    assert rejections(p_value, trials=500) < 0.025


def test_4096_draws_catch_a_mean_off_by_0_15_deviations():
    def p_value(random):
        shifted, plain = (
            histogram(random.normal(100 + shift, 20, 4096).round()) for shift in (3, 0)
        )
        return p_values.different_means(shifted, plain)

    assert rejections(p_value, trials=200, level=0.001 / (3 * 28)) > 0.96


@given(legal_space_options(st.integers(1, 30)))
def test_every_start_is_in_the_space(options):
    assert obeys(np.array(list(starts(Space.of(**options)))), **options).all()


@pytest.mark.parametrize(
    "line",
    [
        "--nodes 1",
        "--nodes 4 --method paper",
        "--nodes 5 --max-parents 2 --count 12000",
        "--max-degree 3 --method chain",
    ],
)
def test_plots(cli, line):
    pytest.importorskip("matplotlib")
    cli(f"uniformity --count 500 --seed 1 {line} --plot a.svg")
    picture = Path("a.svg").read_text()
    assert ("How long a chain needs" in picture) == ("paper" in line or "degree" in line)
    assert "already exists" in cli("uniformity --count 1e15 --plot a.svg", code=2).stderr


def test_one_illegal_graph_fails_the_run():
    graphs = draw(200, nodes=6, max_parents=2)
    assert gpubn.uniformity(graphs, max_parents=2, seed=1).verdict == "uniform"
    graphs[-1] = np.eye(6, k=1)
    graphs[-1, :3, 3] = True
    found = gpubn.uniformity(graphs, max_parents=2, seed=1)
    assert (found.verdict, found.p_value) == ("not uniform", 0)
