"""Exact draws under a limit on degree, or on both parents and children."""

from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import gpubn
from gpubn.backends.cuda import layouts
from gpubn.backends.numpy.exact import walks
from gpubn.graphs import exact, walk_windows
from gpubn.graphs.space import Space
from gpubn.graphs.walk_windows import LEFT_OUT, walk_table, whole_windows
from gpubn.graphs.walks import NodeLimits, WalkTable, as_doubles
from gpubn.random import philox
from gpubn.runs import pilots
from scripts.calibration.transitions import all_spaces
from scripts.calibration.windows import left_out
from tests.brute_force import P_PASS, codes, fit, obeys
from tests.helpers import (
    KNOWN_MEANS,
    assert_same,
    draw,
    graph_plan,
    histogram_p_value,
    without_caches,
    worst_error,
)
from tests.strategies import is_legal, seeds

EXACT = {"method": "exact", "backend": "numpy"}


def walked_spaces(nodes):
    return [space for space in all_spaces(nodes) if exact.obstacle(space)]


def has_free_arcs(space):
    return space.max_arcs == space.capacity and not space.enforced_min_arcs


@pytest.mark.parametrize("nodes", [3, 4])
def test_full_histograms_of_every_space_on_up_to_4_nodes(nodes):
    for space in walked_spaces(nodes):
        assert histogram_p_value(asdict(space), **EXACT) > P_PASS, space


@pytest.mark.parametrize("connected", [True, False])
def test_full_histograms_on_5_nodes_under_all_limits_on_a_node(connected):
    spaces = [space for space in walked_spaces(5) if space.connected == connected]
    chosen = [*filter(has_free_arcs, spaces), *spaces[::40]]
    assert len(chosen) > 20
    for space in chosen:
        assert histogram_p_value(asdict(space), per_graph=4, **EXACT) > P_PASS, space


def p_value_on_6_nodes(**space):
    """The graphs are too many to list here, so those never drawn are only counted."""
    size = gpubn.count(nodes=6, **space)
    graphs = draw(3 * size + 100, nodes=6, **space, **EXACT)
    _, firsts, counts = np.unique(codes(graphs), return_index=True, return_counts=True)
    assert obeys(graphs[firsts[:20_000]], 6, **space).all()
    return fit(np.pad(counts, (0, size - len(counts))))


@pytest.mark.parametrize(
    "space",
    [
        {"max_degree": 2},
        {"max_degree": 2, "kind": "dag"},
        {"max_degree": 3},
        {"max_degree": 3, "arcs": 9},
        {"max_degree": 3, "max_parents": 2, "min_arcs": 8},
        {"max_parents": 1, "max_children": 2, "kind": "dag"},
        {"max_parents": 3, "max_children": 1},
        {"max_degree": 3, "max_children": 2, "kind": "polytree"},
    ],
    ids=str,
)
def test_full_histograms_on_6_nodes(space):
    assert p_value_on_6_nodes(**space) > P_PASS


def test_control_a_table_that_favours_one_kind_of_node_fails(monkeypatch):
    limits = NodeLimits.of(Space.of(6, max_degree=2))
    skewed = WalkTable(limits, whole_windows(limits, 6))
    skewed.factors[0] *= 0.8
    monkeypatch.setattr(walks, "walk_table", lambda *_: skewed)
    without_caches(monkeypatch, pilots)
    assert p_value_on_6_nodes(max_degree=2) < P_PASS**2


@pytest.mark.parametrize(("space", "means"), KNOWN_MEANS[5:7], ids=str)
def test_means_agree_with_very_long_chains(space, means):
    graphs = draw(200_000 // space["nodes"], **space, **EXACT)
    assert obeys(graphs[:200], **space).all()
    assert worst_error(graphs, means) < 4.5


@pytest.mark.parametrize(
    ("space", "count"),
    [
        ({"nodes": 70, "max_parents": 5, "max_children": 2}, 1000),
        ({"nodes": 90, "max_degree": 5, "max_parents": 3, "kind": "dag"}, 600),
        ({"nodes": 300, "max_degree": 3}, 200),
    ],
    ids=str,
)
def test_large_graphs_agree_with_chains(space, count):
    options = space | {"count": count, "method": "chain", "seed": 1, "backend": "numpy"}
    report = gpubn.uniformity(**options)
    assert report and "an exact sample" in str(report)
    assert not gpubn.uniformity(**options, steps=2 * space["nodes"])  # the control


@pytest.mark.parametrize(
    "limits",
    [NodeLimits(4, 4, 4, True), NodeLimits(2, 2, 2, False), NodeLimits(7, 2, 5, True)],
    ids=str,
)
def test_the_windows_leave_out_next_to_nothing(limits):
    assert left_out(limits, 130, whole=True) < LEFT_OUT


def test_they_follow_forests_of_paths_whose_sources_are_few():
    assert left_out(NodeLimits(2, 1, 2, connected=False), 900) < LEFT_OUT


def test_control_narrower_windows_leave_out_more(monkeypatch):
    monkeypatch.setattr(walk_windows, "_RARE", 0.1)
    without_caches(monkeypatch, walk_windows)
    assert left_out(NodeLimits(4, 4, 4, True), 130, whole=True) > 1000 * LEFT_OUT


@pytest.mark.parametrize("nodes", [9, 100])
def test_the_choices_in_a_cell_never_weigh_more_than_it_does(nodes):
    """Else the last of them would be drawn too seldom. `WalkTable` says what each one weighs."""
    table = walk_table(NodeLimits(4, 3, 4, connected=True), nodes)

    def weight(placed, row, column):
        cells = table.origins[placed] + row * table.widths[placed] + column
        return as_doubles(table.weights[cells])

    down, right = table.limits.moves[:, :, None]
    for placed in range(nodes):
        top, bottom, left, end = np.array(table.windows)[:, placed]
        loose, queued = np.mgrid[top:bottom, left:end].reshape(2, -1)
        loose, queued = loose[queued <= loose + 1], queued[queued <= loose + 1]
        placing = weight(placed + 1, loose + down, queued + right)
        placing *= table.factors[:, table.factor_origins[placed] + loose]
        placing *= table.picks_by_kind[:, loose - queued + 1]
        passing_over = weight(placed, loose, queued - 1)
        assert (placing.sum(axis=0) + passing_over <= weight(placed, loose, queued)).all()


def test_a_walk_that_lands_in_the_surplus_fails(monkeypatch):
    """The highest word lies beyond all of a cell's choices. Each attempt gets it for one node."""
    space, attempts, words_at = Space.of(9, max_degree=4), np.arange(900), philox.words_at

    def with_a_highest_word(*arguments):
        words = words_at(*arguments)
        words[0, attempts % 9, attempts] = 2**32 - 1
        return words

    def count_kept():
        return len(walks.attempt(space, 1, np.zeros_like(attempts), attempts)[0])

    assert count_kept() > 100  # the control
    monkeypatch.setattr(philox, "words_at", with_a_highest_word)
    assert count_kept() == 0


@given(
    st.integers(2, 80),
    st.fixed_dictionaries(
        {"max_degree": st.integers(1, 5), "kind": st.sampled_from(["dag", "connected"])},
        optional={"max_parents": st.integers(1, 4), "max_children": st.integers(1, 4)},
    ),
    seeds,
)
def test_draws_are_in_the_space_whatever_the_batch(nodes, limits, seed):
    space = {"nodes": nodes, **limits}
    assume(is_legal(space) and (limits["max_degree"] > 2 or limits["kind"] == "dag" or nodes < 20))
    graphs = draw(30, **space, **EXACT, seed=seed)
    assert obeys(graphs, **space).all()
    assert np.array_equal(draw(3, **space, **EXACT, seed=seed, first=20), graphs[20:23])


@pytest.mark.parametrize(
    "space",
    [
        {"nodes": 3, "max_degree": 1, "kind": "dag"},
        {"nodes": 8, "max_degree": 6, "count": 40},
        {"nodes": 10, "max_degree": 2, "count": 700},
        {"nodes": 12, "max_degree": 4, "arcs": 21},
        {"nodes": 32, "max_degree": 4, "max_width": 10},
        {"nodes": 33, "max_parents": 12, "max_children": 2, "count": 1},
        {"nodes": 128, "max_degree": 5, "kind": "dag", "count": 9},
        {"nodes": 129, "max_parents": 1, "max_children": 3, "count": 40},
        {"nodes": 300, "max_degree": 4, "count": 20},
    ],
    ids=str,
)
def test_backends_agree(cuda, space):
    run = {"count": 150, "method": "exact", "seed": 2**63 + 1, "first": 2**32 - 9, "cpts": False}
    options = run | space
    assert_same(gpubn.sample(**options, backend="cuda"), gpubn.sample(**options, backend="numpy"))


@pytest.mark.parametrize("graphs_each", [5, 100])
def test_a_warp_may_take_any_number_of_graphs(emulate, monkeypatch, graphs_each):
    emulate(lanes_backwards=True)
    monkeypatch.setattr(layouts.WalkLayout, "graphs_each", lambda *_: graphs_each)
    options = {"nodes": 10, "max_degree": 2, "method": "exact", "count": 230, "seed": 1}
    assert_same(gpubn.sample(**options, backend="cuda"), gpubn.sample(**options, backend="numpy"))


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ({"nodes": 30, "max_degree": 4}, "exact"),
        ({"nodes": 200, "max_degree": 5, "kind": "dag"}, "exact"),
        ({"nodes": 53, "max_parents": 2, "max_children": 5}, "exact"),
        ({"nodes": 100, "max_degree": 4, "max_arcs": 195}, "exact"),
        ({"nodes": 100, "max_degree": 4, "max_width": 60}, "exact"),
        ({"nodes": 30, "max_degree": 4, "chains": 1}, "chain"),
        ({"nodes": 30, "max_degree": 4, "steps": 500}, "chain"),
        ({"nodes": 30, "max_degree": 4, "max_width": 5}, "chain"),
        ({"nodes": 30, "max_degree": 6}, "chain"),
        ({"nodes": 200, "max_parents": 2, "max_children": 100}, "chain"),
    ],
    ids=str,
)
def test_what_auto_takes(options, method):
    assert graph_plan(**options).method == method


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_degree": 2}, "few are connected"),
        ({"max_degree": 7}, "most repeat an arc"),
        ({"max_degree": 8}, "unless `max_degree` is under 8"),
        ({"max_degree": 4, "max_arcs": 1500}, "few meet the limit on arcs"),
        ({"max_degree": 4, "arcs": 2000}, "few meet the limit on arcs"),
        ({"max_degree": 3, "kind": "polytree"}, "are trees"),
        ({"max_parents": 3, "max_children": 100}, "table would be too large"),
        ({"max_parents": 1, "max_children": 170, "nodes": 180}, "table would be too large"),
        ({"max_parents": 4, "kind": "polytree"}, "are trees"),
        ({"max_degree": 4, "nodes": 1201}, "stops at 1,200"),
    ],
    ids=str,
)
def test_a_hopeless_space_is_refused_before_its_table_is_made(monkeypatch, options, cause):
    def small_table(limits, nodes):
        assert nodes <= 250
        return walk_table(limits, nodes)

    monkeypatch.setattr(walks, "walk_table", small_table)
    options = {"nodes": 1000} | options
    with pytest.raises(ValueError, match=cause):
        graph_plan(**options, method="exact")
    assert graph_plan(**options).method == "chain"


def test_a_store_of_chains_is_resumed_by_chains(tmp_path):
    options = {"nodes": 20, "max_degree": 4, "count": 50, "seed": 1}
    gpubn.sample_to(tmp_path / "run", **options, method="chain")
    for part in (tmp_path / "run").glob("parts/*"):
        part.unlink()
    store = gpubn.sample_to(tmp_path / "run", **options, resume=True)
    assert_same(store[:], gpubn.sample(**options, method="chain"))
