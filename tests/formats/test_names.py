"""A user's own names and probabilities, in the files that gpubn writes."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given

import gpubn
from gpubn.formats.decimals import PrintedTables
from gpubn.formats.registry import FORMATS
from tests.formats.examples import (
    STATES,
    assert_same,
    awkward_names,
    garden,
    networks,
    plain_names,
)
from tests.helpers import from_arcs


def text_of(network, format_name):
    return "".join(FORMATS[format_name].render(network))


def read_back(network, format_name):
    return FORMATS[format_name].read(text_of(network, format_name).encode())


@pytest.mark.parametrize("format_name", ["xmlbif", "bif", "net", "xdsl", "uai"])
@given(networks(plain_names, plain_names))
def test_a_round_trip_changes_nothing(format_name, network):
    assert_same(read_back(network, format_name), network, named=format_name != "uai")


@given(networks(awkward_names, awkward_names))
def test_xmlbif_holds_any_text(network):
    found = read_back(network, "xmlbif")
    assert_same(found, network)
    assert found.name == network.name


@pytest.mark.parametrize(("format_name", "lacks"), [("bif", '"\n\r'), ("net", '"\n\r\\')])
def test_a_name_that_is_accepted_comes_back(format_name, lacks):
    held = awkward_names.filter(set(lacks).isdisjoint)

    @given(networks(held if format_name == "bif" else plain_names, held))
    def check(network):
        FORMATS[format_name].check_names(network.batch.names)
        assert_same(read_back(network, format_name), network)

    check()


@pytest.mark.parametrize("format_name", ["xmlbif", "bif", "net", "xdsl", "uai"])
def test_a_drawn_network_with_long_tables_comes_back(format_name):
    drawn = gpubn.sample(nodes=4, arcs=6, states=(9, 11), seed=1)[0]
    once = read_back(drawn, format_name)
    assert_same(once, drawn)
    assert_same(read_back(once, format_name), drawn)


def test_a_users_probabilities_are_printed_as_typed():
    assert "1 0 0.6 0.4 0.3 0.7 0.2 0.8 0.1 0.9 1e-12 1<" in text_of(garden(), "xmlbif")


def test_every_float32_comes_back_by_way_of_float64():
    patterns = np.random.default_rng(0).integers(2**23, 0x3F800000, (100, 100), np.uint32)
    patterns[-1, -1] = 0x15AE43FD  # rounds twice
    values, even = patterns.view(np.float32), np.full(100, 0.01)
    network = from_arcs(3, [(0, 2), (1, 2)], tables=[even, even, np.dstack([values, 1 - values])])
    printed = "".join(PrintedTables(network[0], " ").whole(2)).split()[::2]
    assert np.array_equal(np.array(list(map(float, printed)), np.float32), values.ravel())


@pytest.mark.parametrize(
    ("ending", "node", "state", "message"),
    [
        ("net", "light-on", "no", "node name 'light-on'.*use xmlbif or bif"),
        ("net", "4_5", "no", "node name '4_5'"),
        ("net", "wet", "a\\b", "state 'a.*b' of node 'wet'"),
        ("bif", "wet", '5"', "state '5\"' of node 'wet'.*use xmlbif or xdsl$"),
        ("xdsl", "a b", "no", "node name 'a b'.*use xmlbif or bif$"),
        ("bifxml", "a\x01", "no", "use uai"),
        ("modelstring", "a:b", "no", "node name 'a:b'.*use dot or csv"),
        ("bif.gz", "wet", "no", "does not write gzipped"),
    ],
)
def test_a_name_that_cannot_be_held_stops_the_writing(ending, node, state, message, tmp_path):
    network = garden([node, "rain", "hose"], [[state, "yes"], *STATES[1:]])
    with pytest.raises(ValueError, match=message):
        network.write(tmp_path / "new" / f"a.{ending}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("title", ["Dog-Problem", 'a "b"\n\x01\\', "network"])
@pytest.mark.parametrize("ending", ["bifxml", "bif", "net"])
def test_no_title_keeps_a_file_from_being_written_and_read(ending, title, tmp_path):
    garden(title=title).write(path := tmp_path / f"a.{ending}")
    assert_same(gpubn.read(path), garden())
    assert_same(gpubn.from_pyagrum(pytest.importorskip("pyagrum").loadBN(str(path))), garden())


@pytest.mark.parametrize(
    ("ending", "reader"), [("bifxml", "XMLBIFReader"), ("bif", "BIFReader"), ("net", "NETReader")]
)
def test_pgmpy_reads_a_named_network(ending, reader, tmp_path):
    garden().write(path := tmp_path / f"a.{ending}")
    model = getattr(pytest.importorskip("pgmpy.readwrite"), reader)(str(path)).get_model()
    assert_same(gpubn.from_pgmpy(model), garden())


def test_dot_quotes_what_is_no_plain_name():
    lines = text_of(garden(['a "b"\\', "Node", "x&lt;"], title="my net"), "dot").splitlines()
    assert lines == [
        'digraph "my net" {',
        r'  "a \"b\"\\";',
        '  "Node";',
        '  "x&lt;" [label="x&amp;lt;"];',
        r'  "Node" -> "a \"b\"\\";',
        r'  "x&lt;" -> "a \"b\"\\";',
        "}",
    ]


def test_a_name_in_a_csv_header_is_never_a_formula():
    header = next(csv.reader(io.StringIO(text_of(garden(["=1+1", "-2.5", 'a,"b"']), "csv"))))
    assert header == ["'=1+1", "-2.5", 'a,"b"']
    with pytest.raises(ValueError, match="cannot tell"):
        text_of(garden(["=a", "'=a", "b"]), "csv")
