"""Inference on networks too large for brute force, where the backends go different ways."""

import numpy as np
import pytest

import gpubn
from gpubn.backends import backend_of, orders
from gpubn.backends.base import MISSING
from gpubn.backends.cuda import buckets, solver
from gpubn.backends.inference_loops import Arithmetic
from gpubn.support.arrays import to_host
from tests.analysis.exact_answers import Asker
from tests.nvrtc import TARGETS, compile_kernels

SPARSE = {"nodes": 40, "max_degree": 4, "states": "2-4"}
LARGE = {"nodes": 130, "max_parents": 3, "max_arcs": 165, "states": "2-4"}


def sample(count, **space):
    return gpubn.sample(**space, count=count, seed=1, backend="numpy", steps=2000)


def graphs_of(nets):
    families = map(orders.families_of, nets.batch.parent_sets)
    return list(map(orders.MoralGraph.of, nets.batch.states.tolist(), families))


def evidence_for(nets, rows, share=0.2):
    data = nets.simulate(rows, seed=1)
    return np.where(np.random.default_rng(1).random(data.shape) < share, data, MISSING)


@pytest.mark.parametrize("space", [SPARSE, LARGE], ids=str)
def test_no_order_costs_more_than_the_induced_width_promises(space):
    nets = sample(12, **space | {"states": 2})
    widths = nets.statistics()["induced_width"].tolist()
    for graph, width in zip(graphs_of(nets), widths, strict=True):
        assert orders.difficulty(graph)[0] == width
        assert orders.choose(graph).entries <= space["nodes"] * 3 * 2**width


@pytest.mark.parametrize("space", [SPARSE, LARGE], ids=str)
@pytest.mark.parametrize("lanes_backwards", [False, True])
def test_the_backends_choose_the_same_orders(emulate, monkeypatch, space, lanes_backwards):
    emulate(lanes_backwards=lanes_backwards)
    nets = sample(12, **space)
    arrays = nets.batch.to("cuda").arrays()
    trees = backend_of(arrays.states).analysis.solver(arrays)
    chosen = [orders.choose(graph) for graph in graphs_of(nets)]
    # No public name shows a costly network's own order, and TooWideError counts on the host.
    assert to_host(trees._entries).tolist() == [order.entries for order in chosen]
    assert to_host(trees._steps).argsort().tolist() == [order.nodes for order in chosen]

    cheap = [orders.cheap_order(graph) is not None for graph in graphs_of(nets)]
    assert to_host(trees.cheap()).tolist() == cheap

    monkeypatch.setattr(orders, "CHEAP_ENTRIES", 2**32)
    by_degree = [orders.choose(graph) for graph in graphs_of(nets)]
    savings = [first.entries - best.entries for first, best in zip(by_degree, chosen, strict=True)]
    assert min(savings) >= 0 and max(savings) > 0


@pytest.mark.parametrize(
    "space",
    [SPARSE | {"states": 2}, SPARSE | {"max_arcs": 62}, LARGE | {"max_arcs": 140}],
    ids=str,
)
def test_the_backends_give_the_same_answers(cuda, monkeypatch, space):
    monkeypatch.setattr(buckets, "THREADS_AT_ONCE", 2**10)  # so that steps are cut up
    monkeypatch.setattr(buckets, "_CELLS_AT_ONCE", 2**9)
    nets = sample(3, **space)
    evidence = evidence_for(nets, 2)
    host, gpu = (Asker(name, nets.batch, evidence).everything() for name in ("numpy", "cuda"))
    np.testing.assert_allclose(gpu[0], host[0], rtol=1e-13)
    np.testing.assert_allclose(gpu[1], host[1], rtol=2e-7)
    assert np.array_equal(gpu[2], host[2]) and np.array_equal(gpu[3], host[3])


def test_the_backends_agree_on_a_network_that_only_its_evidence_makes_narrow(cuda):
    nets = gpubn.sample(nodes=130, max_parents=3, states="2-4", count=2, seed=1, backend="numpy")
    evidence = evidence_for(nets, 3, share=0.7)
    host, gpu = (Asker(name, nets.batch, evidence) for name in ("numpy", "cuda"))
    np.testing.assert_allclose(gpu.log_evidence(), host.log_evidence(), rtol=1e-13)
    for options in ({}, {"nodes": range(129, 0, -20)}):
        np.testing.assert_allclose(gpu.marginals(**options), host.marginals(**options), rtol=2e-7)
    assert np.array_equal(gpu.most_probable(), host.most_probable())
    assert np.array_equal(gpu.draws(), host.draws())


def test_answers_match_pyagrum_where_buckets_are_large(backend):
    gum = pytest.importorskip("pyagrum")
    nets = sample(1, **SPARSE | {"max_arcs": 76})
    assert orders.choose(*graphs_of(nets)).entries > 2**18
    evidence = evidence_for(nets, 2)
    logs, marginals, best, draws = Asker(backend, nets.batch, evidence).everything()
    engine = gum.LazyPropagation(nets[0].to_pyagrum())
    for row, cells in enumerate(evidence[0].tolist()):
        engine.setEvidence({node: cell for node, cell in enumerate(cells) if cell != MISSING})
        assert logs[0, row] == pytest.approx(np.log(engine.evidenceProbability()), abs=1e-9)
        for node, marginal in enumerate(marginals[0, row]):
            expected = engine.posterior(node).toarray()
            np.testing.assert_allclose(marginal[: len(expected)], expected, atol=1e-7)
        rivals = nets.log_prob(draws[0, row])
        assert rivals.max() <= nets.log_prob(best[0, row : row + 1]).item() < logs[0, row]


@TARGETS
def test_the_kernels_compile(target):
    for nodes in (1, 128, 4096):
        assert "choose_orders" in compile_kernels(solver.orders_source(nodes), target)
    assert "draw_forward" in compile_kernels(solver.relevance_source(), target)
    for axes, arithmetic in zip((16, 16, 32), Arithmetic, strict=True):
        usage = compile_kernels(buckets.buckets_source(axes, arithmetic), target)
        assert usage["eliminate_step"].stack_bytes < 4 * axes, "the digits have left the registers"
