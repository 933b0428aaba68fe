import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpubn
from gpubn.analysis.inference_errors import ImpossibleEvidenceError, TooWideError
from gpubn.backends import choose_backend
from gpubn.backends.base import MISSING
from gpubn.backends.cuda.buckets import CudaBuckets
from gpubn.backends.numpy.analysis.buckets import NumpyBuckets
from tests.analysis.exact_answers import (
    Asker,
    awkward_network,
    joint,
    marginals_of,
    needed_joint,
    network,
    possible_evidence,
)
from tests.brute_force import fit
from tests.helpers import joined
from tests.strategies import seeds

NODES = 6  # most tests share a size, as a kernel is built for each


def awkward_batch(rng, count, shared=False, coarse=False):
    graph = {}
    if shared:
        graph = {"states": [2, 3, 1, 5, 2, 9], "parents": [[3], [0, 3], [1], [], [5, 1, 2], [0]]}
    return joined(awkward_network(rng, NODES, **graph, coarse=coarse) for _ in range(count))


def unobserved(nodes, rows=1):
    return np.full((1, rows, nodes), MISSING, np.uint8)


@settings(max_examples=25)
@given(seed=seeds, shared=st.booleans(), rows=st.sampled_from([1, 3]), forcing=st.booleans())
def test_every_answer_matches_brute_force(backend, cutting, seed, shared, rows, forcing):
    rng = np.random.default_rng(seed)
    batch = awkward_batch(rng, 3, shared)
    evidence = possible_evidence(rng, batch, rows, share=1)
    intervened = rng.random(NODES) < 0.3 * forcing
    evidence[(rng.random(evidence.shape) > 0.35) & ~intervened] = MISSING
    logs, marginals, best, draws = Asker(backend, batch, evidence, intervened).everything()
    for case in np.ndindex(3, rows):
        product = joint(batch, case[0], evidence[case], intervened)
        needed = needed_joint(batch, case[0], evidence[case], intervened)
        assert logs[case] == pytest.approx(np.log(needed.sum()), abs=1e-11)
        expected = marginals_of(product, marginals.shape[-1])
        np.testing.assert_allclose(marginals[case], expected, rtol=1e-6, atol=1e-37)
        assert product[*best[case]] == pytest.approx(product.max(), rel=1e-8, abs=0)
        assert (product[*draws[case].T] > 0).all()


@settings(max_examples=15)
@given(seed=seeds, shared=st.booleans())
def test_the_backends_break_ties_and_draw_alike(cuda, cutting, seed, shared):
    rng = np.random.default_rng(seed)
    batch = awkward_batch(rng, 4, shared, coarse=True)
    evidence = possible_evidence(rng, batch, 2, share=0.2)
    host, gpu = Asker("numpy", batch, evidence), Asker("cuda", batch, evidence)
    assert np.array_equal(host.most_probable(), gpu.most_probable())
    drawing = range(2**34 - 9, 2**34), seed, rng.integers(-(2**63), 2**63, 4)
    assert np.array_equal(host.draws(*drawing), gpu.draws(*drawing))


@pytest.mark.parametrize("shared", [False, True])
def test_one_set_of_rows_serves_every_network(backend, cutting, shared):
    batch = awkward_batch(np.random.default_rng(1), 5, shared)
    evidence = unobserved(NODES, 3)
    evidence[0, 1, 0] = evidence[0, 2, 1:] = 0
    with np.errstate(divide="ignore"):
        expected = np.log(
            [[needed_joint(batch, k, row).sum() for row in evidence[0]] for k in range(5)]
        )
    assert np.isinf(expected).any()
    np.testing.assert_allclose(Asker(backend, batch, evidence).log_evidence(), expected, atol=1e-11)


def test_an_intervention_leaves_out_the_nodes_own_table(backend):
    """Node 1 could never be 1, and being forced to it says nothing of its parent."""
    tables = [[0.25, 0.75], [[1, 0], [1, 0]], [[1, 0], [0.5, 0.5]]]
    batch = network([2] * 3, [[], [0], [1]], tables)
    asker = Asker(backend, batch, [[[MISSING, 1, 1]]], np.array([False, True, False]))
    assert asker.log_evidence()[0, 0] == pytest.approx(np.log(0.5))
    assert asker.marginals()[0, 0].tolist() == [[0.25, 0.75], [0, 1], [0, 1]]


def test_a_lone_node(backend):
    asker = Asker(backend, network([3], [[]], [[0.25, 0.75, 0]]), [[[MISSING], [0]]])
    logs, marginals, best, _ = asker.everything()
    np.testing.assert_allclose(logs, [[0, np.log(0.25)]])
    assert marginals.tolist() == [[[[0.25, 0.75, 0]], [[1, 0, 0]]]]
    assert best.tolist() == [[[1], [0]]]


def test_draws_follow_the_posterior_and_are_independent(backend, cutting):
    options = {"nodes": NODES, "max_parents": 3, "states": 2, "alpha": 4, "backend": "numpy"}
    batch = gpubn.sample(**options, count=1, seed=3).batch
    row = [MISSING, 1, MISSING, MISSING, 0, MISSING]
    draws = Asker(backend, joined([batch] * 2), [[row, row]]).draws(range(6000))
    assert (draws[..., 1] == 1).all() and (draws[..., 4] == 0).all()
    codes = draws[..., [0, 2, 3, 5]] @ [8, 4, 2, 1]
    posterior = joint(batch, 0)[:, 1, :, :, 0].ravel()
    posterior /= posterior.sum()
    prior = joint(batch, 0).sum(axis=(1, 4)).ravel()
    counts = np.bincount(codes.ravel(), minlength=16)
    assert fit(counts, posterior) > 1e-3 and fit(counts, prior) < 1e-9

    def fit_of_pairs(one, other):
        pairs = np.bincount(16 * one + other, minlength=256)
        return fit(pairs, np.outer(posterior, posterior).ravel())

    first = codes[0, 0]
    for other in (codes[0, 1], codes[1, 0], np.roll(first, 1)):
        assert fit_of_pairs(first, other) > 1e-3
    assert fit_of_pairs(first, first) < 1e-9


def test_a_draw_depends_on_its_own_numbers_alone(backend, cutting):
    rng = np.random.default_rng(2)
    batch = awkward_batch(rng, 4, shared=True)
    evidence, edge = possible_evidence(rng, batch, 3, share=0.2), 2**32
    asker = Asker(backend, batch, evidence)
    whole = asker.draws(range(edge - 20, edge + 20))
    part = Asker(backend, batch[2:3], evidence[2:3, :2]).draws(range(edge, edge + 20), serials=[2])
    assert np.array_equal(part, whole[2:3, :2, 20:])
    assert not np.array_equal(asker.draws(range(20)), whole[:, :, 20:])
    assert not np.array_equal(asker.draws(range(edge, edge + 20), key=8), whole[:, :, 20:])
    assert asker.draws(range(3, 3)).shape == (4, 3, 0, NODES)


def with_free_bytes(monkeypatch, backend, free):
    monkeypatch.setattr(type(choose_backend(backend)), "free_bytes", lambda *_: free)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("free", [40_000, 100_000])
def test_cutting_to_fit_memory_changes_no_answer(backend, cutting, monkeypatch, shared, free):
    rng = np.random.default_rng(3)
    batch = awkward_batch(rng, 7, shared)
    asker = Asker(backend, batch, possible_evidence(rng, batch, 9))
    whole = asker.everything()
    with_free_bytes(monkeypatch, backend, free)
    buckets = NumpyBuckets if backend == "numpy" else CudaBuckets
    groups, eliminate = set(), buckets.eliminate
    monkeypatch.setattr(
        buckets, "eliminate", lambda group, *how: groups.add(group) or eliminate(group, *how)
    )
    for cut, expected in zip(asker.everything(), whole, strict=True):
        assert np.array_equal(cut, expected)
    assert len(groups) > 4 * (7 if free < 50_000 else 1)  # rows are cut, or at least the batch


def test_impossible_evidence_names_its_network_and_row(backend):
    def copies(last_table):
        tables = [[0.5, 0.5], *[np.eye(2)] * (NODES - 2), last_table]
        return network([2] * NODES, [[], *([node] for node in range(NODES - 1))], tables)

    evidence = unobserved(NODES, 3)
    evidence[0, 2, [0, -1]] = 0, 1
    noisy = copies([[1, 2.0**-126], [0, 1]])
    asker = Asker(backend, joined([noisy, copies(np.eye(2)), noisy]), evidence)
    faint = -127 * np.log(2)
    np.testing.assert_allclose(asker.log_evidence()[:, 2], [faint, -np.inf, faint])
    for question in (asker.marginals, asker.most_probable, asker.draws):
        with pytest.raises(ImpossibleEvidenceError, match=r"row 2 .* network 1") as caught:
            question()
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.network, error.row) == (1, 2)


@pytest.mark.parametrize("copied", [False, True])
def test_thousands_of_observations_may_pull_one_way_and_then_the_other(backend, copied):
    """Node 1 copies node 0. The pulls cancel, whether on one node or across the two."""
    each, tiny = 1000, 2.0**-126
    parents = [[], [0], *[[0]] * each, *[[int(copied)]] * each]
    pulls = [[[0.5, 0.5], [tiny, 1]]] * each + [[[tiny, 1], [0.5, 0.5]]] * each
    batch = network([2] * len(parents), parents, [[0.25, 0.75], np.eye(2), *pulls])
    evidence = unobserved(len(parents), 3)
    evidence[0, 0, 2:] = evidence[0, 2, 2:-1] = 0
    asker = Asker(backend, batch, evidence)
    logs, marginals, draws = asker.log_evidence()[0], asker.marginals()[0], asker.draws(range(200))
    assert logs[0] == pytest.approx(each * np.log(tiny / 2), rel=1e-12)
    assert logs[1] == pytest.approx(0, abs=1e-9)
    np.testing.assert_allclose(marginals[:, 1], [[0.25, 0.75]] * 2 + [[1, 0]], atol=1e-7)
    assert asker.most_probable()[0, ::2, :2].tolist() == [[1, 1], [0, 0]]
    assert np.array_equal(draws[..., 0], draws[..., 1]) and 125 < draws[0, 0, :, 0].sum() < 175


def test_many_parents_of_one_state_cost_nothing(backend):
    parents = [[]] * 37 + [list(range(32)), [*range(6, 37), 37], [38]]
    tables = [[1]] * 37 + [[0.25, 0.75], np.eye(2), [[0.5, 0.5], [0, 1]]]
    batch = network([1] * 37 + [2] * 3, parents, tables)
    assert Asker(backend, batch, unobserved(40)).marginals()[0, 0, -1].tolist() == [0.125, 0.875]


def test_a_network_too_wide_is_refused_with_its_width_and_memory(backend, monkeypatch):
    options = {"nodes": 40, "states": 2, "seed": 1, "backend": "numpy"}
    narrow = gpubn.sample(**options, kind="polytree", max_parents=3, count=300)
    wide = gpubn.sample(**options, max_parents=5, count=1)
    with_free_bytes(monkeypatch, backend, 10**6)
    with pytest.raises(TooWideError, match="network 300 is too wide") as caught:
        Asker(backend, joined([narrow.batch, wide.batch]), unobserved(40)).marginals()
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.network, error.width) == (300, wide.statistics()["induced_width"][0])
    assert error.needed_bytes > 10**6 >= error.free_bytes


def test_a_hopeless_network_is_refused_in_figures_that_can_be_printed(backend):
    rng, nodes = np.random.default_rng(5), 2002
    parents = [rng.choice(node, min(node, 6), replace=False).tolist() for node in range(nodes)]
    batch = network([2] * nodes, parents, [np.full(2 << len(own), 0.5) for own in parents])
    with pytest.raises(TooWideError, match=r"at width 1,\d{3}") as caught:
        Asker(backend, batch, unobserved(nodes)).marginals()
    assert 1e299 < float(caught.value.needed_bytes) < np.inf


def test_an_answer_too_large_is_refused(backend):
    asker = Asker(backend, awkward_batch(np.random.default_rng(4), 99), unobserved(NODES, 99))
    with pytest.raises(ValueError, match="the answer needs"):
        asker.draws(range(2**34))
