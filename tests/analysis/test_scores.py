from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpubn.analysis.queries import cpdag
from gpubn.analysis.scores import compare
from gpubn.support.arrays import to_host
from tests.analysis.graph_arrays import generators, matrix, random_dags, sets_of
from tests.brute_force import acyclic, all_dags

NAMES = ["shd", "precision", "recall", "direction_precision", "direction_recall"]
NAMES += ["f1", "direction_f1"]


def scores(true, learned, backend="numpy", against="cpdag"):
    """(graphs, scores)."""
    found = compare(sets_of(true, backend), sets_of(learned, backend), against)
    assert list(found) == NAMES and found["shd"].dtype == np.int64
    return np.array([to_host(values) for values in found.values()]).T


def by_definition(true, learned):
    """Of two graphs as they are."""
    pairs = list(combinations(range(len(true)), 2))
    shd = sum((true[i, j], true[j, i]) != (learned[i, j], learned[j, i]) for i, j in pairs)
    shares = []
    for edges_of in (lambda graph: graph | graph.T, lambda graph: graph & ~graph.T):
        right = (edges_of(true) & edges_of(learned)).sum()
        for whole in (edges_of(learned).sum(), edges_of(true).sum()):
            shares.append(right / whole if whole else 1)
    return with_f1([shd, *shares])


def with_f1(row):
    pairs = row[1:3], row[3:5]
    return [*row, *(2 * one * other / (one + other or 1) for one, other in pairs)]


@given(st.integers(1, 9) | st.just(40), st.floats(0, 0.7), generators)
def test_any_learned_graph_against_the_definition(nodes, density, random):
    true, dags = (random_dags(3, nodes, density, random) for _ in range(2))
    anything = (random.random((nodes, nodes)) < density / 2) & ~np.eye(nodes, dtype=bool)
    learned = np.array([dags[0], cpdag(sets_of(dags, "numpy"))[1], anything])
    scored = [cpdag(sets_of([one], "numpy"))[0] if acyclic(one[None]) else one for one in learned]
    expected = list(map(by_definition, cpdag(sets_of(true, "numpy")), scored))
    assert scores(true, learned) == pytest.approx(np.array(expected))
    expected = list(map(by_definition, true, learned))
    assert scores(true, learned, against="dag") == pytest.approx(np.array(expected))


def test_against_the_dag_every_direction_counts(backend):
    chain = matrix(4, [(0, 1), (1, 2), (2, 3)])
    learned = np.concatenate([chain.swapaxes(1, 2), chain | matrix(4, [(1, 0)])])
    assert scores(chain.repeat(2, 0), learned, backend)[:, 0].tolist() == [0, 2]
    expected = [[3, 1, 1, 0, 0, 1, 0], [1, 1, 1, 1, 2 / 3, 1, 0.8]]
    assert scores(chain.repeat(2, 0), learned, backend, "dag") == pytest.approx(np.array(expected))
    with pytest.raises(ValueError, match="against"):
        scores(chain, chain, backend, "mag")


def test_a_mixed_batch_by_hand(backend):
    true = matrix(4, [(0, 2), (1, 2), (2, 3)])
    cases = [
        ([(0, 2), (1, 2), (2, 3)], [0, 1, 1, 1, 1]),
        ([(0, 2), (2, 1), (2, 3)], [3, 1, 1, 1, 0]),  # as a CPDAG, it directs nothing
        ([(0, 2), (1, 2), (2, 3), (3, 2)], [1, 1, 1, 1, 2 / 3]),
        ([(0, 2), (2, 1), (1, 0)], [3, 2 / 3, 2 / 3, 1 / 3, 1 / 3]),  # a cycle is taken as it is
        ([], [3, 1, 0, 1, 0]),
    ]
    learned = np.concatenate([matrix(4, arcs) for arcs, _ in cases])
    expected = np.array([with_f1(row) for _, row in cases])
    assert scores(true.repeat(len(cases), 0), learned, backend) == pytest.approx(expected)


def test_one_learned_graph_serves_a_batch_of_any_length(backend):
    dags = all_dags(3)
    assert np.array_equal(scores(dags, dags[7:8], backend), scores(dags, dags[[7] * 25]))
    assert scores(dags[:1], dags[:1], backend).tolist() == [[0] + [1] * 6]  # neither has an arc
    sets = sets_of(dags, backend)
    for learned in (sets[:0], sets[:1]):
        found = compare(sets[:0], learned)
        assert [values.shape for values in found.values()] == [(0,)] * 7


def test_against_pgmpy():
    base, metrics = pytest.importorskip("pgmpy.base"), pytest.importorskip("pgmpy.metrics")

    def model(dag):
        found = base.DAG()
        found.add_nodes_from(range(len(dag)))
        found.add_edges_from(np.argwhere(dag).tolist())
        return found

    def their_cpdag(dag):
        found = model(dag).to_pdag()
        edges = [*found.undirected_edges]
        return matrix(len(dag), [*found.directed_edges, *edges, *(edge[::-1] for edge in edges)])[0]

    random = np.random.default_rng(1)
    true = random_dags(30, 8, 0.4, random)
    learned = true & (random.random(true.shape) < 0.8)
    learned[::2] = random_dags(15, 8, 0.4, random)
    for found, one, other in zip(scores(true, learned), true, learned, strict=True):
        assert found == pytest.approx(by_definition(their_cpdag(one), their_cpdag(other)))
        theirs = metrics.AdjacencyConfusionMatrix().evaluate(model(one), model(other))
        assert found[1:3] == pytest.approx([theirs["precision"], theirs["recall"]])
