"""The kernels and their launch code against NumPy, bit for bit."""

from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpubn
from gpubn.backends import choose_backend
from gpubn.backends.base import TOO_MANY_ENTRIES
from gpubn.backends.cuda import chains as launching
from gpubn.backends.cuda import layouts, sources
from gpubn.backends.cuda.probe import find_gpu
from gpubn.graphs import schedule
from gpubn.graphs.limits import Cap
from gpubn.graphs.moves import REDRAWS, Move
from gpubn.graphs.schedule import Schedule
from gpubn.graphs.start import path, starts
from gpubn.studies.histogram import Histogram
from tests.helpers import assert_same, graph_plan
from tests.strategies import legal_space_options, seeds

# Network numbers that cross 2^32, and a seed that needs both its words.
RUN = {"first": 2**32 - 5, "seed": 2**63 + 12345, "chains": 18}


def assert_chains_agree(stops, **options):
    options = RUN | {"method": "chain"} | options
    on_cpu, on_gpu = (gpubn.Chains(**options, backend=name) for name in ("numpy", "cuda"))
    for steps in stops:
        on_cpu.step(steps)
        on_gpu.step(steps)
        assert np.array_equal(on_cpu.adjacency(), on_gpu.adjacency().get()), f"at {on_cpu.steps}"


@pytest.fixture
def as_if_full(monkeypatch):
    """A few chains get the layout that a full GPU would use."""
    choose = layouts.layout_for
    monkeypatch.setattr(layouts, "layout_for", lambda space, cycle, _: choose(space, cycle, 2**20))


BOUNDARIES = [
    (4, {}, "thread"),
    (5, {"max_degree": 3}, "thread"),
    (8, {"max_parents": 3, "arcs": 16}, "thread"),
    (16, {"kind": "dag", "max_children": 2}, "thread"),
    (17, {"kind": "polytree"}, "thread"),
    (32, {"max_degree": 4}, "thread"),
    (33, {"max_parents": 4, "max_arcs": 41}, "thread"),
    (48, {"max_parents": 20, "max_children": 9}, "thread"),
    (64, {}, "thread"),
    (65, {"max_degree": 4}, "lists"),
    (65, {"max_degree": 4, "arcs": 129}, "rows"),
    (65, {}, "rows"),
    (97, {"max_degree": 6}, "rows"),
    (128, {"max_degree": 4}, "lists"),
    (128, {"max_degree": 8}, "rows"),
    (129, {"max_degree": 12}, "registers"),
    (129, {"max_degree": 5}, "lists"),
    (192, {"arcs": 300}, "registers"),
    (193, {"arcs": 300}, "lists"),
    (256, {"max_degree": 8}, "lists"),
    (256, {"max_parents": 9}, "registers"),
    (257, {"max_parents": 9}, "rows"),
    (257, {"max_children": 3}, "lists"),
    (1024, {"max_degree": 8}, "lists"),
    (1025, {"max_degree": 4, "min_arcs": 2040}, "lists"),
    (1025, {"max_parents": 3, "max_arcs": 1200}, "lists"),
    (3100, {"max_degree": 4}, "lists"),
    (4096, {"max_degree": 4}, "lists"),
    (4096, {"max_degree": 8}, "rows"),
]


@pytest.mark.parametrize(("nodes", "limits", "layout"), BOUNDARIES, ids=str)
def test_at_each_word_boundary_and_change_of_layout(cuda, as_if_full, nodes, limits, layout):
    plan = graph_plan(nodes=nodes, **limits, method="chain")
    assert layouts.layout_for(plan.space, plan.cycle, 1).name == layout
    if nodes < 1000:
        assert_chains_agree([0, 3, 2 * nodes], nodes=nodes, **limits)
    else:
        assert_chains_agree([3, 70], nodes=nodes, **limits, chains=2)


@pytest.mark.parametrize("nodes", [10, 32, 33, 64, 100])
def test_a_small_batch_takes_a_wider_team_and_draws_the_same(cuda, nodes):
    plan = graph_plan(nodes=nodes, max_degree=4, method="chain")
    few, many = (layouts.layout_for(plan.space, plan.cycle, each) for each in (1, 2**20))
    assert few.teams.team > many.teams.team
    assert_chains_agree([2 * nodes], nodes=nodes, max_degree=4, chains=2)


LAYOUTS = {
    "thread": lambda space, _: layouts.thread_layout(space.nodes),
    "registers": lambda *_: layouts.REGISTERS,
    "lists": lambda space, cycle: layouts.lists_layout(space, cycle, 4),
    "rows": lambda *_: layouts.ROWS,
    "shared rows": lambda *_: layouts.SHARED_ROWS,
}
SPACES = [
    {"max_degree": 4},
    {"max_degree": 4, "max_children": 3, "min_arcs": 13},
    {"max_degree": 7, "kind": "dag", "max_arcs": 9},
    {"nodes": 13, "min_arcs": 30, "max_arcs": 45},
    {"nodes": 20, "arcs": 31},
    {"nodes": 22},
    {"max_degree": 3, "kind": "polytree"},
    {"max_degree": 4, "max_parents": 2, "method": "paper"},
    {"max_degree": 6, "kind": "dag", "min_arcs": 6, "max_arcs": 12, "method": "paper"},
    {"max_degree": 4, "kind": "polytree", "method": "paper"},
]


@pytest.mark.parametrize(
    ("layout", "options"),
    [
        (layout, options)
        for layout in LAYOUTS
        for options in SPACES
        if not (layout == "shared rows" and "method" in options)  # the paper's moves never take it
    ],
    ids=str,
)
def test_every_move_in_every_layout(cuda, monkeypatch, layout, options):
    """Small graphs meet the rare cases often, so each layout is made to run one."""
    monkeypatch.setattr(layouts, "layout_for", lambda *both: LAYOUTS[layout](*both[:2]))
    assert_chains_agree([1, 130, 170], **{"nodes": 8} | options)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_new_limit_on_one_node_reaches_every_layout(cuda, monkeypatch, layout):
    for module in ("gpubn.graphs.limits", "gpubn.backends.cuda.sources"):
        monkeypatch.setattr(f"{module}.caps", lambda _: (Cap((3, 2), 9),))
    monkeypatch.setattr("gpubn.graphs.plan.starts", lambda space: [path(space.nodes)])
    monkeypatch.setattr(layouts, "layout_for", lambda *both: LAYOUTS[layout](*both[:2]))
    space = {"nodes": 23, "min_arcs": 22, "max_arcs": 47, "kind": "dag"}  # no other test caches it
    assert_chains_agree([200], **space)
    graphs = gpubn.sample(**space, **RUN, steps=200, cpts=False, backend="numpy").adjacency()
    assert (3 * graphs.sum(axis=1) + 2 * graphs.sum(axis=2)).max() == 9


@pytest.mark.parametrize(
    ("space", "team"),
    [
        ({"nodes": 6, "max_degree": 2}, 4),
        ({"nodes": 20, "max_degree": 3}, 8),
        ({"nodes": 40, "max_degree": 3}, 4),
        ({"nodes": 40, "max_arcs": 42}, 16),
        ({"nodes": 40, "kind": "dag", "max_arcs": 30}, 32),
        ({"nodes": 14}, 4),
    ],
    ids=str,
)
def test_shared_searches_where_graphs_split_easily(cuda, monkeypatch, space, team):
    """Here the core is small, most nodes are members, and many redraws must be undone."""
    cycle = (Move.REDRAW_PARENTS,) * 16 + (Move.REDRAW_CHILDREN,) * 16
    monkeypatch.setattr(schedule, "chain_schedule", lambda _: Schedule(cycle, 0))
    layout = layouts.lists_layout(graph_plan(**space).space, cycle, team)
    assert layout.shared_searches
    monkeypatch.setattr(layouts, "layout_for", lambda *_: layout)
    assert_chains_agree([21, 200], **space)


@pytest.mark.parametrize(
    "space", [{"nodes": 40, "max_degree": 2}, {"nodes": 70, "max_arcs": 75}], ids=str
)
def test_a_core_where_graphs_split_easily(cuda, monkeypatch, space):
    monkeypatch.setattr(schedule, "chain_schedule", lambda _: Schedule(REDRAWS, 0))
    monkeypatch.setattr(layouts, "layout_for", lambda *_: layouts.SHARED_ROWS)
    assert_chains_agree([21, 400], **space)


@given(legal_space_options(st.integers(2, 60)))
def test_lists_have_records_enough_for_any_start(options):
    space = graph_plan(**options).space
    for graph in starts(space):
        degrees = graph.sum(axis=0) + graph.sum(axis=1)
        for slots in (4, 8):
            needed = np.maximum(1, np.ceil((degrees - 1) / (slots - 1))).sum()
            assert needed <= layouts.list_records(space, slots)


@pytest.mark.parametrize(
    "options",
    [
        {"nodes": 100, "max_degree": 4},
        {"nodes": 70, "max_degree": 4, "min_arcs": 130},
        {"nodes": 100, "max_degree": 6},
        {"nodes": 130, "max_degree": 4},
        {"nodes": 130, "max_degree": 7},
        {"nodes": 260, "arcs": 1000},
        {"nodes": 140, "max_degree": 2},
        {"nodes": 260, "max_parents": 30, "min_arcs": 6500},
        {"nodes": 70, "max_degree": 4, "method": "paper"},
        {"nodes": 140, "max_degree": 6, "method": "paper"},
        {"nodes": 260, "max_parents": 20, "method": "paper"},
    ],
    ids=str,
)
def test_with_lanes_in_reverse_on_an_older_gpu(emulate, as_if_full, options):
    emulate(lanes_backwards=True, arch=750)
    assert_chains_agree([5, 5000 if "method" in options else 300], **options, chains=4)


@pytest.mark.parametrize(
    "options",
    [
        {"nodes": 12, "max_width": 3},
        {"nodes": 32, "max_degree": 4, "max_children": 3, "min_arcs": 50, "max_width": 4},
        {"nodes": 33, "kind": "dag", "max_arcs": 50, "max_width": 2},
        {"nodes": 128, "max_parents": 3, "max_width": 4, "chains": 2},
        {"nodes": 6, "max_width": 2, "chains": 40},  # by rejection
    ],
    ids=str,
)
def test_under_a_width(cuda, options):
    assert_chains_agree([0, 7, 10 * min(options["nodes"], 40)], **options)


def test_under_a_width_with_lanes_in_reverse_and_many_launches(emulate, monkeypatch):
    emulate(lanes_backwards=True, arch=750)
    monkeypatch.setattr(launching.Pace, "steps", lambda *_: 97)
    assert_chains_agree([900], nodes=40, max_degree=4, max_width=3, chains=2)


@pytest.mark.parametrize(("nodes", "width"), [(6, 2), (40, 11)])
def test_exact_draws_under_a_width(cuda, nodes, width):
    options = RUN | {"nodes": nodes, "max_parents": 2, "max_width": width}
    options |= {"chains": None, "count": 400, "method": "exact", "cpts": False}
    on_cpu = gpubn.sample(**options, backend="numpy")
    assert_same(gpubn.sample(**options, backend="cuda"), on_cpu)
    # Control: some networks, and not all, were drawn again.
    plan = graph_plan(**options).for_attempt(0)
    first_attempts = choose_backend("numpy").draw_exactly(plan, on_cpu.ids)
    kept = (first_attempts == on_cpu.batch.parent_sets).all(axis=(1, 2))
    assert 0.3 < kept.mean() < 1


@settings(max_examples=20)
@given(legal_space_options(st.integers(1, 80)), seeds)
def test_in_any_space(cuda, as_if_full, space, seed):
    assert_chains_agree([120], **space, seed=seed)


@pytest.mark.parametrize("method", ["chain", "paper"])
def test_a_run_cut_into_many_launches(emulate, monkeypatch, method):
    cupy = emulate()
    monkeypatch.setattr(launching.Pace, "steps", lambda *_: 7)
    assert_chains_agree([70], nodes=32, max_degree=4, method=method)
    assert cupy.launches.count("advance_chains") == 10


@pytest.mark.parametrize("between", ["__syncwarp()", "__any_sync(~0u, seen)"])
def test_control_the_emulator_takes_no_vote_for_a_barrier(emulate, between):
    cupy = emulate()
    text = sources.source("common/probe.cu", NODES=1) + (
        "__shared__ u32 slots[32];\n"
        "KERNEL void pass_on(u32* out) {"
        f"u32 seen = slots[threadIdx.x ^ 1]; {between}; slots[threadIdx.x] = *out = seen + 1; }}"
    )
    launch = partial(find_gpu().kernel(text, "pass_on"), 32, cupy.empty(1, np.uint32), block=32)
    with nullcontext() if "syncwarp" in between else pytest.raises(AssertionError, match="barrier"):
        launch()


def test_launches_settle_near_their_target_time():
    pace, seconds_per_step = launching.Pace(1000, ()), 2e-5
    for _ in range(6):
        steps = pace.steps(4096)
        assert steps * seconds_per_step < 2 * launching.LAUNCH_SECONDS
        pace.observe(4096, steps, steps * seconds_per_step)
    assert pace.steps(4096) * seconds_per_step == pytest.approx(launching.LAUNCH_SECONDS, rel=0.01)


def test_the_host_does_not_wait_for_a_launch_known_to_be_brief():
    pace = launching.Pace(32, ())
    assert not pace.is_brief(4096, 264)
    pace.observe(4096, 264, 2e-4)
    assert pace.is_brief(4096, 264)
    assert not pace.is_brief(10**6, 264)


def tables_on_both(**options):
    options = RUN | {"nodes": 9, "max_parents": 3, "count": 150} | options
    on_cpu = gpubn.sample(**options, backend="numpy")
    on_gpu = gpubn.sample(**options, backend="cuda").to_numpy()
    assert_same(on_cpu.without_tables(), on_gpu.without_tables())
    assert np.array_equal(on_cpu.batch.tables.offsets, on_gpu.batch.tables.offsets)
    return on_cpu.probabilities, on_gpu.probabilities


@pytest.mark.parametrize(
    "options",
    [
        {"states": 2},
        {"states": 2, "nodes": 1, "chains": None, "count": 3000},
        {"states": (2, 3), "min_probability": 0.1},
        {"states": (2, 5)},
        {"states": (2, 9), "nodes": 70, "count": 3},
        {"states": 2, "nodes": 16, "max_parents": None, "count": 5},
    ],
    ids=str,
)
def test_short_flat_rows_agree_bit_for_bit(cuda, options):
    assert np.array_equal(*tables_on_both(**options))


@pytest.mark.parametrize(
    "options",
    [
        {"states": (2, 10)},
        {"states": (2, 5), "alpha": 0.5},
        {"states": (2, 5), "alpha": 0.25},
        {"states": 3, "alpha": 1e-6},
        {"states": (2, 9), "alpha": 7},
        {"states": 4, "alpha": 1e6},
        {"states": (250, 255), "alpha": 0.01, "max_parents": 1, "count": 2},
    ],
    ids=str,
)
def test_other_tables_agree_to_rounding(cuda, options):
    on_cpu, on_gpu = tables_on_both(**options)
    # About once in a million table rows, rounding tips a Gamma test and the row differs outright.
    differing = np.flatnonzero(abs(on_cpu - on_gpu) > 1e-5)
    assert not len(differing) or np.ptp(differing) < np.max(options["states"]) < len(on_cpu) / 10**4


def test_values_are_counted_alike(cuda):
    values = np.random.default_rng(1).geometric(0.01, 10_000) - 50
    on_cpu, on_gpu = Histogram.of(np, values), Histogram.of(cuda, cuda.asarray(values))
    for found in (on_cpu, on_gpu):
        assert np.array_equal((found.values, found.counts), np.unique(values, return_counts=True))


@pytest.mark.parametrize("nodes", [3, 31, 200])
def test_table_sizes_agree_even_past_counting(cuda, nodes):
    graphs = gpubn.sample(
        nodes=nodes, states=(2, 255), cpts=False, count=21, seed=1, backend="cuda"
    )
    host = graphs.to_numpy()
    ends = choose_backend("cuda").table_ends(graphs.batch.parent_sets, graphs.states).get()
    assert np.array_equal(
        ends, choose_backend("numpy").table_ends(host.batch.parent_sets, host.states)
    )
    assert (ends.max() == TOO_MANY_ENTRIES) == (nodes > 3)
