from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpubn.analysis.latents import mag
from gpubn.backends.cuda import analysis as launches
from gpubn.support.arrays import to_host
from tests.analysis.graph_arrays import generators, matrix, placed, random_dags, sets_of
from tests.brute_force import all_dags


def mags(dags, hidden, backend="numpy"):
    return to_host(mag(sets_of(dags, backend), placed(hidden, backend)))


def every_subset(others, _):
    return (set(some) for size in range(len(others) + 1) for some in combinations(others, size))


def just_the_ancestors(others, ancestors):
    """If any set separates two nodes, this one does (Richardson and Spirtes 2002)."""
    return [others & ancestors]


def by_definition(dag, hidden, separators):
    graph, observed = nx.DiGraph(dag), np.flatnonzero(~hidden).tolist()
    above, found = {node: nx.ancestors(graph, node) for node in graph}, np.zeros_like(dag)
    for i, j in combinations(observed, 2):
        tried = separators(set(observed) - {i, j}, above[i] | above[j])
        if not any(nx.is_d_separator(graph, i, j, given) for given in tried):
            found[i, j], found[j, i] = j not in above[i], i not in above[j]
    return found[np.ix_(observed, observed)]


def random_hidden(count, nodes, how_many, random):
    return random.permuted(np.tile(np.arange(nodes) < how_many, (count, 1)), axis=1)


@given(st.integers(1, 8), st.floats(0.2, 0.6), generators)
def test_against_every_separating_set(nodes, density, random):
    dags = random_dags(3, nodes, density, random)
    hidden = random_hidden(3, nodes, random.integers(nodes // 4, nodes // 2 + 1), random)
    for found, dag, unseen in zip(mags(dags, hidden), dags, hidden, strict=True):
        assert np.array_equal(found, by_definition(dag, unseen, every_subset))


@pytest.mark.parametrize(("nodes", "how_many"), [(33, 12), (70, 40)])
def test_graphs_of_several_words(nodes, how_many, backend):
    random = np.random.default_rng(nodes)
    dags = random_dags(4, nodes, 4 / nodes, random)
    hidden = random_hidden(4, nodes, how_many, random)
    for found, dag, unseen in zip(mags(dags, hidden, backend), dags, hidden, strict=True):
        assert np.array_equal(found, by_definition(dag, unseen, just_the_ancestors))


@pytest.mark.parametrize(("nodes", "parents"), [(9, 2), (60, 1.5), (128, 3), (150, 1.5), (150, 9)])
def test_the_backends_agree_in_short_launches(cuda, monkeypatch, nodes, parents):
    monkeypatch.setattr(launches, "_SETS_IN_TURN", 40 * nodes)
    monkeypatch.setattr(launches, "_WORDS_IN_ALL", 2000 * nodes)
    random, count = np.random.default_rng(nodes), 20_000 // nodes**2 + 1
    dags = random_dags(count, nodes, 2 * parents / nodes, random)
    hidden = random_hidden(count, nodes, nodes // 3, random)
    expected = mags(dags, hidden)
    assert np.array_equal(mags(dags, hidden, "cuda"), expected)
    assert (expected & expected.swapaxes(1, 2)).any()


def test_nodes_with_no_common_cause_can_be_joined(backend):
    # 0 ↔ 1 ↔ 2 ↔ 3, where 1 → 3 and 2 → 0: given 1 and 2 or not, some path from 0 to 3 is open.
    dag = matrix(7, [(4, 0), (4, 1), (5, 1), (5, 2), (6, 2), (6, 3), (1, 3), (2, 0)])
    hidden = np.arange(7)[None] > 3
    [found] = mags(dag, hidden, backend)
    assert found[0, 3] and found[3, 0]
    assert np.array_equal(found, by_definition(dag[0], hidden[0], every_subset))


def test_hiding_nothing_or_everything_and_having_no_graphs(backend):
    dags, first = all_dags(3), np.array([[True, False, False]])
    assert np.array_equal(mags(dags, np.zeros((1, 3), bool), backend), dags)
    assert mags(dags, np.ones((1, 3), bool), backend).shape == (25, 0, 0)
    assert np.array_equal(mags(dags, first, backend), mags(dags, first.repeat(25, 0), backend))
    none = sets_of(dags, backend)[:0]
    assert mag(none, placed(first, backend)).shape == (0, 2, 2)
    assert mag(none, placed(first[:0], backend)).shape == (0, 3, 3)
