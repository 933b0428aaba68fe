"""`max_width`: which graphs it leaves, and that they are drawn uniformly."""

import re
from dataclasses import asdict
from itertools import combinations, islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpubn
from gpubn.backends import drawing
from gpubn.backends.numpy.chain import legality
from gpubn.backends.numpy.common import widths as numpy_widths
from gpubn.graphs import enumeration, schedule
from gpubn.graphs.small_graphs import SmallGraphs, induced_widths
from gpubn.graphs.space import Space
from gpubn.graphs.start import starts
from gpubn.graphs.widths import induced_width
from gpubn.runs import methods
from gpubn.studies import p_values
from gpubn.studies.histogram import Histogram
from gpubn.support import bits
from scripts.calibration import transitions
from scripts.calibration.relaxation import total_distances
from tests.brute_force import P_PASS, fit, graphs_in, longest_paths, obeys, widths
from tests.helpers import draw, graph_plan, histogram_p_value, worst_error
from tests.strategies import is_legal, options_with_a_width


@pytest.fixture
def never_rejecting(monkeypatch):
    """Small spaces take the chain that large ones need."""
    monkeypatch.setattr(methods, "rejects_wide", lambda *_: False)


@pytest.mark.parametrize("nodes", [8, 30, 70])
def test_every_form_of_the_width_agrees(nodes, monkeypatch):
    networks = gpubn.sample(nodes=nodes, max_parents=3, count=20, seed=1, backend="numpy")
    graphs = networks.adjacency()
    expected = widths(graphs).tolist()
    assert len(set(expected)) > 1
    assert list(map(induced_width, graphs)) == expected
    for few in (0, 100):
        monkeypatch.setattr(numpy_widths, "FEW", few)
        assert networks.statistics()["induced_width"].tolist() == expected
    if nodes <= 8:
        assert SmallGraphs.of(graphs).induced_width.tolist() == expected


def test_on_up_to_7_nodes_no_dags_width_depends_on_its_labels():
    """Enumeration and the transition matrices rest on this. Further nodes may be left unjoined."""
    nodes = enumeration.MAX_NODES
    pairs = list(combinations(range(nodes), 2))
    # Code k stands for a rising DAG, and for an undirected graph.
    codes = np.arange(2 ** len(pairs), dtype=np.uint32)
    parents = np.zeros((nodes, len(codes)), np.uint8)
    for bit, (one, two) in enumerate(pairs):
        parents[two] += (codes & 2**bit > 0) * np.uint8(2**one)
    every = SmallGraphs(parents)
    by_code = induced_widths(every.parents | every.children | every.selves)
    moral_codes = sum(
        (every.moral[one] >> two & 1).astype(np.uint32) << bit
        for bit, (one, two) in enumerate(pairs)
    )

    # With an axis for each pair, to relabel is to reorder the axes. As in a shuffle, every
    # labelling comes from exchanging each node with one of those up to it.
    axes = [set(pair) for pair in reversed(pairs)]
    extremes = np.stack([by_code, ~by_code]).reshape(2, *[2] * len(pairs))
    for node in range(nodes):
        before = extremes
        for both in ({other, node} for other in range(node)):
            order = [axes.index(pair ^ both if len(pair & both) == 1 else pair) for pair in axes]
            extremes = np.maximum(extremes, before.transpose(0, *np.add(order, 1)))
    varies = (extremes[0] != ~extremes[1]).ravel()
    assert not varies[moral_codes].any()
    assert varies.any()  # the control: it does for some graphs that are no DAG's moral graph


@pytest.mark.parametrize(
    ("kind", "counts"),
    [
        ("connected", [346, 10_975, 23_715, 495_981, 2_256_311, 3_421_076]),
        ("dag", [443, 13_326, 26_566, 583_492, 2_424_762, 3_605_817]),
    ],
)
def test_counts(kind, counts):
    spaces = [(4, 2), (5, 2), (5, 3), (6, 2), (6, 3), (6, 4)]
    assert [gpubn.count(nodes=nodes, kind=kind, max_width=at) for nodes, at in spaces] == counts


@given(options_with_a_width(st.integers(1, 5)))
def test_any_small_space_against_brute_force(options):
    size = len(graphs_in(**options))
    if size:
        assert gpubn.count(**options) == size
    else:
        with pytest.raises(ValueError, match="`max_width`"):
            gpubn.count(**options)


@settings(max_examples=100)
@given(options_with_a_width(st.integers(1, 40)).filter(is_legal))
def test_tightening_twice_changes_nothing_and_every_start_is_narrow(options):
    space = Space.of(**options)
    assert Space.of(**asdict(space)) == space
    if not space.enforced_min_arcs:
        assert obeys(np.array(list(starts(space))), **options).all()


@pytest.mark.parametrize(
    ("options", "same_as"),
    [
        ({"max_width": 19}, {}),
        ({"max_width": 18}, {"max_parents": 18}),
        ({"max_width": 1}, {"max_parents": 1}),
        ({"max_width": 2, "kind": "polytree"}, {"max_parents": 2, "kind": "polytree"}),
        ({"max_width": 2, "max_arcs": 20}, {"max_parents": 2, "max_arcs": 20}),
        ({"max_width": 2, "max_degree": 2}, {"max_degree": 2}),
        ({"max_width": 3, "max_children": 1}, {"max_parents": 3, "max_children": 1}),
    ],
    ids=str,
)
def test_a_width_that_the_other_limits_imply_is_dropped(options, same_as):
    assert Space.of(20, **options) == Space.of(20, **same_as)
    assert obeys(draw(300, nodes=20, **same_as), 20, **options).all()


def test_on_6_nodes_a_width_is_dropped_only_if_it_cannot_bind():
    classes = transitions.classes_on(6)
    measured = widths(classes.graphs)
    for space in transitions.all_spaces(6):
        if Space.of(**asdict(space) | {"max_width": space.max_parents}).max_width is None:
            assert measured[classes.inside(space)].max() <= space.max_parents, space


@pytest.mark.parametrize("method", ["exact", "chain"])
def test_where_it_seldom_binds_wide_graphs_are_drawn_again(method):
    space = {"nodes": 9, "max_parents": 3, "method": method}
    plain, limited = draw(600, **space), draw(600, **space, max_width=4)
    assert graph_plan(**space, max_width=4).rejects
    assert (widths(plain) > 4).any()
    assert obeys(limited, 9, max_parents=3, max_width=4).all()
    assert np.array_equal(draw(100, **space, max_width=4, first=500), limited[500:])
    for other in (plain, draw(600, **space, max_width=5)):  # one seed does not link the spaces
        assert not (other == limited).all(axis=(1, 2)).any()


def test_rejection_gives_up_if_almost_nothing_is_narrow(monkeypatch):
    for module in (schedule, methods):
        monkeypatch.setattr(module, "seldom_binds", lambda space: space.max_width is not None)
    monkeypatch.setattr(drawing, "_MOST_ATTEMPTS", 3)
    with pytest.raises(ValueError, match="raise `max_width`"):
        draw(1, nodes=60, max_width=3, steps=300)


@pytest.mark.parametrize("method", ["exact", "chain"])
def test_histogram_by_rejection(method):
    assert graph_plan(nodes=5, max_width=2, method=method).rejects
    assert histogram_p_value({"nodes": 5, "max_width": 2}, 5, method=method) > P_PASS


def test_histogram_of_the_chain_within_the_limit(never_rejecting):
    space = {"nodes": 5, "max_width": 2, "max_degree": 3, "min_arcs": 6}
    assert histogram_p_value(space, 3, steps=200, backend="numpy") > P_PASS
    assert histogram_p_value(space, 3, steps=4, backend="numpy") < P_PASS**2  # the control


def test_exact_distance_from_uniform_at_the_default_steps():
    on_6 = [Space.of(6, max_width=3), Space.of(6, max_degree=3, arcs=8, max_width=2)]
    for space in transitions.all_spaces_under_a_width(5) + on_6:
        assert transitions.distance_at_default_steps(space) < 1e-6, space


def follows_its_matrices(**options):
    """The least p-value over the first cycle of steps."""
    space, classes = Space.of(6, **options), transitions.classes_on(6)
    cycle = schedule.chain_schedule(space).cycle
    chains = gpubn.Chains(nodes=6, **options, chains=20_000, seed=3, backend="numpy")
    found = []
    for law in islice(transitions.laws(space, cycle), 1, len(cycle) + 1):
        chains.step()
        found.append(fit(np.bincount(classes.classify(chains.adjacency()), None, len(law)), law))
    return min(found)


@pytest.mark.parametrize(
    "options",
    [{}, {"kind": "dag", "max_degree": 3, "max_arcs": 7}, {"max_children": 3, "min_arcs": 8}],
    ids=str,
)
def test_the_sampler_follows_those_transition_matrices(never_rejecting, options):
    assert follows_its_matrices(max_width=2, **options) > P_PASS


def test_control_a_chain_that_ignores_the_width_does_not(never_rejecting, monkeypatch):
    monkeypatch.setattr(legality, "within_global_limits", lambda _, chains: chains >= 0)
    assert follows_its_matrices(max_width=2) < P_PASS**2


@pytest.mark.parametrize(
    ("space", "count", "means"),
    [  # arcs, sources and longest path, from very long chains of an independent program
        ({"nodes": 16, "max_width": 3}, 1500, (28.845, 1.863, 7.612)),
        ({"nodes": 32, "max_degree": 4, "max_width": 5}, 150, (53.926, 4.674, 10.760)),
    ],
    ids=str,
)
def test_means_in_larger_spaces(space, count, means):
    graphs = draw(count, **space)
    assert obeys(graphs, **space).all()
    assert worst_error(graphs, means) < 4.5
    assert worst_error(draw(count, **space, steps=2 * space["nodes"]), means) > 9  # the control


@pytest.mark.parametrize(
    "space", [{"max_degree": 4, "max_width": 3}, {"max_degree": 3, "max_width": 7}], ids=str
)
def test_chains_stepped_by_hand_equal_a_sample(space):
    options = {"nodes": 24, **space, "chains": 30, "seed": 5, "backend": "numpy"}
    chains = gpubn.Chains(**options)
    for steps in (0, 33, 200):
        chains.step(steps)
        sampled = gpubn.sample(**options, steps=chains.steps).adjacency()
        assert np.array_equal(chains.adjacency(), sampled)
        assert obeys(sampled, 24, **space).all()
    alone = gpubn.sample(**options | {"chains": 1}, first=29, steps=chains.steps).adjacency()
    assert np.array_equal(alone[0], sampled[29])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"nodes": 5, "max_width": 0}, "needs 4, but 5 nodes with `max_width` 0 have room for 0"),
        ({"nodes": 9, "max_width": 2, "arcs": 16}, "with `max_width` 2 have room for 15"),
        ({"nodes": 7, "max_degree": 5, "arcs": 17, "max_width": 4}, "no graph has the 17 arcs"),
        ({"nodes": 30, "max_degree": 3, "arcs": 44, "max_width": 2}, "no graph was found"),
        ({"nodes": 129, "max_degree": 4, "max_width": 8}, "on up to 128 nodes"),
        ({"nodes": 4096, "max_width": 8}, "partial k-trees"),
        ({"nodes": 200, "max_parents": 2, "max_width": 36}, "under 2% of graphs"),
        ({"nodes": 128, "max_width": 20}, "a lower `max_parents` or `max_degree`"),
        ({"nodes": 20, "max_width": 3, "method": "exact"}, "`max_width` rules out `method` exact"),
        ({"nodes": 20, "max_width": 3, "method": "paper"}, "knows no `max_width`"),
        ({"max_width": -1}, "`max_width`"),
    ],
    ids=str,
)
def test_refusals_name_the_cause(options, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        gpubn.sample(**options)


def test_a_loose_limit_is_served_on_any_number_of_nodes():
    space = {"nodes": 500, "max_parents": 2, "max_width": 150}
    assert graph_plan(**space).method == "exact"
    assert gpubn.sample(**space, seed=1).statistics()["induced_width"].max() <= 150


@pytest.mark.parametrize(
    "space",
    [
        {"nodes": 500, "max_parents": 3, "max_arcs": 520, "max_width": 12},
        {"nodes": 200, "max_parents": 2, "max_width": 55},
        {"nodes": 200, "max_parents": 2, "max_width": 43},
        {"nodes": 200, "max_children": 2, "max_width": 100},
        {"nodes": 200, "max_parents": 2, "max_children": 2, "arcs": 397, "max_width": 10},
        {"nodes": 600, "kind": "dag", "max_arcs": 400, "max_width": 4},
        {"nodes": 20, "max_degree": 4, "max_width": 5, "method": "exact"},
    ],
    ids=str,
)
def test_a_pilot_saves_limits_that_some_graphs_meet(space):
    widths = gpubn.sample(**space, count=3, cpts=False, seed=1).statistics()["induced_width"]
    assert graph_plan(**space).rejects and widths.max() <= space["max_width"]


def test_where_a_chain_within_the_limit_is_too_long_chosen_steps_are_still_its_own(tmp_path):
    space = {"nodes": 40, "min_arcs": 730, "max_width": 37}
    space |= {"method": "chain", "cpts": False, "seed": 1}
    assert graph_plan(**space).rejects and not graph_plan(**space, steps=100).rejects
    store = gpubn.sample_to(tmp_path / "run", **space)
    assert "biased" not in str(gpubn.info(tmp_path / "run"))
    assert graph_plan(**space, steps=store.settings["steps"]) == graph_plan(**space)


def test_a_search_finds_a_start_from_which_the_chain_is_uniform():
    full = {"nodes": 9, "max_degree": 4, "arcs": 18}
    plain = draw(1500, **full, method="exact")
    narrow = plain[widths(plain) <= 4]
    graphs = draw(100, **full, max_width=4, steps=2000)
    assert obeys(graphs, **full, max_width=4).all()
    means = 18, (~narrow.any(axis=1)).sum(axis=1).mean(), longest_paths(narrow).mean()
    assert worst_error(graphs, means) < 4.5
    assert worst_error(draw(150, **full, max_width=4, steps=0), means) > 9  # the control


def test_the_commands_and_stores_know_the_limit(cli):
    assert cli("count --nodes 5 --max-width 2").stdout == "10975\n"
    assert "--max-width rules out" in cli("count --nodes 9 --max-width 2", code=2).stderr
    cli("sample --nodes 10 --max-width 2 --count 20 --seed 1 -o narrow")
    assert "width <= 2" in cli("info narrow").stdout
    cli("uniformity --nodes 6 --max-width 3 --count 3000 --seed 1")
    assert gpubn.stats(nodes=10, max_width=2, count=50, seed=1)["induced_width"].mean == 2


def test_uniformity_passes_the_chain_and_fails_one_wide_graph():
    assert gpubn.uniformity(nodes=10, max_width=2, count=500, seed=1).verdict == "uniform"
    graphs = draw(20, nodes=10, max_width=2)
    graphs[-1] = np.eye(10, k=1)
    graphs[-1, [0, 1, 0], [2, 3, 4]] = True  # no node has three parents, so only the width is wrong
    found = gpubn.uniformity(graphs, max_width=2, seed=1)
    assert found.p_value == 0 and "induced_width up to 3 (limit 2)" in str(found)
    assert not gpubn.uniformity(nodes=10, max_width=2, count=500, seed=1, steps=15)


def test_the_test_of_labels_allows_a_lean_and_no_more():
    def leaning(by):
        return Histogram(np.array([-1, 1]), np.array([1 - by, 1 + by]) * 1e8)

    assert p_values.lopsided(leaning(0.01), lean=0.03) == 1
    assert p_values.lopsided(leaning(0.01)) < P_PASS
    assert p_values.lopsided(leaning(0.04), lean=0.03) < P_PASS


def test_the_calibration_measures_distances():
    path_and_a_stray = np.eye(5, k=1, dtype=bool) & (np.arange(5) < 4)
    assert total_distances(bits.pack(path_and_a_stray[None])) == 2 * (3 * 1 + 2 * 2 + 3)
