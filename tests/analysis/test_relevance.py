"""Questions about some nodes, soft evidence and impossible rows, and what they may leave out."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpubn
from gpubn.analysis.inference_errors import ImpossibleEvidenceError, TooWideError
from gpubn.backends import choose_backend, orders
from gpubn.backends.base import MISSING
from gpubn.backends.numpy.analysis import solver
from tests.analysis.exact_answers import (
    Asker,
    joint,
    marginals_of,
    needed_joint,
    network,
    possible_evidence,
)
from tests.analysis.test_inference import NODES, awkward_batch, unobserved
from tests.brute_force import fit
from tests.helpers import joined
from tests.strategies import seeds

COUNT, ROWS = 3, 4
some_nodes = st.lists(st.integers(0, NODES - 1), max_size=3, unique=True)


def any_evidence(rng, batch, intervened):
    """Many of its rows are impossible. The first two observe the same nodes."""
    evidence = rng.integers(batch.states[:, None], size=(len(batch), ROWS, NODES))
    hidden = rng.random((ROWS, NODES)) > 0.3
    hidden[1] = hidden[0]
    return np.where(hidden & ~intervened, MISSING, evidence)


def weighted(product, nodes, weights):
    for node, own in zip(nodes, weights, strict=True):
        product = product * own[np.indices(product.shape, sparse=True)[node]]
    return product


@settings(max_examples=30)
@given(
    seed=seeds,
    shared=st.booleans(),
    asked=some_nodes.filter(len),
    soft=some_nodes,
    soft_shape=st.sampled_from([(1, 1), (1, ROWS), (COUNT, 1), (COUNT, ROWS)]),
)
def test_every_question_matches_brute_force(
    backend, cutting, seed, shared, asked, soft, soft_shape
):
    rng = np.random.default_rng(seed)
    batch, intervened = awkward_batch(rng, COUNT, shared), rng.random(NODES) < 0.1
    evidence, shape = any_evidence(rng, batch, intervened), (*soft_shape, len(soft), 9)
    weights = rng.random(shape) * rng.choice([0, 1e-20, 1, 1, 1e9], shape)
    asker = Asker(backend, batch, evidence, intervened, (soft, weights))
    logs, best = asker.log_evidence(), asker.most_probable(impossible="nan")
    every, some = asker.marginals(impossible="nan"), asker.marginals(nodes=asked, impossible="nan")
    together, draws = asker.joint(asked, impossible="nan"), asker.draws(impossible="nan")
    assert together.shape == (COUNT, ROWS, *batch.states[:, asked].max(axis=0))

    for case in np.ndindex(COUNT, ROWS):
        own = np.broadcast_to(weights, (COUNT, ROWS, *shape[2:]))[case]
        of_evidence, of_asked, whole = (
            weighted(needed_joint(batch, case[0], evidence[case], intervened, nodes), soft, own)
            for nodes in (soft, soft + asked, range(NODES))
        )
        if not whole.any():
            assert logs[case] == -np.inf
            assert all(np.isnan(answer[case]).all() for answer in (every, some, together))
            assert (best[case] == MISSING).all() and (draws[case] == MISSING).all()
            continue
        assert logs[case] == pytest.approx(np.log(of_evidence.sum()), abs=1e-11)
        close = {"rtol": 1e-6, "atol": 1e-37}
        np.testing.assert_allclose(every[case], marginals_of(whole, every.shape[-1]), **close)
        expected = marginals_of(of_asked, some.shape[-1])[asked]
        np.testing.assert_allclose(some[case], expected, **close)
        expected = np.zeros(together.shape[2:])
        unpadded = np.einsum(of_asked, range(NODES), asked) / of_asked.sum()
        expected[*map(slice, unpadded.shape)] = unpadded
        np.testing.assert_allclose(together[case], expected, **close)
        assert whole[*best[case]] == pytest.approx(whole.max(), rel=1e-8, abs=0)
        assert (whole[*draws[case].T] > 0).all()


@settings(max_examples=10)
@given(seed=seeds, shared=st.booleans())
def test_an_answer_is_the_same_alone_as_in_any_batch(backend, cutting, seed, shared):
    rng = np.random.default_rng(seed)
    batch = awkward_batch(rng, COUNT, shared, coarse=True)
    evidence, weights = possible_evidence(rng, batch, ROWS), rng.integers(1, 3, (1, 1, 1, 9))
    logs, marginals, best, draws = Asker(backend, batch, evidence, soft=([2], weights)).everything()
    for place in range(COUNT):
        alone = Asker(
            backend, batch[place : place + 1], evidence[place : place + 1, :1], soft=([2], weights)
        )
        assert alone.log_evidence()[0, 0] == logs[place, 0]
        own = alone.marginals()[0, 0]
        np.testing.assert_allclose(own, marginals[place, 0, :, : own.shape[1]], rtol=2e-7)
        assert np.array_equal(alone.most_probable()[0, 0], best[place, 0])
        assert np.array_equal(alone.draws(serials=[place])[0, 0], draws[place, 0])


def test_blocks_of_any_size_give_the_same_answers(backend, cutting, monkeypatch):
    rng = np.random.default_rng(6)
    batch = awkward_batch(rng, COUNT)
    soft = [4], 0.5 + rng.random((COUNT, ROWS, 1, 5))
    asker = Asker(backend, batch, possible_evidence(rng, batch, ROWS), soft=soft)
    whole = *asker.everything(), asker.joint([5, 0])
    monkeypatch.setattr(type(choose_backend(backend).analysis), "cells_to_plan", 20)
    for cut, expected in zip((*asker.everything(), asker.joint([5, 0])), whole, strict=True):
        np.testing.assert_allclose(cut, expected, rtol=2e-7 * (cut.dtype == np.float32))


def test_a_group_need_not_keep_the_tables_that_its_neighbours_do(monkeypatch):
    rng = np.random.default_rng(8)
    batch = awkward_batch(rng, COUNT, shared=True)
    asker = Asker("numpy", batch, possible_evidence(rng, batch, ROWS))
    together = asker.marginals(nodes=[0])
    monkeypatch.setattr(solver, "_MOST_ENTRIES_AT_ONCE", 1)
    np.testing.assert_allclose(asker.marginals(nodes=[0]), together, rtol=2e-7)


def test_draws_follow_soft_evidence_down_to_the_dropped_nodes(backend, cutting):
    parents = [[], [0], [0, 1], [1, 2], [0, 2, 3], [4]]
    rng = np.random.default_rng(7)
    batch = network(
        [2] * NODES, parents, [rng.dirichlet([4, 4], [2] * len(own)) for own in parents]
    )

    def codes(weights):
        asker = Asker(backend, batch, unobserved(NODES), soft=([1], [[[weights]]]))
        return np.ravel_multi_index(asker.draws(range(8000))[0, 0].T, [2] * NODES)

    prior, counts = joint(batch, 0), np.bincount(codes([1, 3]), minlength=64)
    posterior = weighted(prior, [1], np.array([[1, 3]]))
    assert fit(counts, posterior.ravel() / posterior.sum()) > 1e-3
    assert fit(counts, prior.ravel() / prior.sum()) < 1e-9
    assert np.mean(codes([1, 3]) == codes([1, 3.001])) < 0.1  # other evidence, other numbers


def test_an_impossible_row_is_noticed_however_far_it_is_from_the_question(backend, cutting):
    """Nodes 1 and 2 copy node 0, which shares no component with node 5."""
    parents, even = [[], [0], [0], [1, 2], [1, 2, 3], [3, 4]], np.full((2, 2, 2), 0.5)
    tables = [[0.5, 0.5], np.eye(2), np.eye(2), even, [even, even], even]
    evidence = [[[MISSING, 0, second, 0, 0, MISSING] for second in (0, 1, 1)] + [[1, 0] * 3]]
    asker = Asker(backend, network([2] * NODES, parents, tables), evidence)
    for question in (asker.marginals, asker.joint):
        found = question(nodes=[5], impossible="nan").reshape(4, 2)
        assert found[0].tolist() == [0.5, 0.5] and np.isnan(found[1:]).all()
        with pytest.raises(ImpossibleEvidenceError, match="row 1 "):
            question(nodes=[5])


@pytest.fixture(scope="module")
def wide():
    return gpubn.sample(nodes=130, max_parents=4, seed=1, backend="numpy")


def test_a_wide_network_answers_what_its_evidence_leaves_narrow(backend, wide):
    [rows], root = wide.simulate(2, seed=1), int(wide.topological_order()[0, 0])
    asker = Asker(backend, wide.batch, unobserved(130))
    assert asker.log_evidence().item() == 0
    np.testing.assert_allclose(asker.marginals(nodes=[root]).ravel(), wide[0].cpt(root))

    completions = np.repeat(rows[:1], 4, axis=0)
    completions[:, [7, 99]] = list(np.ndindex(2, 2))
    scores, rows[0, [7, 99]] = wide.log_prob(completions)[0], MISSING
    asker = Asker(backend, wide.batch, rows[None, :1])
    assert asker.log_evidence().item() == pytest.approx(np.logaddexp.reduce(scores), rel=1e-13)
    expected = np.exp(scores - np.logaddexp.reduce(scores))
    np.testing.assert_allclose(asker.joint([7, 99]).ravel(), expected, rtol=1e-6)
    assert np.array_equal(asker.most_probable()[0, 0], completions[scores.argmax()])
    asker.check_width()


def test_a_refusal_names_the_row_that_leaves_too_much(backend, wide):
    evidence, order = wide.simulate(3, seed=1), wide.topological_order()[0]
    evidence[0, 1, order[:-1]] = MISSING
    asker = Asker(backend, wide.batch, evidence)
    for question in (asker.log_evidence, asker.draws, lambda: asker.joint(order[-2:].tolist())):
        with pytest.raises(TooWideError, match="row 1:") as caught:
            question()
        assert 32 < caught.value.width < wide.statistics()["induced_width"][0] + 3
    with pytest.raises(TooWideError):
        Asker(backend, wide.batch, unobserved(130)).check_width()


def test_a_wide_component_that_is_not_asked_about_is_left_alone(backend, wide):
    """The first node's blanket is observed, and so are the last nodes, which bring in the rest."""
    [[row]], order = wide.simulate(1, seed=1), wide.topological_order()[0]
    node = int(order[0])
    seen = wide.markov_blanket(node)[0] | np.isin(range(130), order[-10:])
    asker = Asker(backend, wide.batch, np.where(seen, row, MISSING)[None, None])
    with pytest.raises(TooWideError):
        asker.log_evidence()
    both = np.array([row, row])
    both[:, node] = 0, 1
    scores = wide.log_prob(both)[0]
    for found in (asker.marginals(nodes=[node]), asker.joint([node])):
        np.testing.assert_allclose(found.ravel(), np.exp(scores) / np.exp(scores).sum(), rtol=1e-6)


def test_evidence_never_makes_a_costly_order_worse(monkeypatch):
    monkeypatch.setattr(orders, "COSTLY_ENTRIES", 0)
    nets = gpubn.sample(nodes=40, max_degree=4, states="2-4", count=20, seed=1, backend="numpy")
    rescued = 0
    for parent_sets, states in zip(nets.batch.parent_sets, nets.states.tolist(), strict=True):
        families = orders.families_of(parent_sets)
        whole = orders.choose(orders.MoralGraph.of(states, families))
        part = orders.MoralGraph.of(states, [set(family) - {0} for family in families])
        assert orders.choose_for_part(part, lambda whole=whole: whole).entries <= whole.entries
        rescued += orders.choose(part).entries > whole.entries
    assert rescued


def test_a_joint_too_large_is_refused(backend, wide):
    with pytest.raises(ValueError, match="the joint needs"):
        Asker(backend, joined([wide]), unobserved(130)).joint(range(130))
