"""The public functions: their keywords, their warnings, and `stream`'s batches."""

import inspect
import math
import warnings
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpubn
from gpubn.cli import main
from gpubn.runs.options import SPACE_OPTIONS
from gpubn.runs.run import Run
from tests.helpers import assert_same, joined

CALL_OF = {"sample": "sample_to", "simulate": "simulate_to"}
KEYWORD_OF = {"words": "source", "output": "path", "file_format": "format", "no_cpts": "cpts"}


def keywords(name):
    return inspect.signature(getattr(gpubn, name)).parameters


@pytest.mark.parametrize("command", main.commands)
def test_each_flag_of_a_command_is_a_keyword_of_its_call(command):
    flags = {KEYWORD_OF.get(each.name, each.name) for each in main.commands[command].params}
    plotting = {"plot", "overwrite"} if command == "stats" else set()  # a method of the result
    assert flags - {"as_json"} - plotting <= keywords(CALL_OF.get(command, command)).keys()


@pytest.mark.parametrize(
    "name", ["sample", "stream", "sample_to", "stats", "uniformity", "count", "Chains"]
)
def test_keywords_are_spelled_out_and_a_typo_names_the_call(name):
    assert set(SPACE_OPTIONS) <= keywords(name).keys()
    with pytest.raises(TypeError, match=rf"{name}\b.*'max_degre'"):
        getattr(gpubn, name)(max_degre=3)


def test_the_calls_that_draw_take_all_of_samples_keywords():
    for name in ("stream", "sample_to"):
        assert keywords("sample").keys() <= keywords(name).keys()


def test_chains_take_nothing_about_tables():
    for name in ("alpha", "states", "cpts", "steps"):
        with pytest.raises(TypeError, match=name):
            gpubn.Chains(**{name: 3})


@pytest.mark.parametrize("value", ["False", "no", [], [[0.5, 0.5]], 2, 0.5], ids=repr)
def test_a_flag_is_true_or_false(cli, value):
    net = gpubn.sample_to("run")[0]
    net.write("a.bif")
    calls = [
        lambda: gpubn.sample(cpts=value),
        lambda: gpubn.from_adjacency([[0]], cpts=value),
        lambda: gpubn.sample_to("run", overwrite=value),
        lambda: gpubn.sample_to("run", resume=value),
        lambda: net.save("run", overwrite=value),
        lambda: net.write("a.bif", overwrite=value),
        lambda: gpubn.export(net, "a.bif", overwrite=value),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="must be True or False"):
            call()


def test_a_pair_of_sizes_is_not_blamed_on_its_comma():
    with pytest.raises(ValueError, match=r"`nodes` must be one number, not \(5, 20\)$"):
        gpubn.sample(nodes=(5, 20))


def test_too_few_steps_give_a_warning_at_the_callers_line(cli):
    calls = [gpubn.sample, gpubn.stream, gpubn.stats, lambda **o: gpubn.sample_to("run", **o)]
    for call in calls:
        with pytest.warns(gpubn.BiasWarning, match="5 steps.*default is 130") as caught:
            call(steps=5, count=2)
        assert caught[0].filename == __file__
    assert "may be biased" in repr(gpubn.load("run")[:])
    with warnings.catch_warnings(action="error"):
        gpubn.sample(steps=130)
        assert "biased" in repr(gpubn.sample(method="paper"))


@given(st.integers(1, 40), st.integers(1, 50), st.none() | st.integers(1, 15))
def test_batches_have_the_size_that_is_asked_for(count, size, chains):
    options = {"nodes": 4, "count": count, "first": 3, "method": "exact", "seed": 1}
    batches = list(gpubn.stream(**options, batch_size=size, chains=chains, backend="numpy"))
    assert list(map(len, batches)) == [size] * (count // size) + [count % size] * (count % size > 0)
    assert_same(joined(batches), gpubn.sample(**options, backend="numpy"))


def test_an_endless_stream(backend, monkeypatch):
    monkeypatch.setattr(Run, "networks_within", lambda *_: 10)
    options = {"nodes": 5, "first": 2**40, "seed": 1, "backend": backend}
    batches = islice(gpubn.stream(**options, batch_size=4, count=math.inf), 5)
    assert_same(joined(batches), gpubn.sample(**options, count=20))
    with pytest.raises(ValueError, match="`count`"):
        gpubn.sample(count=math.inf)


def test_the_defaults_that_help_shows_are_the_real_ones():
    shown = {name: each.default for name, each in keywords("sample").items()}
    assert (shown["nodes"], shown["states"], shown["method"]) == (10, 2, "auto")
    assert_same(gpubn.sample(**shown | {"seed": 1}), gpubn.sample(seed=1))
