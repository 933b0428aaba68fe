import re

import pytest
from hypothesis import given

import gpubn
from gpubn.formats.xdsl import read_xdsl, to_xdsl
from tests.formats.examples import XDSL, assert_same, awkward_names, edited, garden, networks

DETERMINISTIC = re.sub(
    r'<cpt (id="wet".*?)<probabilities>.*?</cpt>',
    r"<deterministic \1<resultingstates>no yes no no yes yes</resultingstates></deterministic>",
    XDSL,
    count=1,
    flags=re.DOTALL,
)


def test_a_deterministic_node_gets_a_table_of_zeros_and_ones(read):
    network = read("a.xdsl", DETERMINISTIC)
    assert network.cpt("wet")[..., 1].tolist() == [[0, 0, 1], [1, 0, 1]]
    assert network.cpt("hose").tolist() == garden().cpt("hose").tolist()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (("deterministic", "noisymax"), "'wet' is of the kind 'noisymax'"),
        (("deterministic", "decision"), "'wet' is of the kind 'decision'"),
        (("yes yes<", "yes<"), "'wet' must list 6 resulting states"),
        (("yes yes<", "yes yes no<"), "'wet' must list 6 resulting states"),
        (("yes yes<", "yes maybe<"), "'wet' results in 'maybe'"),
        (("<probabilities>0.75 0.25</probabilities>", ""), "'rain' has 0 probabilities elements"),
        (("</nodes>", '</nodes><dynamic><cpt id="rain" order="1"/></dynamic>'), "dynamic network"),
        (("smile", "BIF"), "not XDSL"),
    ],
)
def test_a_fault_is_named(read, changes, message):
    with pytest.raises(ValueError, match=message):
        read("a.xdsl", edited(DETERMINISTIC, *changes))


@given(networks(awkward_names.filter(lambda name: name.split() == [name]), awkward_names))
def test_any_text_comes_back_in_its_place(network):
    found = read_xdsl("".join(to_xdsl(network)).encode())
    assert_same(found, network)
    assert found.name == network.name


def test_parents_are_written_before_their_children():
    assert re.findall(r'<cpt id="(\w+)"', "".join(to_xdsl(garden()))) == ["rain", "hose", "wet"]


def test_pgmpy_reads_what_gpubn_writes_and_back(tmp_path):
    readwrite = pytest.importorskip("pgmpy.readwrite")
    drawn = gpubn.sample(nodes=12, max_parents=3, states=(2, 4), seed=4)[0]
    drawn.write(tmp_path / "a.xdsl")
    model = readwrite.XDSLReader(str(tmp_path / "a.xdsl")).get_model()
    for node, name in enumerate(drawn.names):
        table = model.get_cpds(name)
        assert table.variables[1:] == [drawn.names[parent] for parent in drawn.parents(node)]
        assert table.get_values().T.ravel().tolist() == drawn.cpt(node).ravel().tolist()
    readwrite.XDSLWriter(garden().to_pgmpy()).write(str(tmp_path / "b.xdsl"))
    assert_same(gpubn.read(tmp_path / "b.xdsl"), garden())


@pytest.mark.parametrize("ending", ["xdsl", "uai"])
def test_pyagrums_files_are_read_only_if_no_rows_can_be_permuted(ending, tmp_path):
    pyagrum, path = pytest.importorskip("pyagrum"), tmp_path / f"a.{ending}"
    pyagrum.saveBN(garden().to_pyagrum(), str(path))
    with pytest.raises(ValueError, match=r"pyAgrum wrote it.*XMLBIF"):
        gpubn.read(path)
    tables = [[0.75, 0.25], [[0.5, 0.5], [0.125, 0.875]]]
    chain = gpubn.from_adjacency([[0, 1], [0, 0]], tables=tables)[0]
    pyagrum.saveBN(chain.to_pyagrum(), str(path))
    assert_same(gpubn.read(path), chain)
