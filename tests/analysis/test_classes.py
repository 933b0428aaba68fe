import math
from functools import cache
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpubn
from gpubn.analysis import queries
from gpubn.analysis.classes import class_sizes
from gpubn.support.arrays import to_host
from tests.analysis.graph_arrays import generators, matrix, sets_of
from tests.brute_force import all_dags


def size_of(adjacency, backend="numpy"):
    return to_host(class_sizes(sets_of(adjacency, backend)))[0]


def cliques(*sizes):
    ends = np.cumsum(sizes)
    groups = [range(end - size, end) for size, end in zip(sizes, ends, strict=True)]
    return matrix(ends[-1], [pair for group in groups for pair in combinations(group, 2)])


def random_chordal(nodes, random):
    """A DAG with no v-structures: each node's parents are part of an earlier node's family."""
    families, share = [[0]], random.random()
    for node in range(1, nodes):
        *others, latest = families[random.integers(max(0, node - 4), node)]
        families.append([*(other for other in others if random.random() < share), latest, node])
    labels = random.permutation(nodes)
    return matrix(nodes, [labels[[one, each[-1]]] for each in families for one in each[:-1]])


def by_choosing_roots(skeleton):
    """He, Jia and Yu (2015): direct all that each choice of source forces, and count the rest."""

    @cache
    def count(nodes):
        graph, total = skeleton.subgraph(nodes), 0
        for root in nodes:
            depth = nx.shortest_path_length(graph, root)
            parents = {v: {u for u in graph[v] if depth[u] < depth[v]} for v in nodes}
            loose = nx.Graph((u, v) for u, v in graph.edges if depth[u] == depth[v])
            for _ in range(len(loose.edges)):
                for u, v in list(loose.to_directed(as_view=True).edges):
                    if loose.has_edge(u, v) and parents[u] - set(graph[v]):
                        loose.remove_edge(u, v), parents[v].add(u)
            total += math.prod(count(frozenset(part)) for part in nx.connected_components(loose))
        return total

    return count(frozenset(skeleton))


@pytest.mark.parametrize(("nodes", "classes"), [(1, 1), (2, 2), (3, 11), (4, 185), (5, 8782)])
def test_every_small_dag_against_brute_force(nodes, classes, backend):
    dags = all_dags(nodes)
    apart = ~(dags | dags.swapaxes(1, 2)) & ~np.eye(nodes, dtype=bool)
    v_structures = dags[:, :, None, :] & dags[:, None, :, :] & apart[:, :, :, None]
    keys = [one.tobytes() + two.tobytes() for one, two in zip(apart, v_structures, strict=True)]
    _, class_of, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    unions = np.zeros((classes, nodes, nodes), bool)
    np.logical_or.at(unions, class_of, dags)
    undirected = (unions & unions.swapaxes(1, 2)).sum(axis=(1, 2)) // 2

    found = queries.statistics(sets_of(dags, backend), ["class_size", "undirected_edges"])
    assert [values.dtype for values in found.values()] == [np.float64, np.int64]
    assert np.array_equal(to_host(found["class_size"]), sizes[class_of])
    assert np.array_equal(to_host(found["undirected_edges"]), undirected[class_of])
    assert (1 / to_host(found["class_size"])).sum() == pytest.approx(classes)


def test_the_share_of_classes_on_8_nodes():
    networks = gpubn.sample(nodes=8, kind="dag", count=50_000, seed=1, cpts=False, backend="numpy")
    shares = 1 / class_sizes(networks.batch.parent_sets)
    error = shares.std() / len(shares) ** 0.5
    assert shares.mean() == pytest.approx(212133402500 / 783702329343, abs=4 * error)


@given(st.integers(2, 15), generators)
def test_chordal_graphs_against_choosing_roots(nodes, random):
    dag = random_chordal(nodes, random)
    assert size_of(dag) == by_choosing_roots(nx.Graph(dag[0] | dag[0].T))


def test_large_and_small_components_side_by_side(backend):
    random = np.random.default_rng(1)
    dags, expected = np.zeros((4, 33, 33), bool), np.ones(4)
    for at, dag in enumerate(dags):
        for begin, end in ((0, 4), (4, 15), (15, 27), (27, 33)):
            dag[begin:end, begin:end] = part = random_chordal(end - begin, random)[0]
            expected[at] *= by_choosing_roots(nx.Graph(part | part.T))
    assert np.array_equal(to_host(class_sizes(sets_of(dags, backend))), expected)


def test_trees_and_cliques(backend):
    assert size_of(matrix(129, [(node + 1, node) for node in range(128)]), backend) == 129
    assert size_of(cliques(18, 15), backend) == pytest.approx(
        math.factorial(18) * math.factorial(15), rel=1e-15
    )


def test_large_components_with_known_sizes():
    assert size_of(cliques(18)) == math.factorial(18) < 2**53
    assert size_of(cliques(170)) == float(math.factorial(170))
    # A tree with one more edge has twice as many as it has nodes (He, Jia and Yu 2015).
    assert size_of(matrix(600, [(0, 2), *((node, node + 1) for node in range(599))])) == 1200
    one_edge_short = cliques(100)
    one_edge_short[0, 98, 99] = False
    assert size_of(one_edge_short) == float(2 * math.factorial(99) - math.factorial(98))


@pytest.mark.parametrize("sizes", [(171,), (400,), (100, 100)], ids=str)
def test_what_overflows_is_refused(sizes):
    dags = np.concatenate([np.zeros_like(cliques(*sizes)), cliques(*sizes)])
    with pytest.raises(ValueError, match=r"network 1 .* over 1\.8e308 equivalent DAGs"):
        class_sizes(sets_of(dags, "numpy"))


def test_one_component_of_small_cliques_can_overflow():
    dag = cliques(1, *[20] * 20)
    dag[0, 0, 1:] = True
    with pytest.raises(ValueError, match="equivalent DAGs"):
        size_of(dag)
