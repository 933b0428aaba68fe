from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpubn
from gpubn.backends.numpy.analysis import data as numpy_data
from gpubn.backends.numpy.analysis import families
from gpubn.support.arrays import to_host
from tests.brute_force import P_PASS, fit
from tests.helpers import from_arcs


def joint_law(network, do=None):
    """Straight from the tables."""
    law = np.ones(network.states)
    for states, node in product(product(*map(range, network.states)), range(network.nodes)):
        family = tuple(states[member] for member in (*network.parents(node), node))
        law[states] *= (
            states[node] == do[node] if node in (do or {}) else float(network.cpt(node)[family])
        )
    return law.ravel()


def counts(rows, states):
    return np.bincount(np.ravel_multi_index(rows.T, states), minlength=np.prod(states))


@pytest.mark.parametrize("do", [None, {1: 1, 3: 0}], ids=str)
def test_rows_follow_the_joint_law(backend, do):
    networks = gpubn.sample(nodes=4, states=(2, 4), count=4, seed=1, backend=backend)
    data = to_host(networks.simulate(30_000, seed=2, do=do))
    assert (data.shape, data.dtype) == ((4, 30_000, 4), np.uint8)
    for network, rows in zip(networks, data, strict=True):
        assert fit(counts(rows, network.states), joint_law(network, do)) > P_PASS
        assert fit(counts(rows, network.states), joint_law(network, {0: 0})) < P_PASS  # the control


def test_parents_come_first_and_columns_stay_in_label_order(backend):
    networks = from_arcs(3, [(2, 0), (0, 1)], seed=4, backend=backend)
    assert (
        fit(counts(to_host(networks.simulate(20_000, seed=1))[0], [2] * 3), joint_law(networks[0]))
        > P_PASS
    )


def test_unlinked_fair_coins_are_independent_across_nodes_and_networks(backend):
    coins = gpubn.from_adjacency(np.zeros((2, 2, 2)), min_probability=0.5, backend=backend)
    assert fit(counts(np.hstack(to_host(coins.simulate(20_000, seed=1))), [2] * 4)) > P_PASS


def test_probabilities_finer_than_a_byte(backend):
    networks = gpubn.from_adjacency(
        [[0]], states=3, alpha=1e-6, min_probability=1e-3, seed=1, backend=backend
    )
    assert (
        fit(counts(to_host(networks.simulate(10**6, seed=1))[0], [3]), joint_law(networks[0]))
        > P_PASS
    )


@pytest.mark.parametrize(
    "options",
    [
        {"nodes": 1},
        {"nodes": 12},
        {"nodes": 33, "max_parents": 3, "states": (2, 5)},
        {"nodes": 4, "max_parents": 1, "states": (2, 255)},
        {"nodes": 257, "max_parents": 2, "states": 3},
    ],
    ids=str,
)
def test_backends_agree_on_the_same_tables(cuda, options):
    on_gpu = gpubn.sample(**options, count=5, seed=1, first=2**32 - 2, backend="cuda")[::-2]
    on_cpu, query = on_gpu.to_numpy(), {"rows": 261, "seed": 2**63, "do": {0: 1}, "first_row": 35}
    data = on_cpu.simulate(**query)
    assert np.array_equal(on_gpu.simulate(**query).get(), data)
    assert on_gpu.log_prob(data).get() == pytest.approx(on_cpu.log_prob(data), rel=1e-12)


@given(st.slices(6), st.integers(0, 100), st.integers(0, 100))
def test_a_row_does_not_depend_on_its_batch(monkeypatch, part, first_row, rows):
    networks = gpubn.sample(nodes=5, states=(2, 3), count=6, seed=1, backend="numpy")
    whole = networks.simulate(200, seed=3)
    with monkeypatch.context() as patch:
        patch.setattr(families, "_LINE", 48)
        some = networks[part].simulate(rows, seed=3, first_row=first_row)
    assert np.array_equal(some, whole[part, first_row : first_row + rows])


def test_log_prob_is_the_product_of_the_tables(backend):
    networks = gpubn.sample(nodes=4, states=(2, 4), count=3, seed=1, backend=backend)
    for at, network in enumerate(networks):
        rows = np.array(list(product(*map(range, network.states))))
        assert np.exp(to_host(networks[at : at + 1].log_prob(rows))[0]) == pytest.approx(
            joint_law(network)
        )


@pytest.mark.parametrize("count", range(1, 6))
def test_results_go_through_dlpack_without_a_copy(count):
    networks = gpubn.sample(count=count, backend="numpy")
    for array in (networks.simulate(9), networks.simulate(9, first_row=3), networks.adjacency()):
        assert np.shares_memory(np.from_dlpack(array), array)
        assert array.flags.c_contiguous and array.ctypes.data % 64 == 0  # as JAX requires


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda networks: networks.simulate(-1), "`rows`"),
        (lambda networks: networks.simulate(2, first_row=2**34 - 1, given={0: 0}), "`rows`"),
        (lambda networks: networks.simulate(5, do={3: 0}), "no node 3"),
        (lambda networks: networks.simulate(5, do={1: 2}), "node 1 of network 0 has no state 2"),
        (lambda networks: networks.simulate(2**31), "is free"),
        (lambda networks: networks.without_tables().simulate(5), "no tables"),
        (lambda networks: networks.log_prob(np.zeros((2, 5, 3))), r"shape \(1000, rows, 3\)"),
        (
            lambda networks: networks.log_prob([[0, 1, 0], [0, 0, 2]]),
            r"node 2 of .* has no state 2 \(row 1\)",
        ),
        (lambda networks: networks.log_prob([[256, 1, 0]]), "no state 256"),
        (lambda networks: networks.log_prob([[0.5, np.nan, -1]]), r"no state 0\.5"),
    ],
    ids=range(10),
)
def test_bad_input(call, message, backend):
    with pytest.raises(ValueError, match=message):
        call(gpubn.sample(nodes=3, count=1000, backend=backend))


def test_a_zero_on_the_grid_is_never_drawn_wherever_it_stands(backend, monkeypatch):
    monkeypatch.setattr(numpy_data, "_ENTRIES_AT_ONCE", 12)
    table = np.array([[0, 0, 4], [0, 4, 0], [4, 0, 0], [0, 1, 3], [1, 0, 3], [3, 1, 0]]) / 4
    own = from_arcs(2, [(0, 1)], tables=[np.array([0, 1, 1, 2, 2, 2]) / 8, table]).batch
    nets = gpubn.Networks(replace(own, tables=replace(own.tables, on_grid=True))).to(backend)
    law, found = joint_law(nets[0]), counts(to_host(nets.simulate(200_000, seed=1))[0], [6, 3])
    assert not found[law == 0].any()
    assert fit(found, law) > P_PASS
    assert fit(found, joint_law(nets[0], {0: 1})) < P_PASS  # the control
    scores = to_host(nets.log_prob(list(product(range(6), range(3)))))[0]
    assert np.array_equal(scores == -np.inf, law == 0)
