"""Exact draws under limits on arcs."""

from dataclasses import asdict, replace
from math import comb, factorial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gpubn
from gpubn.graphs import arc_weights, exact, weight_search
from gpubn.graphs.space import Space
from gpubn.graphs.weight_search import tuned
from scripts.calibration.transitions import all_spaces
from tests.brute_force import P_PASS, longest_paths, obeys
from tests.helpers import (
    KNOWN_MEANS,
    assert_same,
    draw,
    graph_plan,
    histogram_p_value,
    worst_error,
)
from tests.strategies import seeds

EXACT = {"method": "exact", "backend": "numpy"}


def use_weight(monkeypatch, options, weight, **changes):
    space = Space.of(**options)
    laws = arc_weights.size_laws(space.nodes, space.max_parents, weight)
    arcs = range(space.enforced_min_arcs, space.max_arcs + 1)
    tables = replace(arc_weights.weighted_tables(laws, weight, space.nodes, arcs), **changes)
    tuning = replace(tuned(space), tables=tables)
    monkeypatch.setattr(weight_search, "tune", lambda _: tuning)


@pytest.mark.parametrize("nodes", [2, 3, 4])
def test_every_space_up_to_4_nodes(nodes):
    spaces = [space for space in all_spaces(nodes) if not exact.obstacle(space)]
    spaces = [space for space in spaces if exact.recipe_for(space).weighted]
    assert spaces
    for space in spaces:
        assert histogram_p_value(asdict(space), **EXACT) > P_PASS / len(spaces), space


@pytest.mark.parametrize(
    "limits",
    [
        {"arcs": 6},
        {"min_arcs": 8},
        {"kind": "dag", "max_arcs": 3},
        {"max_children": 2, "min_arcs": 5, "max_arcs": 6},
        {"arcs": 6, "max_width": 2},
    ],
    ids=str,
)
def test_on_5_nodes(limits):
    assert histogram_p_value({"nodes": 5, **limits}, **EXACT) > P_PASS


@pytest.mark.parametrize("weight", [0.3, 1, 3])
def test_any_weight_is_uniform(monkeypatch, weight):
    space = {"nodes": 4, "kind": "dag", "min_arcs": 2, "max_arcs": 4}
    use_weight(monkeypatch, space, weight)
    assert histogram_p_value(space, per_graph=50, **EXACT) > P_PASS


def test_control_a_weight_that_is_not_undone_fails(monkeypatch):
    space = {"nodes": 4, "kind": "dag", "min_arcs": 2, "max_arcs": 4}
    use_weight(monkeypatch, space, 0.8, keep=np.ones(3))
    assert histogram_p_value(space, per_graph=50, **EXACT) < P_PASS**2


@pytest.mark.parametrize(
    ("limits", "arcs"),
    [
        ({"nodes": 12}, range(27, 31)),
        ({"nodes": 12}, range(42, 46)),
        ({"nodes": 16, "max_parents": 2}, range(20, 24)),
    ],
    ids=str,
)
def test_the_arcs_follow_the_counts(limits, arcs):
    sizes = np.array([float(gpubn.count(**limits, arcs=each)) for each in arcs])
    graphs = draw(20_000, **limits, min_arcs=arcs[0], max_arcs=arcs[-1], **EXACT)
    seen = np.bincount(graphs.sum(axis=(1, 2)) - arcs[0])
    assert stats.chisquare(seen, sizes / sizes.sum() * len(graphs)).pvalue > P_PASS


def test_means_of_very_long_chains():
    space, means = KNOWN_MEANS[-1]
    assert worst_error(draw(600, **space, **EXACT), means) < 4.5


@pytest.mark.parametrize(
    "space",
    [{"nodes": 20, "arcs": 40}, {"nodes": 30, "kind": "dag", "max_children": 2, "arcs": 25}],
    ids=str,
)
def test_against_long_chains(space):
    def measures(graphs):
        parents, children = graphs.sum(axis=1), graphs.sum(axis=2)
        ends = (parents == 0).sum(axis=1), (children == 0).sum(axis=1)
        return *ends, (parents**2).sum(axis=1), (children**2).sum(axis=1), longest_paths(graphs)

    steps = 2 * graph_plan(**space, method="chain").steps
    chains = draw(1500, **space, steps=steps, backend="numpy")
    found = stats.ttest_ind(measures(draw(6000, **space, **EXACT)), measures(chains), axis=1)
    assert found.pvalue.min() > P_PASS


@pytest.mark.parametrize(
    "space",
    [
        {"nodes": 2, "kind": "dag", "arcs": 1},
        {"nodes": 5, "min_arcs": 5, "max_arcs": 6, "count": 500},
        {"nodes": 20, "arcs": 26},
        {"nodes": 32, "max_children": 3, "min_arcs": 85},
        {"nodes": 33, "kind": "dag", "max_parents": 1, "max_arcs": 20},
        {"nodes": 40, "arcs": 80, "max_width": 16},
        {"nodes": 70, "max_children": 9, "arcs": 150},
        {"nodes": 257, "arcs": 20_000, "count": 3},
    ],
    ids=str,
)
def test_backends_agree(cuda, space):
    options = {"count": 70, "method": "exact", "seed": 5, "first": 2**32 - 9, "cpts": False} | space
    assert_same(gpubn.sample(**options, backend="cuda"), gpubn.sample(**options, backend="numpy"))


def test_with_lanes_in_reverse(emulate):
    emulate(lanes_backwards=True, arch=750)
    options = {"nodes": 40, "arcs": 70, "count": 40, "seed": 1, "method": "exact", "cpts": False}
    assert_same(gpubn.sample(**options, backend="cuda"), gpubn.sample(**options, backend="numpy"))


@given(st.integers(2, 30), st.sampled_from(["max_parents", "max_children"]), st.data(), seeds)
def test_draws_are_in_the_space_whatever_the_batch(nodes, name, data, seed):
    space = {"nodes": nodes, "kind": "dag", name: data.draw(st.integers(1, nodes))}
    ends = data.draw(st.tuples(*[st.integers(0, Space.of(**space).capacity)] * 2))
    space |= {"min_arcs": min(ends), "max_arcs": max(ends)}
    graphs = draw(30, **space, **EXACT, seed=seed)
    assert obeys(graphs, **space).all()
    assert np.array_equal(draw(3, **space, **EXACT, seed=seed, first=20), graphs[20:23])


@pytest.mark.parametrize(
    "options",
    [
        {"nodes": 100, "arcs": 160},
        {"nodes": 150, "kind": "dag", "arcs": 100, "max_parents": 1},
        {"nodes": 150, "arcs": 3000},
        {"nodes": 150, "max_parents": 2, "min_arcs": 290},
    ],
    ids=str,
)
def test_the_layers_that_are_left_out_weigh_nothing(monkeypatch, options):
    space = Space.of(**options)
    tuning, nodes = tuned(space), space.nodes
    weight = 1 / tuning.tables.missing[1, 1] - 1  # F(1) is 1 + x
    use_weight(monkeypatch, options, weight)
    tables = tuned(space).tables  # as wide as the graph
    reached = np.zeros_like(tables.share)
    reached[0, 1] = 1
    for placed in range(nodes):
        last, sizes = np.flatnonzero(reached[placed]), np.arange(1, nodes - placed + 1)
        chances = tables.share[placed, last, None] ** sizes * tables.weight[placed, sizes]
        chances /= tables.total[placed, last, None]
        reached[placed + sizes, sizes] += reached[placed, last] @ chances
    assert reached[nodes].sum() == pytest.approx(1)
    assert 0 < reached[:, tuning.tables.widest_layer + 1 :].sum() * tuning.attempts < 1e-12


def test_layers_of_hundreds_of_nodes():
    """Two arcs seldom touch, so nearly all the nodes are sources."""
    nodes = 200
    touching = 1 - comb(nodes, 4) * 12 / gpubn.count(nodes=nodes, kind="dag", arcs=2)
    graphs = draw(600, nodes=nodes, kind="dag", arcs=2, **EXACT)
    ends = (graphs.any(axis=1) | graphs.any(axis=2)).sum(axis=1)
    assert stats.binomtest(int((ends == 3).sum()), len(graphs), touching).pvalue > P_PASS


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ({"nodes": 20, "arcs": 40}, "exact"),
        ({"nodes": 100, "max_parents": 3, "max_arcs": 200}, "exact"),
        ({"nodes": 30, "kind": "dag", "max_arcs": 5}, "exact"),
        ({"nodes": 37, "arcs": 40}, "chain"),
        ({"nodes": 1000, "max_arcs": 1100}, "chain"),
        ({"nodes": 4096, "kind": "dag", "arcs": 4096}, "chain"),
        ({"nodes": 20, "arcs": 40, "max_degree": 6}, "chain"),
    ],
    ids=str,
)
def test_what_auto_takes(options, method):
    assert graph_plan(**options).method == method


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"nodes": 100, "arcs": 100}, "are connected"),
        ({"nodes": 4096, "max_arcs": 5000}, "are connected"),
        ({"nodes": 4096, "kind": "dag", "arcs": 9}, "tables would be too large"),
    ],
    ids=str,
)
def test_exact_refuses_what_it_could_not_finish(options, cause):
    with pytest.raises(ValueError, match=cause):
        gpubn.sample(**options, method="exact", cpts=False)


def test_counts_by_arcs():
    by_arcs = [gpubn.count(nodes=12, max_parents=3, arcs=arcs) for arcs in range(12, 31)]
    assert sum(by_arcs) == gpubn.count(nodes=12, max_parents=3, min_arcs=12)
    by_arcs = [gpubn.count(nodes=12, arcs=arcs) for arcs in range(11, 67)]
    assert sum(by_arcs) == gpubn.count(nodes=12)
    assert by_arcs[-1] == factorial(12)
    assert gpubn.count(nodes=100, kind="dag", arcs=2) == 4 * comb(comb(100, 2), 2)
    with pytest.raises(ValueError, match="nodes times arcs passes 6,000"):
        gpubn.count(nodes=100, arcs=200)
