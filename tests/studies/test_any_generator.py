"""`uniformity` on graphs that gpubn did not draw."""

import json

import networkx as nx
import numpy as np
import pytest

import gpubn
from tests.brute_force import graphs_in
from tests.processes import assert_one_line


def picked_uniformly(count, **space):
    graphs = graphs_in(**space)
    return graphs[np.random.default_rng(1).integers(len(graphs), size=count)]


def shuffled_triangles(count, nodes):
    """The usual recipe, which favours graphs that have many topological orders."""
    rng = np.random.default_rng(1)
    graphs = np.triu(rng.random((count, nodes, nodes)) < 0.5, 1)
    orders = rng.permuted(np.tile(np.arange(nodes), (count, 1)), axis=1)
    return graphs[np.arange(count)[:, None, None], orders[:, :, None], orders[:, None]]


def test_a_uniform_generator_passes_and_the_usual_recipe_fails(backend):
    options = {"kind": "dag", "seed": 1, "backend": backend}
    assert gpubn.uniformity(picked_uniformly(5000, nodes=4, kind="dag"), **options).uniform
    for nodes in (4, 9):
        assert (
            gpubn.uniformity(shuffled_triangles(2000, nodes), nodes=nodes, **options).p_value < 1e-9
        )


def test_graphs_outside_the_space_fail():
    graphs = picked_uniformly(500, nodes=4, kind="dag")
    split = sum(not nx.is_connected(nx.Graph(graph)) for graph in graphs)
    for space, cause in [
        ({}, f"{split} not connected, which only kind dag allows"),
        ({"kind": "dag", "max_parents": 2}, "max_parents up to 3 (limit 2)"),
        ({"kind": "dag", "min_arcs": 3}, f"arcs down to {graphs.sum(axis=(1, 2)).min()} (limit 3)"),
    ]:
        test = gpubn.uniformity(graphs, seed=1, **space)
        assert not test.uniform
        assert cause in repr(test).partition("outside the space: ")[2]


def test_a_list_of_networks_or_a_stream():
    run = {"nodes": 4, "count": 300, "seed": 1}
    nets = gpubn.sample(**run)
    for graphs in (list(nets), gpubn.stream(**run, batch_size=128)):
        assert gpubn.uniformity(graphs).tests == gpubn.uniformity(nets).tests


def test_graphs_of_several_sizes():
    with pytest.raises(ValueError, match="a graph has 4 nodes, and the first graph has 3"):
        gpubn.uniformity([np.zeros((3, 3)), np.zeros((4, 4))])


def test_a_generator_of_graph_objects():
    matrices = picked_uniformly(300, nodes=3)
    graphs = (nx.DiGraph(list(nx.DiGraph(matrix).edges)) for matrix in matrices)
    assert gpubn.uniformity(graphs, seed=1).p_value == gpubn.uniformity(matrices, seed=1).p_value


def test_a_store_is_held_to_its_own_space_unless_another_is_given(cli):
    cli("sample --nodes 8 --max-degree 3 --count 1000 --first 50 --seed 1 -o good")
    cli("sample --nodes 8 --max-degree 3 --count 1000 --seed 1 --steps 3 -o bad")
    assert "degree <= 3" in cli("uniformity good --seed 1").stdout
    cli("uniformity bad --seed 1", code=1)
    gpubn.load("good")[:].redraw().save("redrawn")
    assert_one_line(cli("uniformity redrawn", code=2), "do not record their space")
    cli("uniformity good --seed 1 --max-degree 4", code=1)


def test_a_npy_file(cli):
    pytest.importorskip("matplotlib")
    np.save("graphs.npy", picked_uniformly(3000, nodes=4, max_parents=2).astype(float))
    facts = json.loads(cli("uniformity graphs.npy --max-parents 2 --json --plot a.png").stdout)
    assert (facts["count"], facts["nodes"], facts["uniform"]) == (3000, 4, True)
    assert json.loads(cli("stats graphs.npy --json").stdout)["statistics"]["max_parents"][
        "values"
    ] == [1, 2]
    assert_one_line(cli("uniformity graphs.npy --nodes 5", code=2), "have 4 nodes")
    assert_one_line(cli("uniformity graphs.npy --steps 5", code=2), "--steps describes a new run")


@pytest.mark.parametrize(
    "contents", [np.ones((2, 3, 3)), np.zeros(5), np.array([{}]), b"", b"\x93NUMPY"], ids=range(5)
)
def test_a_npy_file_of_something_else(cli, tmp_path, contents):
    if isinstance(contents, bytes):
        (tmp_path / "a.npy").write_bytes(contents)
    else:
        np.save("a.npy", contents)
    assert_one_line(cli("uniformity a.npy", code=2), "a.npy does not hold adjacency matrices")


def test_files_that_are_not_one_whole_array(cli, tmp_path):
    graphs = picked_uniformly(200, nodes=3)
    with (tmp_path / "twice.npy").open("wb") as file:
        np.save(file, graphs)
        np.save(file, graphs)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "twice.npy").read_bytes()[:500])
    np.savez("zipped.npz", graphs)
    for name, cause in [("twice.npy", "stack"), ("cut.npy", "cut short"), ("zipped.npz", "a .npy")]:
        assert_one_line(cli(f"uniformity {name}", code=2), cause)


def test_consecutive_steps_of_a_chain_are_said_to_be_correlated():
    chain, steps = gpubn.Chains(nodes=6, seed=1, backend="numpy"), []
    chain.step(chain.default_steps)
    for _ in range(1500):
        chain.step()
        steps.append(chain.adjacency()[0])
    found = gpubn.uniformity(steps, seed=1)
    assert 4 <= found.thinning <= 64 and "correlated" in str(found)
    assert gpubn.uniformity(steps[:: 2 * found.thinning], seed=1).thinning == 1


@pytest.mark.parametrize(("nodes", "count"), [(1, 50), (3, 1), (4, 3000), (30, 200)])
def test_control_independent_graphs_are_not(nodes, count):
    graphs = gpubn.sample(nodes=nodes, count=count, cpts=False, seed=1)
    assert "correlated" not in str(gpubn.uniformity(graphs, seed=1))
