from itertools import product

import pytest

import gpubn


@pytest.fixture(params=[1, 0.01])
def written(request, tmp_path):
    """Unequal state counts and more than ten nodes, so any slip in the order shows."""
    network = gpubn.sample(nodes=12, max_parents=3, states=(2, 4), alpha=request.param, seed=4)[0]
    network.write(tmp_path / "a.bifxml")
    return network, str(tmp_path / "a.bifxml")


def entries_by_name(network):
    for node in range(network.nodes):
        table, family = network.cpt(node), [*network.parents(node), node]
        for states in product(*map(range, table.shape)):
            named = {f"node{v}": f"state{s}" for v, s in zip(family, states, strict=True)}
            yield f"node{node}", named, float(table[states])


def test_pgmpy_reads_identical_probabilities(written):
    network, path = written
    model = pytest.importorskip("pgmpy.readwrite").XMLBIFReader(path).get_model()
    assert model.check_model()
    assert set(model.edges) == {(f"node{i}", f"node{j}") for i, j in network.arcs()}
    for node, states, probability in entries_by_name(network):
        assert model.get_cpds(node).get_value(**states) == probability


def test_pyagrum_reads_identical_probabilities(written):
    network, path = written
    model = pytest.importorskip("pyagrum").loadBN(path)
    assert model.sizeArcs() == len(network.arcs())
    for node, states, probability in entries_by_name(network):
        assert model.cpt(node)[states] == probability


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


def test_an_unknown_ending_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"\.bifxml"):
        gpubn.sample()[0].write(tmp_path / "a.docx")
