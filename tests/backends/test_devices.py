"""Work runs where its arrays are. The emulator raises if a kernel meets another device's array."""

import tracemalloc

import numpy as np
import pytest

import gpubn
from gpubn.support.arrays import as_array, to_host
from tests.emulator.arrays import DeviceArray, ForeignArray, current
from tests.helpers import assert_same, joined

RUN = {"nodes": 9, "method": "chain", "max_degree": 3, "states": (2, 3), "count": 12, "seed": 1}
QUERIES = {
    "adjacency": lambda nets: nets.adjacency(),
    "statistics": lambda nets: nets.statistics()["longest_path"],
    "d_separated": lambda nets: nets.d_separated(0, 5, [2]),
    "markov_blanket": lambda nets: nets.markov_blanket(3),
    "cpdag": lambda nets: nets.cpdag(),
    "simulate": lambda nets: nets.simulate(5, seed=1, do={1: 0}, first_row=3),
    "log_prob": lambda nets: nets.log_prob(np.zeros((2, 9), int)),
    "slice": lambda nets: nets[3:7].batch.tables.offsets,
    "steps": lambda nets: nets[::-2].probabilities,
    "mask": lambda nets: nets[np.arange(12) % 3 == 0].probabilities,
}


@pytest.fixture
def cupy(emulate):
    return emulate()


@pytest.fixture
def on_second(cupy):
    with cupy.cuda.Device(1):
        return gpubn.sample(**RUN, backend="cuda")


@pytest.fixture
def on_host():
    return gpubn.sample(**RUN, backend="numpy")


def test_control_the_emulator_refuses_another_devices_array(on_second):
    with pytest.raises(ValueError, match="device 1 was used on 0"):
        on_second.states + 1


@pytest.mark.parametrize("query", QUERIES)
def test_a_query_runs_on_its_batchs_device(cupy, on_second, on_host, query):
    answer = QUERIES[query](on_second)
    assert np.allclose(answer.get(), QUERIES[query](on_host))
    assert (answer.device.id, cupy.cuda.Device().id, cupy.contexts) == (1, 0, {1})


def test_networks_leave_any_device(on_second, on_host):
    assert [net.arcs() for net in on_second] == [net.arcs() for net in on_host]
    moved = on_second.to("cuda")
    assert moved.probabilities.device.id == 0
    assert_same(moved, on_host)


def test_a_stream_stays_on_the_device_that_it_began_on(cupy, on_host):
    with cupy.cuda.Device(1):
        stream = gpubn.stream(**RUN, chains=5, backend="cuda")
    batches = []
    for batch in stream:
        assert (batch.states.device.id, cupy.cuda.Device().id) == (1, 0)
        batches.append(batch.to_numpy())
    assert_same(joined(batches), on_host)
    assert cupy.contexts == {1}


def test_chains_stay_on_their_device(cupy):
    with cupy.cuda.Device(1):
        chains = gpubn.Chains(chains=3, seed=1, backend="cuda")
    chains.step(9)
    expected = gpubn.sample(count=3, seed=1, steps=9, backend="numpy").adjacency()
    assert np.array_equal(chains.adjacency().get(), expected)
    assert cupy.contexts == {1}


def test_a_users_graphs_get_their_tables_where_they_are(cupy, on_second):
    assert gpubn.from_adjacency(on_second.adjacency()).probabilities.device.id == 1
    assert cupy.contexts == {1}


def test_data_from_another_device_is_brought_over(cupy, on_second, on_host):
    data = on_host.simulate(4, seed=1)
    assert np.allclose(on_second.log_prob(cupy.asarray(data)).get(), on_host.log_prob(data))


@pytest.mark.parametrize(
    ("options", "column"), [({}, "parents"), ({"nodes": 200, "max_degree": 2, "steps": 9}, "arcs")]
)
def test_a_store_is_written_from_any_device(cupy, tmp_path, options, column):
    with cupy.cuda.Device(1):
        batch = gpubn.sample(**RUN | options, backend="cuda")
    assert batch.save(tmp_path).source.manifest.graph_column == column
    assert ("list_arcs" in cupy.launches) == (column == "arcs")
    assert_same(gpubn.load(tmp_path)[:], batch)


@pytest.fixture(params=["torch", "jax.dlpack"])
def foreign(request, cuda, monkeypatch):
    """Turns a CuPy array into another library's. Without a GPU, into a stand-in for one."""
    if cuda.ndarray is DeviceArray:
        return ForeignArray
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    return pytest.importorskip(request.param).from_dlpack


def test_any_dlpack_array_is_taken_without_a_copy(cuda, foreign, on_host):
    nets = gpubn.sample(**RUN, backend="cuda")
    data, graphs = nets.simulate(4, seed=1), nets.adjacency()
    mask = cuda.asarray(np.arange(12) % 3 == 0)

    assert np.array_equal(nets.log_prob(foreign(data)).get(), nets.log_prob(data).get())
    assert np.allclose(on_host.log_prob(foreign(data)), nets.log_prob(data).get())
    rebuilt = gpubn.from_adjacency(foreign(graphs), cpts=False)
    assert rebuilt.backend == "cuda"
    assert np.array_equal(rebuilt.batch.parent_sets.get(), on_host.batch.parent_sets)
    assert nets[foreign(mask)].ids.tolist() == on_host[foreign(mask)].ids.tolist() == [0, 3, 6, 9]

    shared = as_array(foreign(data))
    shared[...] = 7
    assert (data.get() == 7).all()


FED_BACK = {
    "a node": lambda nets, order, data: nets.markov_blanket(order[0, 2]),
    "nodes": lambda nets, order, data: nets.d_separated(order[0, 0], [order[0, 8]], order[0, 1:3]),
    "one network's node": lambda nets, order, data: nets[0].cpt(order[0, 8]),
    "places": lambda nets, order, data: nets[[order[0, 0], order[0, 1]]].states,
    "a state": lambda nets, order, data: nets[:1].most_probable({3: data[0, 0, 3]}),
    "no state": lambda nets, order, data: nets.most_probable({3: data[0, 0, 3] | gpubn.MISSING}),
    "columns": lambda nets, order, data: nets[:1].most_probable({"node3": data[0, :, 3]}),
    "a list of data": lambda nets, order, data: nets.log_prob(list(data)),
    "a list of graphs": lambda nets, order, data: nets.compare(list(nets.cpdag())[::-1])["shd"],
}


@pytest.mark.parametrize("question", FED_BACK)
def test_parts_of_answers_serve_as_arguments_as_they_do_on_numpy(cuda, on_host, question):
    found, expected = (
        to_host(FED_BACK[question](nets, nets.topological_order(), nets.simulate(4, seed=1)))
        for nets in (on_host.to("cuda"), on_host)
    )
    assert found.shape == expected.shape and np.allclose(found, expected)


def test_a_store_takes_a_place_from_the_gpu(cuda, on_host, tmp_path):
    assert on_host.save(tmp_path)[cuda.arange(5)[3]].id == 3


@pytest.mark.parametrize("cell", ["state0", object()], ids=["text", "objects"])
def test_an_array_that_no_gpu_can_hold_is_refused_with_advice(backend, on_host, cell):
    with pytest.raises(ValueError, match="names of states go in a data frame"):
        on_host.to(backend).log_prob(np.full((2, 9), cell))


def test_a_selection_takes_little_more_memory_than_it_holds(backend):
    """The emulator's arrays are NumPy's, so without a GPU this sees the CUDA backend's too."""
    nets = gpubn.sample(nodes=12, count=1500, seed=1, backend=backend)
    mask = np.arange(len(nets)) % 2 == 0
    nets[mask]  # compiles
    tracemalloc.start()
    try:
        chosen = nets[mask]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.3 * chosen.nbytes
    expected = np.concatenate([net.probabilities for net in list(nets)[::2]])
    assert np.array_equal(to_host(chosen.probabilities), expected)


@pytest.mark.parametrize("dtype", [np.longdouble, ">i4", np.float16], ids=str)
def test_host_arrays_of_any_type_serve_on_a_gpu(cuda, on_host, dtype):
    nets, data = on_host.to("cuda"), on_host.simulate(3, seed=1)
    assert np.allclose(nets.log_prob(data.astype(dtype)).get(), on_host.log_prob(data))
    assert not nets.compare(on_host.adjacency().astype(dtype))["shd"].get().any()


@pytest.mark.parametrize("value", [np.float32(1e-40), 1 + np.finfo(np.longdouble).eps], ids=str)
def test_a_gpu_takes_no_near_miss_for_a_state(backend, on_host, value):
    with pytest.raises(ValueError, match="has no state"):
        on_host.to(backend).log_prob(np.full((1, 9), value))


def test_marginals_too_small_for_a_normal_float_are_kept(backend):
    tables = [[1, 2.0**-70], [[1, 0], [1, 2.0**-70]]]
    nets = gpubn.from_adjacency([[0, 1], [0, 0]], tables=tables, backend=backend)
    assert float(to_host(nets.marginals())[0, 1, 1]) == 2.0**-140


def test_more_evidence_costs_no_more_waits(cupy, on_host):
    nets = on_host.to("cuda")

    def waits(observed):
        before = current.waits
        nets.marginals(dict.fromkeys(range(observed), 0))
        return current.waits - before

    assert waits(9) == waits(1) > 0


@pytest.mark.parametrize(
    "call",
    [
        lambda nets: nets.mag([0, 3]),
        lambda nets: nets.cpdag(),
        lambda nets: nets.simulate(5),
        lambda nets: nets.d_separated(0, 5, [2]),
    ],
)
def test_a_first_call_makes_cupy_compile_little(cupy, on_host, monkeypatch, call):
    """Each kind of array operation costs about a fifth of a second."""
    nets = on_host.to("cuda")
    monkeypatch.setattr(current, "operations", set())
    call(nets)
    assert len(current.operations) <= 4
