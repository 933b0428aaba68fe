"""On NumPy, redraws that share their searches give the graphs that separate searches do."""

import numpy as np
import pytest

import gpubn
from gpubn.backends.numpy.chain import chains, shared_searches
from gpubn.backends.numpy.common.sets import few_members, members
from gpubn.graphs import schedule
from gpubn.graphs.moves import Move
from gpubn.graphs.schedule import Schedule


def graphs_along_the_way(**options):
    """The stops cut stretches short, at their beginnings and at their ends."""
    running = gpubn.Chains(**options, chains=15, seed=3, backend="numpy")
    seen = []
    for steps in (11, 9, 3, 61, 150):
        running.step(steps)
        seen.append(running.adjacency())
    return np.stack(seen)


def sharing_changes_nothing(monkeypatch, **options):
    shared = graphs_along_the_way(**options)
    monkeypatch.setattr(chains, "WORTH_SHARING", 10**6)
    return np.array_equal(shared, graphs_along_the_way(**options))


@pytest.mark.parametrize(
    "space",
    [
        {"nodes": 65, "max_degree": 4},
        {"nodes": 300, "max_degree": 3},
        {"nodes": 270, "max_parents": 2},
        {"nodes": 270, "arcs": 400, "kind": "dag"},
    ],
    ids=str,
)
def test_in_spaces_with_stretches(monkeypatch, space):
    assert sharing_changes_nothing(monkeypatch, **space)


@pytest.mark.parametrize("stretch", [8, 32, 48, 64])
@pytest.mark.parametrize("space", [{"nodes": 5}, {"nodes": 40, "max_arcs": 42}], ids=str)
def test_where_members_repeat_or_graphs_split_easily(monkeypatch, space, stretch):
    cycle = (Move.REDRAW_PARENTS,) * stretch + (Move.REDRAW_CHILDREN,) * stretch
    monkeypatch.setattr(schedule, "chain_schedule", lambda _: Schedule(cycle, 0))
    assert sharing_changes_nothing(monkeypatch, **space)


def test_control_a_stretch_that_misses_the_redraws_differs(monkeypatch):
    monkeypatch.setattr(shared_searches.Stretch, "note_redrawn", lambda *_: None)
    assert not sharing_changes_nothing(monkeypatch, nodes=65, max_degree=4)


@pytest.mark.parametrize("shape", [(4, 3), (200, 3), (5000, 2), (5000, 3)], ids=str)
@pytest.mark.parametrize("density", [0, 0.01, 0.5])
def test_skipping_empty_words_misses_no_member(shape, density):
    flags = np.random.default_rng(1).random(64 * np.prod(shape)) < density
    sets = np.packbits(flags).view(np.uint64).reshape(shape)
    assert np.array_equal(few_members(sets), members(sets))
