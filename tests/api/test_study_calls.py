"""`gpubn.stats` and `gpubn.uniformity` give what their commands print."""

import json

import numpy as np
import pytest

import gpubn

RUN = {"nodes": 6, "max_parents": 2, "count": 500, "seed": 1}
LINE = "--nodes 6 --max-parents 2 --count 500 --seed 1"


def test_stats_of_a_run_a_batch_and_a_store(cli, backend):
    nets = gpubn.sample(**RUN, backend=backend)
    printed = json.loads(cli(f"stats {LINE} --json").stdout)["statistics"]
    for found in (gpubn.stats(**RUN, alpha=2), gpubn.stats(nets), gpubn.stats(nets.save("run"))):
        assert found.to_dict()["statistics"] == printed
        assert found.run["seed"] == 1
    arcs = nets.to_numpy().statistics()["arcs"]
    assert found["arcs"].histogram == dict(zip(*np.unique(arcs, return_counts=True), strict=True))
    assert repr(found).splitlines()[-13:] == cli(f"stats {LINE}").stdout.splitlines()[-13:]
    assert gpubn.stats(nets[3])["arcs"].mean == arcs[3]


def test_results_go_to_pandas():
    pytest.importorskip("pandas")
    found, test = gpubn.stats(**RUN), gpubn.uniformity(**RUN)
    assert found.to_pandas().loc["arcs", "standard_error"] == found["arcs"].standard_error
    assert test.to_pandas().loc["label symmetry", "p_value"] == test.tests[1].p_value


def test_uniformity(cli):
    test = gpubn.uniformity(**RUN)
    assert test and test.uniform
    assert test.p_value == json.loads(cli(f"uniformity {LINE} --json").stdout)["p_value"]
    assert not gpubn.uniformity(**RUN, steps=1)  # the control


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (lambda: gpubn.sample()[:0], {}, "no networks"),
        (lambda: np.eye(2), {}, "self-loop"),
        (gpubn.sample, {"nodes": 4}, "`nodes` describes a new run"),
        (gpubn.sample, {"workers": 2}, "a run or a store"),
    ],
    ids=range(4),
)
def test_mistakes(source, options, message):
    with pytest.raises(ValueError, match=message):
        gpubn.stats(source(), **options)
