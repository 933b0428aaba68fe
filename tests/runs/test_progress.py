"""Progress is spread over the whole of the work, and adds up to it."""

import pytest

from gpubn.runs.options import sample_run
from gpubn.runs.workers import ThisProcess
from gpubn.studies import survey
from gpubn.studies.verdict import Study


def test_measuring_counts_as_well_as_drawing(monkeypatch):
    run, done, at_each = sample_run(nodes=2048, count=64, cpts=False, backend="numpy"), [], []
    monkeypatch.setattr(survey.Survey, "measure", lambda *_: at_each.append(sum(done)))
    survey.take_survey(run, survey.Questions(run.networks), ThisProcess(), done.append)
    assert sum(done) == pytest.approx(64)
    assert at_each[0] < 0.3 * 64 < 0.7 * 64 < at_each[-1] < 64


def test_reference_chains_count_for_more_than_exact_draws():
    run, done = sample_run(nodes=30, count=200, cpts=False, backend="numpy"), []
    Study.of(run, "numpy").carry_out(ThisProcess(), done.append)
    assert sum(done) == pytest.approx(1)
    assert 0 < done[0] < 0.2  # the exact draws are one batch


def test_the_papers_chain_reports_often_on_large_graphs():
    options = {"nodes": 4096, "max_degree": 3, "method": "paper", "steps": 4000}
    done = []
    list(sample_run(**options, cpts=False, backend="numpy").batches(done.append))
    assert max(done) < 0.6
    assert sum(done) == pytest.approx(1)
