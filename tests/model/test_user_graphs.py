import numpy as np
import pytest

import gpubn
from gpubn.support.arrays import to_host
from tests.helpers import assert_same, from_arcs


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float16, np.float64])
def test_any_dtype_order_or_batching_gives_the_same_networks(dtype, backend):
    options = {"states": (2, 4), "alpha": 0.5, "seed": 3, "backend": backend}
    graphs = gpubn.sample(nodes=35, max_parents=2, count=6, seed=1, backend="numpy").adjacency()
    whole = gpubn.from_adjacency(graphs, **options)
    adjacency = np.asfortranarray(graphs.astype(dtype))
    assert np.array_equal(to_host(whole.adjacency()), graphs)
    assert_same(gpubn.from_adjacency(adjacency, **options), whole)
    assert_same(gpubn.from_adjacency(adjacency[4].tolist(), first=4, **options), whole[4:5])


def test_a_gpu_array_stays_on_the_gpu(cuda):
    adjacency = cuda.asarray(np.eye(3, k=1))
    assert gpubn.from_adjacency(adjacency).backend == "cuda"
    assert gpubn.from_adjacency(adjacency, backend="numpy")[0].arcs() == [(0, 1), (1, 2)]


@pytest.mark.parametrize(
    ("adjacency", "message"),
    [
        (np.zeros((2, 3)), r"not \(2, 3\)"),
        (np.zeros(4), r"not \(4,\)"),
        (np.zeros((0, 3, 3)), r"not \(0, 3, 3\)"),
        (np.broadcast_to(False, (5000, 5000)), "at most 4,096"),
        ([["0", "1"], ["0", "0"]], "must hold 0 and 1"),
        ([[0, 0.5], [0, 0]], r"graph 0 has 0\.5 at \[0, 1\]"),
        ([[0, 0], [np.nan, 0]], r"nan at \[1, 0\]"),
        ([np.zeros((3, 3)), np.diag([0, 0, 1])], "graph 1 has a self-loop at node 2"),
        ([np.eye(3, k=1), np.eye(3)[[1, 2, 0]]], "graph 1 has a cycle: 0 -> 1 -> 2 -> 0"),
    ],
    ids=range(9),
)
def test_errors_say_where(adjacency, message, backend):
    with pytest.raises(ValueError, match=message):
        gpubn.from_adjacency(adjacency, backend=backend)


def test_a_cycle_in_a_large_graph(backend):
    with pytest.raises(ValueError, match="70 -> 140 -> 70"):
        from_arcs(150, [(1, 70), (70, 140), (140, 70), (140, 3)], backend=backend)


def test_tables_that_cannot_fit(backend):
    with pytest.raises(ValueError, match="cpts=False"):
        gpubn.from_adjacency(np.tri(50, k=-1), backend=backend)
