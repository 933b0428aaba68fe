import json
import re
import sys
import tracemalloc
from dataclasses import replace
from fractions import Fraction
from itertools import product
from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpubn
from gpubn.formats.registry import FORMATS
from gpubn.inputs.names import Names
from gpubn.model.structure import Structure
from gpubn.tables.layout import Tables
from tests.strategies import seeds

WITH_TABLES = ["xmlbif", "bif", "net", "uai"]
GRAPH_ONLY = ["dot", "modelstring", "csv"]


@pytest.fixture(params=[1, 0.01], scope="module")
def network(request):
    """Unequal state counts and more than ten nodes, so any slip in the order shows."""
    return gpubn.sample(nodes=12, max_parents=3, states=(2, 4), alpha=request.param, seed=4)[0]


def text_of(network, format_name):
    return "".join(FORMATS[format_name].render(network))


def numbers_in(text):
    return re.findall(r"(?<![\"\w])\d\.\d+", text)


def star(states, probabilities):
    """The last node is a child of all the others."""
    nodes, entries = len(states), np.float32(probabilities)
    structure = Structure(
        ((),) * (nodes - 1) + (tuple(range(nodes - 1)),), states, Names.default(nodes)
    )
    graph = structure.repeated(np, gpubn.sample(nodes=nodes, seed=1).origin, range(1))
    return gpubn.Network(replace(graph, tables=Tables(entries, np.array([0, len(entries)]), True)))


def named_arcs(network):
    return {(f"node{parent}", f"node{child}") for parent, child in network.arcs()}


def entries_by_name(network):
    for node in range(network.nodes):
        table, family = network.cpt(node), [*network.parents(node), node]
        for states in product(*map(range, table.shape)):
            named = {f"node{v}": f"state{s}" for v, s in zip(family, states, strict=True)}
            yield f"node{node}", named, float(table[states])


def assert_pgmpy_holds(model, network):
    assert model.check_model()
    assert set(model.edges) == named_arcs(network)
    for node, states, probability in entries_by_name(network):
        assert model.get_cpds(node).get_value(**states) == probability


def assert_pyagrum_holds(model, network):
    arcs = {tuple(model.variable(end).name() for end in arc) for arc in model.arcs()}
    assert arcs == named_arcs(network)
    for node, states, probability in entries_by_name(network):
        assert model.cpt(node)[states] == probability


@pytest.mark.parametrize(
    ("ending", "reader"), [("bifxml", "XMLBIFReader"), ("bif", "BIFReader"), ("net", "NETReader")]
)
def test_pgmpy_reads_identical_probabilities(network, ending, reader, tmp_path):
    read = getattr(pytest.importorskip("pgmpy.readwrite"), reader)
    network.write(path := tmp_path / f"a.{ending}")
    assert_pgmpy_holds(read(str(path)).get_model(), network)


@pytest.mark.parametrize("ending", ["bifxml", "bif", "net"])
def test_pyagrum_reads_identical_probabilities(network, ending, tmp_path):
    network.write(path := tmp_path / f"a.{ending}")
    assert_pyagrum_holds(pytest.importorskip("pyagrum").loadBN(str(path)), network)


def test_to_pgmpy(network):
    pytest.importorskip("pgmpy")
    assert_pgmpy_holds(network.to_pgmpy(), network)


def test_to_pyagrum(network):
    pytest.importorskip("pyagrum")
    assert_pyagrum_holds(network.to_pyagrum(), network)


def test_to_networkx(network):
    pytest.importorskip("networkx")
    graph = network.to_networkx()
    assert set(graph.edges) == named_arcs(network)
    for node in range(network.nodes):
        assert np.array_equal(graph.nodes[f"node{node}"]["cpt"], network.cpt(node))
    bare = gpubn.sample(nodes=2, kind="dag", arcs=0, cpts=False)[0].to_networkx()
    assert dict(bare.nodes) == {
        name: {"states": ("state0", "state1")} for name in ("node0", "node1")
    }


@pytest.mark.parametrize("library", ["networkx", "pgmpy", "pyagrum"])
def test_a_missing_library_is_named(network, library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ImportError, match=f"pip install {library}"):
        getattr(network, f"to_{library}")()


@pytest.mark.parametrize("converter", ["to_pgmpy", "to_pyagrum"])
def test_a_model_needs_tables(converter):
    with pytest.raises(ValueError, match="no tables"):
        getattr(gpubn.sample(cpts=False)[0], converter)()


def read_uai(text):
    """{scope: {states: value}}. A scope ends in its child, and its last variable runs fastest."""
    words = iter(text.split())

    def counted(kind):
        return [kind(next(words)) for _ in range(int(next(words)))]

    assert next(words) == "BAYES"
    sizes = counted(int)
    scopes = counted(lambda size: tuple(int(next(words)) for _ in range(int(size))))
    tables = {
        scope: dict(zip(product(*(range(sizes[v]) for v in scope)), counted(float), strict=True))
        for scope in scopes
    }
    assert not list(words)
    return tables


def read_net_tables(text):
    """The brackets of each table, as nested lists."""
    tables = re.findall(r"data = (.*?);", text, re.DOTALL)
    return [
        json.loads(",".join(table.split()).translate(str.maketrans("()", "[]"))) for table in tables
    ]


@given(st.integers(1, 12), st.integers(2, 5), st.sampled_from([1e-3, 1, 100]), seeds)
def test_every_format_holds_any_network(nodes, most_states, alpha, seed):
    options = {"nodes": nodes, "kind": "dag", "max_parents": 3, "states": (2, most_states)}
    network = gpubn.sample(**options, alpha=alpha, seed=seed, steps=50, backend="numpy")[0]
    text = {name: text_of(network, name) for name in FORMATS}
    names = [f"node{node}" for node in range(nodes)]

    for name in WITH_TABLES:
        assert list(map(float, numbers_in(text[name]))) == network.probabilities.tolist()
    assert read_uai(text["uai"]) == {
        (*network.parents(node), node): dict(np.ndenumerate(network.cpt(node)))
        for node in range(nodes)
    }
    assert read_net_tables(text["net"]) == [network.cpt(node).tolist() for node in range(nodes)]

    assert re.findall(r"^  (\w+);", text["dot"], re.MULTILINE) == names
    assert set(re.findall(r"(\w+) -> (\w+);", text["dot"])) == named_arcs(network)
    families = [re.split("[|:]", family) for family in text["modelstring"][1:-2].split("][")]
    assert [child for child, *_ in families] == names
    assert {(parent, child) for child, *rest in families for parent in rest} == named_arcs(network)
    header, *rows = (line.split(",") for line in text["csv"].splitlines())
    assert header == names
    assert np.array_equal(np.array(rows, int), network.adjacency())


def test_a_model_string_is_in_bnlearns_notation():
    assert text_of(star([2, 2, 2], []), "modelstring") == "[node0][node1][node2|node0:node1]\n"


@pytest.mark.parametrize("format_name", WITH_TABLES)
def test_numbers_are_exact_throughout_a_long_table(format_name):
    states = [3, 5, 7, 11, 13]
    units = np.random.default_rng(0).integers(0, 2**24, sum(states[:-1]) + prod(states))
    units[:4] = 0, 1, 2**24 - 1, 2**24
    printed = numbers_in(text_of(star(states, units / 2**24), format_name))
    assert [Fraction(number) * 2**24 for number in printed] == units.tolist()


@pytest.mark.parametrize("format_name", WITH_TABLES)
def test_a_huge_table_is_never_all_in_memory_as_text(format_name, tmp_path):
    states = [100, 100, 200]
    network = star(states, np.full(sum(states[:-1]) + prod(states), 0.5))
    tracemalloc.start()
    try:
        network.write(tmp_path / "a", format_name)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < (tmp_path / "a").stat().st_size / 2
    (tmp_path / "a").unlink()


@pytest.mark.parametrize("format_name", GRAPH_ONLY)
def test_graph_formats_need_no_tables(format_name, tmp_path):
    gpubn.sample(seed=1, cpts=False)[0].write(tmp_path / "a", format=format_name)
    assert (tmp_path / "a").read_text() == text_of(gpubn.sample(seed=1)[0], format_name)


def test_a_file_is_replaced_only_when_asked_and_only_whole(tmp_path):
    path = tmp_path / "a.bifxml"
    path.write_text("mine")
    with pytest.raises(FileExistsError):
        gpubn.sample()[0].write(path)
    with pytest.raises(ValueError, match="no tables"):
        gpubn.sample(cpts=False)[0].write(path, overwrite=True)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "mine")]
    gpubn.sample()[0].write(path, overwrite=True)
    assert path.read_text().startswith("<?xml")


@pytest.mark.parametrize(
    ("name", "format_name", "message"),
    [("a.docx", None, r"\.bifxml"), ("a.BIF", "net", "contradicts"), ("a", "word", "modelstring")],
)
def test_an_unclear_format_is_refused(name, format_name, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        gpubn.sample()[0].write(tmp_path / "new" / name, format_name)
    assert not list(tmp_path.iterdir())


def test_a_joint_potential_is_not_read_as_a_conditional_one(tmp_path):
    nodes = "".join(f'node {name} {{ states = ("x" "y"); }}\n' for name in "ab")
    potentials = "potential (a) { data = (1 1); } potential (b a) { data = (1 1 1 1); }"
    (tmp_path / "a.net").write_text(f"net {{}}\n{nodes}{potentials}")
    with pytest.raises(ValueError, match="'b' shares a joint potential"):
        gpubn.read(tmp_path / "a.net")
