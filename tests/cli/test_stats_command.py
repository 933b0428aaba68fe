import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpubn
from gpubn.studies.histogram import Histogram

RUN = "--nodes 9 --max-parents 2 --kind dag --count 700 --first 3 --seed 1 --method exact"


def test_a_run_and_its_store_give_the_batchs_statistics(cli, backend):
    streamed = json.loads(cli(f"stats {RUN} --chains 64 --backend {backend} --json").stdout)
    cli(f"sample {RUN} -o run")
    stored = json.loads(cli(f"stats run --backend {backend} --json").stdout)
    assert stored["statistics"] == streamed["statistics"]
    for name, values in gpubn.load("run")[:].statistics().items():
        summary, (distinct, counts) = (
            streamed["statistics"][name],
            np.unique(values, return_counts=True),
        )
        assert summary["mean"] == pytest.approx(values.mean())
        assert summary["standard_error"] == pytest.approx(values.std(ddof=1) / 700**0.5)
        assert (summary["values"], summary["counts"]) == (distinct.tolist(), counts.tolist())
    assert "--nodes describes a new run" in cli("stats run --nodes 5", code=2).stderr


@pytest.mark.parametrize("line", ["--nodes 4", "--count 1", "--nodes 1 --count 5"])
def test_the_table_and_the_plot(cli, line):
    pytest.importorskip("matplotlib")
    assert "induced_width" in cli(f"stats {line} --plot a.svg").stdout
    assert "mean_markov_blanket" in Path("a.svg").read_text()


@given(st.lists(st.integers(-5, 5) | st.integers(-(10**11), 10**11), min_size=2))
def test_histograms_add_up(numbers):
    values = np.array(numbers)
    whole = Histogram.of(np, values[:1]) + Histogram.of(np, values[1:])
    assert np.repeat(whole.values, whole.counts).tolist() == sorted(numbers)
    assert whole.deviation == pytest.approx(values.std(ddof=1), abs=1e-3)
