"""The Python interface, and that network k depends only on the settings, the seed and k."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpubn
from gpubn.backends.numpy.chain import searches
from gpubn.runs.options import sample_run
from gpubn.support.arrays import to_host
from tests.helpers import assert_same, joined

OPTIONS = {
    "nodes": 9,
    "max_parents": 3,
    "states": (2, 4),
    "alpha": 0.7,
    "seed": 0,
    "method": "chain",
}


@pytest.fixture
def networks(backend):
    return gpubn.sample(**OPTIONS, count=30, backend=backend)


def test_a_network_does_not_depend_on_its_batch(networks, backend):
    assert_same(gpubn.sample(**OPTIONS, count=30, chains=7, backend=backend), networks)
    assert_same(gpubn.sample(**OPTIONS, count=4, first=11, backend=backend), networks[11:15])
    assert_same(gpubn.sample(**networks.settings, count=30, backend=backend), networks)


def test_tables_are_cut_into_batches_that_fit(networks, backend, monkeypatch):
    run = sample_run(**OPTIONS, count=30, backend=backend)
    monkeypatch.setattr(run.backend, "batch_bytes", 4 * 1000)
    batches = list(run.batches())
    assert len(batches) > 5
    assert all(len(batch) == 1 or len(batch.tables.probabilities) <= 1000 for batch in batches)
    assert_same(joined(batches), networks)


@pytest.mark.parametrize(
    "space", [{"max_degree": 3}, {"kind": "polytree"}, {"method": "paper"}], ids=str
)
def test_searches_in_lock_step_and_one_at_a_time_agree(monkeypatch, space):
    options = {"nodes": 70, "steps": 300, "count": 20, "seed": 1, "cpts": False, "backend": "numpy"}
    results = []
    for few in (0, 1000):
        monkeypatch.setattr(searches, "FEW", few)
        results.append(gpubn.sample(**options, **space))
    assert_same(*results)


def test_seeds():
    first, second = gpubn.sample(count=3), gpubn.sample(count=3)
    assert first.seed != second.seed
    assert first[0].arcs() != second[0].arcs()
    assert_same(gpubn.sample(count=3, seed=first.seed), first)
    assert_same(gpubn.sample(seed=0), gpubn.sample(seed=0))
    assert gpubn.sample(seed=1)[0].arcs() != gpubn.sample(seed=0, first=1)[0].arcs()


def test_the_count_defaults_to_the_chains_or_one():
    assert (len(gpubn.sample()), len(gpubn.sample(chains=12)), gpubn.sample().nodes) == (1, 12, 10)


def test_stream_is_lazy_and_in_order(backend):
    batches = gpubn.stream(**OPTIONS, count=10**15, chains=5, backend=backend)
    assert [next(batches).ids, next(batches).ids] == [range(5), range(5, 10)]


def test_sample_refuses_what_cannot_fit(backend):
    with pytest.raises(ValueError, match=r"gpubn\.stream"):
        gpubn.sample(count=10**12, backend=backend)
    with pytest.raises(ValueError, match="`chains`"):
        gpubn.Chains(chains=10**12, backend=backend)


def test_arrays_stay_on_their_backend(networks, backend):
    assert networks.backend == backend
    assert isinstance(networks.adjacency(), np.ndarray) == (backend == "numpy")
    assert networks.to_numpy().backend == "numpy"


def test_a_network_agrees_with_its_batch(networks):
    adjacency = to_host(networks.adjacency())
    assert (adjacency.shape, adjacency.dtype) == ((30, 9, 9), bool)
    for matrix, network in zip(adjacency, networks, strict=True):
        assert np.array_equal(network.adjacency(), matrix)
        assert network.arcs() == list(map(tuple, np.argwhere(matrix)))
        assert network.parents(5) == tuple(np.flatnonzero(matrix[:, 5]))
        tables = [network.cpt(node).ravel() for node in range(9)]
        assert np.array_equal(np.concatenate(tables), network.probabilities)


@given(st.slices(30))
def test_slices_behave_like_a_lists(networks, part):
    taken, expected = list(networks[part]), list(networks)[part]
    assert [network.id for network in taken] == [network.id for network in expected]
    for one, other in zip(taken, expected, strict=True):
        assert one.arcs() == other.arcs()
        assert np.array_equal(one.probabilities, other.probabilities)
    assert networks[part].adjacency().shape == (len(expected), 9, 9)


def test_networks_can_be_picked_out(networks):
    arcs, data = networks.statistics()["arcs"], to_host(networks.simulate(5, seed=1))
    sparse = networks[arcs < 18]
    assert 0 < len(sparse) < 30
    assert list(sparse.ids) == np.flatnonzero(to_host(arcs) < 18).tolist()
    assert np.array_equal(to_host(sparse.simulate(5, seed=1)), data[sparse.ids])
    assert [network.id for network in networks[[7, -1, 7]][1:]] == [29, 7]
    assert np.array_equal(networks[[7]][0].cpt("node2"), networks[7].cpt(2))
    assert len(networks[[]]) == 0


def test_bad_indices_and_missing_tables(networks):
    assert networks[-1].id == 29
    with pytest.raises(IndexError, match="network 30 is out of range"):
        networks[30]
    with pytest.raises(ValueError, match="no node 9"):
        networks[0].parents(9)
    with pytest.raises(ValueError, match="no tables"):
        networks.without_tables()[0].cpt(0)


def test_networks_can_be_pickled(networks):
    assert_same(pickle.loads(pickle.dumps(networks)), networks)


@pytest.mark.parametrize("method", ["chain", "paper"])
def test_chains_pass_through_the_samples(method, backend):
    options = {"nodes": 8, "chains": 20, "method": method, "seed": 1, "backend": backend}
    chains = gpubn.Chains(**options)
    for steps in (0, 1, 6, 50):
        chains.step(steps)
        expected = gpubn.sample(**options, steps=chains.steps).adjacency()
        assert np.array_equal(to_host(chains.adjacency()), to_host(expected))


def test_chains_survive_ctrl_c_in_mid_move(monkeypatch):
    options = {"nodes": 8, "chains": 20, "seed": 1, "backend": "numpy"}
    chains = gpubn.Chains(**options)
    chains.step(10)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("gpubn.backends.numpy.chain.moves.joined", interrupt)
        chains.step(10)
    chains.step(5)
    assert np.array_equal(chains.adjacency(), gpubn.sample(**options, steps=15).adjacency())


def test_numpy_needs_no_cupy():
    program = "import sys, gpubn; gpubn.sample(backend='numpy'); assert 'cupy' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ([3, 30], "network 30 is out of range"),
        ([-31], "network -31 is out of range"),
        (np.ones(29, bool), "29 flags, and there are 30"),
        ([0.5], "whole numbers"),
        ([[0, 1]], "flat list"),
    ],
    ids=repr,
)
def test_bad_selections(networks, index, message):
    with pytest.raises(IndexError, match=message):
        networks[index]


def test_a_range_picks_networks(networks):
    assert_same(networks[range(2, 9, 3)], networks[2:9:3])


def test_nothing_that_a_user_is_handed_can_change_the_networks(networks):
    picked = networks[[3, 1]]
    before, one = pickle.loads(pickle.dumps(picked)), picked[0]
    for array in (
        picked.states,
        picked.probabilities,
        picked.ids,
        one.cpt(0),
        one.probabilities,
        one.states,
    ):
        if isinstance(array, np.ndarray):
            with pytest.raises(ValueError, match="read-only"):
                array[...] = 0
        else:
            array[...] = 0
    picked.settings["seed"] = one.names[0] = "changed"
    assert_same(picked, before)
    assert (picked.settings, one.names) == (before.settings, before.names)


@pytest.mark.parametrize(
    ("query", "arguments"),
    [
        ("adjacency", ()),
        ("cpdag", ()),
        ("markov_blanket", ("node2",)),
        ("d_separated", (0, [1], [2, 3])),
        ("simulate", (20, 1, {0: 1}, 5)),
        ("log_prob", (np.eye(9),)),
    ],
)
def test_each_query_works_on_one_network(networks, query, arguments):
    expected = to_host(getattr(networks, query)(*arguments))[7]
    assert getattr(networks[7], query)(*arguments) == pytest.approx(expected)


def test_one_networks_statistics_are_plain_numbers(networks):
    expected = {name: to_host(values)[7] for name, values in networks.statistics().items()}
    assert networks[7].statistics() == expected
    assert type(networks[7].statistics()["arcs"]) is int
