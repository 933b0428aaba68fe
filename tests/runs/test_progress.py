"""Progress is spread over the whole of the work, and adds up to it."""

import pytest

from gpubn.runs import run as run_module
from gpubn.runs.options import sample_run
from gpubn.runs.workers import ThisProcess
from gpubn.studies import survey
from gpubn.studies.verdict import Study


def test_measuring_counts_as_well_as_drawing(monkeypatch):
    monkeypatch.setattr(run_module, "_SECONDS_BETWEEN_REPORTS", 1e-9)
    run, done, at_each = sample_run(nodes=300, count=8, cpts=False, backend="numpy"), [], []
    monkeypatch.setattr(survey.Survey, "measure", lambda *_: at_each.append(sum(done)))
    questions = survey.Questions(run.networks, with_width=True)
    survey.survey_run(run, questions, ThisProcess(), done.append)
    assert sum(done) == pytest.approx(survey.survey_seconds(run, questions))
    assert len(at_each) == 8
    assert at_each[0] < 0.3 * sum(done) < 0.8 * sum(done) < at_each[-1] < sum(done)


def test_reference_chains_count_for_more_than_exact_draws():
    run = sample_run(nodes=30, count=200, cpts=False, backend="numpy")
    study, done = Study.of(run, "numpy"), []
    study.carry_out(ThisProcess(), done.append)
    assert sum(done) == pytest.approx(study.seconds)
    assert survey.survey_seconds(run, study.questions) < 0.1 * study.seconds


def test_the_papers_chain_reports_often_on_large_graphs():
    options = {"nodes": 4096, "max_degree": 3, "method": "paper", "steps": 4000}
    done = []
    list(sample_run(**options, cpts=False, backend="numpy").batches(done.append))
    assert max(done) < 0.6
    assert sum(done) == pytest.approx(1)
