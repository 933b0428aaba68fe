"""The kernels and their launch code against NumPy, bit for bit."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpubn
from gpubn.backends.cuda import chains as launching
from gpubn.backends.cuda import sources
from gpubn.space import Space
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


BOUNDARIES = [
    (4, {}, "tiny"),
    (5, {"max_degree": 3}, "tiny"),
    (8, {"max_parents": 3, "arcs": 16}, "tiny"),
    (9, {}, "registers"),
    (16, {"kind": "dag", "max_children": 2}, "registers"),
    (17, {"kind": "polytree"}, "registers"),
    (32, {"max_degree": 4}, "registers"),
    (33, {"max_parents": 4, "max_arcs": 41}, "registers"),
    (64, {}, "registers"),
    (65, {"max_degree": 4, "arcs": 129}, "registers"),
    (128, {"max_degree": 4}, "registers"),
    (129, {"max_degree": 4}, "lists"),
    (129, {"max_degree": 5}, "lists"),
    (129, {"max_degree": 9}, "registers"),
    (192, {"max_parents": 3}, "registers"),
    (193, {"max_parents": 3}, "rows"),
    (1024, {"max_degree": 8}, "lists"),
    (1025, {"max_degree": 4, "min_arcs": 2040}, "lists"),
    (1025, {"max_parents": 3, "max_arcs": 1200}, "rows"),
    (2616, {"max_degree": 8}, "lists"),
    (2617, {"max_degree": 8}, "rows"),
    (4096, {"max_degree": 4}, "lists"),
]


@pytest.mark.parametrize(("nodes", "limits", "layout"), BOUNDARIES, ids=str)
def test_at_each_word_boundary_and_change_of_layout(cuda, nodes, limits, layout):
    assert sources.layout_for(Space.of(nodes, **limits)).name == layout
    if nodes < 1000:
        assert_chains_agree([0, 3, 2 * nodes], nodes=nodes, **limits)
    else:
        assert_chains_agree([3, 40], nodes=nodes, **limits, chains=2)


LAYOUTS = [sources.TINY, sources.REGISTERS, sources.LISTS, sources.ROWS]
SPACES = [
    {"max_degree": 4},
    {"max_degree": 4, "max_children": 3, "min_arcs": 13},
    {"max_degree": 7, "kind": "dag", "max_arcs": 9},
    {"max_degree": 3, "kind": "polytree"},
    {"max_degree": 4, "max_parents": 2, "method": "paper"},
    {"max_degree": 6, "kind": "dag", "min_arcs": 6, "max_arcs": 12, "method": "paper"},
    {"max_degree": 4, "kind": "polytree", "method": "paper"},
]


@pytest.mark.parametrize("options", SPACES, ids=str)
@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.name)
def test_every_move_in_every_layout(cuda, monkeypatch, layout, options):
    """Small graphs meet the rare cases often, so each layout is made to run one."""
    monkeypatch.setattr(sources, "layout_for", lambda _: layout)
    assert_chains_agree([1, 130, 170], nodes=8, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"nodes": 70, "max_degree": 4, "min_arcs": 130},
        {"nodes": 140, "max_degree": 4, "min_arcs": 270},
        {"nodes": 140, "max_degree": 2},
        {"nodes": 200, "max_parents": 30, "min_arcs": 5000},
        {"nodes": 70, "max_degree": 4, "method": "paper"},
        {"nodes": 140, "max_degree": 6, "method": "paper"},
        {"nodes": 200, "max_parents": 2, "method": "paper"},
    ],
    ids=str,
)
def test_with_lanes_in_reverse_on_an_older_gpu(emulate, options):
    emulate(lanes_backwards=True, arch=750)
    assert_chains_agree([5, 5000 if "method" in options else 300], **options, chains=4)


@settings(max_examples=20)
@given(legal_space_options(st.integers(1, 45)), seeds)
def test_in_any_space(cuda, space, seed):
    assert_chains_agree([120], **space, seed=seed)


@pytest.mark.parametrize("method", ["chain", "paper"])
def test_a_run_cut_into_many_launches(emulate, monkeypatch, method):
    cupy = emulate()
    monkeypatch.setattr(launching.Pace, "steps", lambda *_: 7)
    assert_chains_agree([70], nodes=32, max_degree=4, method=method)
    assert cupy.launches.count("advance_chains") == 10


def test_launches_settle_near_their_target_time():
    pace, seconds_per_step = launching.Pace(1000, ()), 2e-5
    for _ in range(6):
        steps = pace.steps(4096)
        assert steps * seconds_per_step < 2 * launching.LAUNCH_SECONDS
        pace.observe(4096, steps, steps * seconds_per_step)
    assert pace.steps(4096) * seconds_per_step == pytest.approx(launching.LAUNCH_SECONDS, rel=0.01)


@pytest.mark.parametrize(
    ("states", "alpha"),
    [(2, 1), ((2, 5), 1), ((2, 5), 0.5), (3, 1e-6), ((2, 9), 7), (4, 1e6), ((250, 255), 0.01)],
    ids=str,
)
def test_tables_agree_to_rounding(cuda, states, alpha):
    options = RUN | {"nodes": 9, "max_parents": 1 if states == (250, 255) else 3}
    options |= {"count": 2 if states == (250, 255) else 150, "states": states, "alpha": alpha}
    on_cpu = gpubn.sample(**options, backend="numpy")
    on_gpu = gpubn.sample(**options, backend="cuda").to_numpy()
    for name in ("parent_rows", "states", "offsets"):
        assert np.array_equal(getattr(on_cpu, name), getattr(on_gpu, name))
    assert abs(on_cpu.probabilities - on_gpu.probabilities).max() < 1e-5
