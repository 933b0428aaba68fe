"""A network that a user brings keeps its tables, and is one distribution in every call and file."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import gpubn
from gpubn.support.arrays import to_host
from tests.helpers import from_arcs, sprinkler
from tests.processes import assert_one_line

FORMS = {
    "network": lambda net: net,
    "store": lambda net: net.save("kept", overwrite=True),
    "networkx": lambda net: net.to_networkx(),
    "pgmpy": lambda net: net.to_pgmpy(),
    "pyagrum": lambda net: net.to_pyagrum(),
}


@pytest.fixture(params=FORMS)
def model(request, cli):
    if request.param in ("networkx", "pgmpy", "pyagrum"):
        pytest.importorskip(request.param)
    return FORMS[request.param](sprinkler())


def test_a_model_keeps_its_states_and_tables(model, backend):
    net = sprinkler()
    for given, count in ((model, 1), ([model, net], 2), (iter([net.to(backend), model]), 2)):
        found = gpubn.from_adjacency(given, first=3, seed=1, backend=backend)
        assert (list(found.ids), found.backend) == ([3, 4][:count], backend)
        assert (found.names, found.state_names) == (net.names, net.state_names)
        assert np.array_equal(to_host(found.probabilities), np.tile(net.probabilities, count))


def test_tables_follow_their_nodes_into_another_order(model):
    net, order = sprinkler(), [2, 0, 1]
    moved = gpubn.from_adjacency(model, names=[net.names[node] for node in order])[0]
    data = net.simulate(50, seed=1)
    assert moved.state_names == [net.state_names[node] for node in order]
    assert moved.log_prob(data[:, order]) == pytest.approx(net.log_prob(data))
    assert np.array_equal(gpubn.from_adjacency([net, moved])[1].probabilities, net.probabilities)


def test_options_ask_for_fresh_tables_or_other_states(model):
    fresh = gpubn.from_adjacency(model, alpha=1, seed=1)
    assert fresh.state_names == sprinkler().state_names
    assert fresh.probabilities.min() > 0
    assert gpubn.from_adjacency(model, cpts=False).probabilities is None
    assert gpubn.from_adjacency(model, states=4).states.tolist() == [[4, 4, 4]]
    renamed = gpubn.from_adjacency(model, state_names=[[1, 2, 3], [1, 2], [1, 2]])
    assert np.array_equal(renamed.probabilities, sprinkler().probabilities)
    with pytest.raises(ValueError, match="'wet' needs 3 `state_names`"):
        gpubn.from_adjacency(model, state_names=[[1, 2]] * 3)


def test_drawn_networks_keep_their_own_states(backend):
    nets = gpubn.sample(nodes=5, states=(2, 4), count=4, seed=1, backend=backend)
    assert np.array_equal(
        gpubn.from_adjacency(list(nets)).probabilities, to_host(nets.probabilities)
    )
    for graphs in (nets, nets.without_tables()):
        found = gpubn.from_adjacency(graphs, seed=1)
        assert found.backend == backend
        assert np.array_equal(to_host(found.states), to_host(nets.states))


def test_fresh_tables_on_binary_networks_are_those_of_their_matrices():
    nets = gpubn.sample(nodes=5, count=3, seed=1, backend="numpy")
    found, expected = (gpubn.from_adjacency(x, alpha=2, seed=1) for x in (nets, nets.adjacency()))
    assert np.array_equal(found.probabilities, expected.probabilities)


def test_what_cannot_be_one_batch_is_refused_unless_only_graphs_count():
    net = sprinkler()
    other = sprinkler(state_names=[["dry", "damp", "soaked"], ["FALSE", "TRUE"], ["on", "off"]])
    for mixed, message in (
        ([net, other], "differ in those names"),
        ([net, net.adjacency()], "others do not"),
    ):
        with pytest.raises(ValueError, match=message):
            gpubn.from_adjacency(mixed)
        assert len(gpubn.from_adjacency(mixed, cpts=False)) == 2
        assert gpubn.stats(mixed)["arcs"].mean == 3


def test_calls_that_take_a_source_take_a_list_of_networks(cli):
    nets = [sprinkler().redraw(seed=1)[0], sprinkler()]
    assert gpubn.infer(nets, index=1).marginals == gpubn.infer(nets[1]).marginals
    gpubn.export(nets, "files", format="bif")
    assert np.array_equal(gpubn.read("files/network000001.bif").cpt("wet"), nets[1].cpt("wet"))


def star(row):
    tables = [[0.5, 0.5]] + [[row, [0.5, 0.25, 0.25]]] * 50
    return from_arcs(51, [(0, child) for child in range(1, 51)], tables=tables)


def test_rows_that_miss_1_do_not_compound(backend, cli):
    star([0.33] * 3)[0].write("thirds.bif")
    assert "0.33," not in Path("thirds.bif").read_text()
    for nets in (star([0.33] * 3), gpubn.read("thirds.bif"), star([0.335] * 3)):
        assert to_host(nets.to(backend).marginals())[0, 0, :2] == pytest.approx(0.5, abs=1e-6)


@pytest.mark.parametrize("row", [[0.3333333] * 3, [0.1, 0.2, 0.7], [1, 1e-12, 0]], ids=str)
def test_rows_that_miss_only_by_rounding_are_left_alone(row):
    assert np.array_equal(star(row)[0].cpt(1)[0], np.float32(row))


def test_a_store_of_rows_that_miss_1_is_read_as_distributions(cli):
    exact = gpubn.from_adjacency([star([0.1, 0.2, 0.7]), star([0.33] * 3)])
    entries = np.where(exact.probabilities == np.float32(1 / 3), 0.33, exact.probabilities)
    assert not np.array_equal(entries, exact.probabilities)
    tables = replace(exact.batch.tables, probabilities=entries)
    store = gpubn.Networks(replace(exact.batch, tables=tables)).save("earlier")
    assert np.array_equal(store[:].probabilities, exact.probabilities)
    assert np.array_equal(store[1].probabilities, exact[1].probabilities)


ESCAPES = """network "t\x1b]0;title\x07" { }
variable "a\x1b[2J" { type discrete [ 2 ] { "y\x9b31m", n }; }
variable b { type discrete [ 2 ] { y, n }; }
probability ( "a\x1b[2J" ) { table 0.5, 0.5; }
probability ( b | "a\x1b[2J" ) { default 0.5, 0.5; }
"""


@pytest.mark.parametrize(
    "line",
    [
        "info a.bif",
        "infer a.bif",
        "infer a.bif --given 0=0",
        "sample --structure a.bif",
        "simulate a.bif --rows 1 --hidden 1 --seed 1 -o a.parquet",
    ],
)
def test_names_reach_the_terminal_as_text(cli, line):
    Path("a.bif").write_text(ESCAPES, encoding="utf-8")
    shown = cli(line).output
    assert "\\x1b" in shown
    assert shown.replace("\n", "").isprintable()
    assert repr(gpubn.read("a.bif")).isprintable()
    assert json.loads(cli("info a.bif --json").stdout)["names"][0] == "a\x1b[2J"


@pytest.mark.parametrize(
    ("sound", "damaged"),
    [
        (b"}  ", b"} )"),
        (b"'|b1'", b"'|,1'"),
        (b"'descr'", b"['des']"),
        (b"(2, 3, 3), }" + b" " * 20, b"(99999999999999999999, 3, 3), } "),
        (b"(2, 3, 3), }", b"(-2, 3, 3),}"),
    ],
    ids=range(5),
)
def test_a_damaged_npy_header_is_an_error(cli, sound, damaged):
    np.save("a.npy", np.zeros((2, 3, 3), bool))
    Path("a.npy").write_bytes(Path("a.npy").read_bytes().replace(sound, damaged))
    assert_one_line(cli("stats a.npy", code=2), "a.npy", "damaged")
