from collections import defaultdict
from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest

import gpubn
from gpubn.analysis import latents, queries, scores
from gpubn.backends.cuda.analysis import matrices_source
from gpubn.backends.cuda.gpu import Gpu
from gpubn.backends.numpy.backend import NumpyBackend
from gpubn.support import bits
from gpubn.support.arrays import to_host
from tests.analysis.graph_arrays import assert_fit_for_users, placed, sets_of
from tests.brute_force import all_dags, codes
from tests.helpers import ANALYSIS_SPACES, assert_same, digraphs, from_arcs
from tests.nvrtc import TARGETS, compile_kernels


@pytest.mark.parametrize("space", ANALYSIS_SPACES[1:], ids=str)
def test_against_networkx(space, backend):
    drawn = gpubn.sample(**space, count=8, seed=1, cpts=False, backend="numpy")
    networks = gpubn.from_adjacency(drawn.adjacency(), cpts=False, backend=backend)
    graphs, random = digraphs(drawn), np.random.default_rng(1)
    for _ in range(12):
        cuts = np.cumsum([random.integers(1, 3), 1, random.integers(0, space["nodes"] // 2)])
        one, other, given, _ = np.split(random.permutation(space["nodes"]), cuts)
        expected = [nx.is_d_separator(graph, set(one), set(other), set(given)) for graph in graphs]
        assert to_host(networks.d_separated(one, other, given)).tolist() == expected
    for node in (0, space["nodes"] - 1):
        for blanket, graph in zip(to_host(networks.markov_blanket(node)), graphs, strict=True):
            assert set(np.flatnonzero(blanket)) == set(nx.moral_graph(graph)[node])
    assert np.array_equal(to_host(networks.cpdag()), drawn.cpdag())


def test_the_textbook_cases(backend):
    a, b, c, d, e, f, g, h = range(8)
    primer = from_arcs(8, [(a, b), (c, b), (f, e), (e, d), (b, d), (d, g), (h, g)], backend=backend)
    for given, separated in [([], True), ([h], True), ([g, b], True), ([d], False), ([g], False)]:
        assert bool(primer.d_separated(a, "node5", given=given)[0]) == separated

    collider = from_arcs(4, [(a, b), (c, b)], backend=backend)
    blankets = [
        np.flatnonzero(to_host(collider.markov_blanket(node))).tolist() for node in (b, a, d)
    ]
    assert blankets == [[a, c], [b, c], []]

    cpdag = to_host(
        from_arcs(5, [(0, 2), (0, 3), (0, 4), (1, 0), (1, 3), (1, 4)], backend=backend).cpdag()
    )[0]
    assert np.array_equal(cpdag, cpdag.T)
    assert cpdag.sum() == 12


def test_no_query_changes_a_single_network(backend):
    networks, untouched = (gpubn.sample(seed=1, backend=backend) for _ in range(2))
    networks.d_separated(0, 1, 2), networks.markov_blanket(0), networks.cpdag()
    networks.statistics(), networks.log_prob(networks.simulate(1))
    assert_same(networks, untouched)


def test_a_cpdag_is_the_union_of_its_equivalence_class(backend):
    dags = all_dags(5)
    apart = ~(dags | dags.swapaxes(1, 2)) & ~np.eye(5, dtype=bool)
    v_structures = dags[:, :, None, :] & dags[:, None, :, :] & apart[:, :, :, None]
    keys = [
        skeleton.tobytes() + colliders.tobytes()
        for skeleton, colliders in zip(apart, v_structures, strict=True)
    ]
    unions = defaultdict(lambda: np.zeros((5, 5), bool))
    for key, dag in zip(keys, dags, strict=True):
        unions[key] |= dag
    found = to_host(gpubn.from_adjacency(dags, cpts=False, backend=backend).cpdag())
    assert np.array_equal(found, [unions[key] for key in keys])


def test_sampling_5_node_dags_yields_8782_cpdags():
    networks = gpubn.sample(nodes=5, kind="dag", count=500_000, seed=1, cpts=False)
    assert len(np.unique(codes(networks.cpdag()))) == 8782


def test_d_separation_is_independence_in_the_joint_distribution(backend):
    networks = gpubn.sample(
        nodes=5, kind="dag", max_parents=2, states=3, count=40, seed=1, backend=backend
    )
    joint = np.exp(to_host(networks.log_prob(list(product(range(3), repeat=5))))).reshape(
        40, *[3] * 5
    )
    assert joint.sum(axis=(1, 2, 3, 4, 5)) == pytest.approx(1, abs=1e-12)

    def marginal(*kept):
        return joint.sum(
            axis=tuple(1 + node for node in range(5) if node not in kept), keepdims=True
        )

    for (x, y), size in product(combinations(range(5), 2), range(4)):
        for z in combinations(set(range(5)) - {x, y}, size):
            gap = abs(marginal(x, y, *z) * marginal(*z) - marginal(x, *z) * marginal(y, *z))
            independent = gap.reshape(40, -1).max(axis=1) < 1e-13
            assert np.array_equal(to_host(networks.d_separated(x, y, z)), independent)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (([0], [0]), "node 0 is in two"),
        (([0], [1], [2, 1]), "node 1 is in two"),
        (([0], [10]), "no node 10"),
        (([0], [-1]), "no node -1"),
        (([0], np.array([False, True])), r"must have shape \(10,\)"),
    ],
)
def test_bad_queries(query, message):
    with pytest.raises(ValueError, match=message):
        gpubn.sample().d_separated(*query)


def test_a_blankets_mask_separates_its_node_from_the_rest(backend):
    networks = gpubn.sample(nodes=40, max_parents=2, count=20, seed=1, cpts=False, backend=backend)
    blankets = networks.markov_blanket(5)
    rest = ~to_host(blankets) & (np.arange(40) != 5)
    assert to_host(networks.d_separated(5, rest, given=blankets)).all()
    partial = to_host(blankets) & (np.arange(40) % 2 == 0)
    separated = to_host(networks.d_separated(5, rest, given=partial))
    assert 0 < separated.sum() < 20
    for network, others, given_, answer in zip(networks, rest, partial, separated, strict=True):
        assert network.d_separated(5, np.flatnonzero(others), given_.tolist()) == answer
    with pytest.raises(ValueError, match="is in two for network 0"):
        networks.d_separated(5, ~rest, given=blankets)


def test_an_empty_side_is_separated(backend):
    networks = gpubn.sample(count=3, backend=backend)
    for query in (([], [1]), (0, set(), [2]), ([], [])):
        assert to_host(networks.d_separated(*query)).all()


@pytest.mark.parametrize("space", [*ANALYSIS_SPACES, {"nodes": 34}, {"nodes": 12}], ids=str)
def test_matrices_and_orders(space, backend):
    drawn = gpubn.sample(**space, count=5, seed=1, cpts=False, backend="numpy")
    parent_sets = sets_of(drawn.adjacency(), backend)
    matrices, orders = queries.adjacency(parent_sets), queries.topological_order(parent_sets)
    assert_fit_for_users(matrices, parent_sets), assert_fit_for_users(orders, parent_sets)
    assert np.array_equal(to_host(matrices), bits.unpack(np, drawn.batch.parent_sets))
    assert np.array_equal(to_host(queries.cpdag(parent_sets)), drawn.cpdag())
    assert orders.dtype == np.int64
    for order, graph in zip(to_host(orders).tolist(), digraphs(drawn), strict=True):
        from_the_sinks = list(nx.topological_generations(graph.reverse()))
        assert order == [node for level in from_the_sinks[::-1] for node in sorted(level)]


@TARGETS
def test_the_matrices_compile(target):
    for nodes in (1, 10, 4096):
        assert compile_kernels(matrices_source(nodes), target)["write_matrices"].stack_bytes == 0


def test_a_warps_lanes_may_run_in_any_order(emulate):
    emulate(lanes_backwards=True)
    dags = gpubn.sample(nodes=129, max_parents=2, count=2, seed=1, backend="numpy").adjacency()
    orders = [queries.topological_order(sets_of(dags, backend)) for backend in ("numpy", "cuda")]
    assert np.array_equal(*map(to_host, orders))


def test_matrices_and_orders_of_no_graphs(backend):
    none = sets_of(all_dags(3), backend)[:0]
    assert queries.adjacency(none).shape == queries.cpdag(none).shape == (0, 3, 3)
    assert queries.topological_order(none).shape == (0, 3)


def test_no_answer_depends_on_the_size_of_the_pieces(backend, monkeypatch):
    dags = gpubn.sample(nodes=8, max_arcs=11, count=9, seed=1, backend="numpy").adjacency()
    parent_sets, learned = sets_of(dags, backend), sets_of(dags[::-1], backend)
    hidden = placed((np.arange(8) + np.arange(9)[:, None]) % 4 == 0, backend)

    def answers():
        return [
            queries.topological_order(parent_sets),
            queries.cpdag(parent_sets),
            latents.mag(parent_sets, hidden),
            *queries.statistics(parent_sets, queries.STATISTIC_NAMES).values(),
            *scores.compare(parent_sets, learned).values(),
        ]

    whole = answers()
    for owner in (NumpyBackend, Gpu):
        monkeypatch.setattr(owner, "free_bytes", lambda *_: 4000)
    for in_pieces, expected in zip(answers(), whole, strict=True):
        assert_fit_for_users(in_pieces, parent_sets), assert_fit_for_users(expected, parent_sets)
        assert np.array_equal(to_host(in_pieces), to_host(expected))
