"""Runs that share a seed are independent, unless they are the same run."""

import numpy as np
import pytest

import gpubn
from gpubn.support.arrays import to_host
from tests.brute_force import P_PASS, fit

RUN = {"nodes": 20, "max_parents": 3, "count": 300, "seed": 1, "backend": "numpy"}


def shared_arcs(one, other):
    one, other = (nets.adjacency()[:, :20, :20] for nets in (one, other))
    return (one & other).sum() / one.sum()


def first_entries(nets):
    return np.array([net.probabilities[0] for net in nets])


def correlation(one, other):
    return abs(np.corrcoef(np.ravel(one), np.ravel(other))[0, 1])


@pytest.mark.parametrize("method", ["exact", "chain"])
@pytest.mark.parametrize("change", [{"nodes": 21}, {"kind": "dag"}, {"max_parents": 4}], ids=str)
def test_graphs_of_another_space(method, change):
    run = RUN | {"method": method, "cpts": False}
    graphs = gpubn.sample(**run)
    by_chance = shared_arcs(graphs, gpubn.sample(**run | change | {"seed": 2}))
    assert shared_arcs(graphs, gpubn.sample(**run | change)) == pytest.approx(by_chance, abs=0.02)
    assert shared_arcs(graphs, gpubn.sample(**run | {"states": 3, "alpha": 2})) == 1  # the control


@pytest.mark.parametrize(
    "change",
    [
        {"nodes": 21},
        {"method": "chain"},
        {"steps": 300},
        {"alpha": 1.001},
        {"min_probability": 0.01},
    ],
    ids=str,
)
def test_tables_of_another_law(change):
    base = RUN | {"count": 1500} | ({"steps": 299} if "steps" in change else {})
    tables = first_entries(gpubn.sample(**base))
    assert correlation(tables, first_entries(gpubn.sample(**base | change))) < 0.1
    assert correlation(tables, first_entries(gpubn.sample(**base))) > 0.99  # the control


def test_state_counts_of_another_space_but_not_of_other_tables():
    states = gpubn.sample(**RUN, states=(2, 4), cpts=False).states
    other = gpubn.sample(**RUN | {"nodes": 21}, states=(2, 4), cpts=False).states
    assert correlation(states, other[:, :20]) < 0.05
    assert np.array_equal(states, gpubn.sample(**RUN, states=(2, 4), alpha=3).states)


def test_tables_of_other_graphs_that_a_user_brings(backend):
    graphs = np.zeros((300, 3, 3))
    options = {"seed": 1, "states": (2, 3), "backend": backend}
    plain = gpubn.from_adjacency(graphs, **options)
    graphs[:, 1, 2] = 1
    linked = gpubn.from_adjacency(graphs, **options)
    assert correlation(first_entries(plain), first_entries(linked)) < 0.2
    assert correlation(to_host(plain.states), to_host(linked.states)) < 0.15


def coins(seed=1, nodes=3, arcs=(), **options):
    graph = np.zeros((nodes, nodes))
    for arc in arcs:
        graph[arc] = 1
    return gpubn.from_adjacency(graph, min_probability=0.5, seed=seed, **options)


def own_coins(heads):
    return gpubn.from_adjacency(np.zeros((3, 3)), tables=[[0.5, 0.5]] * 2 + [[heads, 1 - heads]])


def sampled_coins(**options):
    return gpubn.sample(**{"nodes": 3, "min_probability": 0.5, "seed": 1} | options)


@pytest.mark.parametrize(
    "pair",
    [
        lambda: (sampled_coins(), sampled_coins(seed=2)),
        lambda: (sampled_coins(), sampled_coins(nodes=4)),
        lambda: (sampled_coins(), coins()),
        lambda: (coins(), coins(seed=2)),
        lambda: (coins(), coins(arcs=[(1, 2)])),
        lambda: (coins(), coins().redraw(nodes=[2], seed=1)),
        lambda: (own_coins(0.5), own_coins(0.4)),
    ],
    ids=range(7),
)
def test_data_of_other_networks(pair):
    one, other, again = (
        to_host(nets.simulate(4000, seed=7))[0, :, 0] for nets in (*pair(), pair()[0])
    )
    assert correlation(one, other) < 0.06
    assert np.array_equal(one, again)  # the control


def test_data_under_another_intervention(backend):
    nets = coins(backend=backend)
    data = [to_host(nets.simulate(4000, seed=7, do=do))[0, :, 0] for do in (None, {2: 0}, {2: 1})]
    assert abs(np.corrcoef(data) - np.eye(3)).max() < 0.06
    assert np.array_equal(to_host(nets.simulate(4000, seed=7, do={}))[0, :, 0], data[0])


def test_whole_rows_under_interventions_that_differ_by_row():
    nets, do = coins(nodes=6), np.full((2, 40_000, 6), gpubn.MISSING)
    do[:, :, 5] = np.arange(40_000) % 2, np.arange(1, 40_001) % 2
    free, one, other = (nets.simulate(40_000, seed=7, do=each)[0, :, :5] for each in (None, *do))

    def pairs_fit(left, right):
        cases = np.hstack([left, right]) @ 2 ** np.arange(10)
        return fit(np.bincount(cases, minlength=2**10))

    assert min(pairs_fit(free, one), pairs_fit(one, other)) > P_PASS
    changes = free ^ one  # the hash alone, which must differ from row to row too
    assert pairs_fit(changes[::2], changes[1::2]) > P_PASS
    assert pairs_fit(changes[:-2:4], changes[2::4]) > P_PASS
    assert pairs_fit(one, nets.simulate(40_000, seed=7, do={5: 0})[0, :, :5]) < P_PASS  # control
