from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpubn
from gpubn.graphs import exact
from gpubn.graphs.space import Space
from scripts.calibration.transitions import all_spaces
from tests.brute_force import P_PASS, obeys
from tests.helpers import KNOWN_MEANS, assert_same, draw, histogram_p_value, worst_error
from tests.strategies import seeds


@pytest.mark.parametrize("nodes", [1, 2, 3, 4, 5])
def test_every_exact_space_up_to_5_nodes(nodes):
    spaces = [space for space in all_spaces(nodes) if not exact.obstacle(space)]
    spaces = [space for space in spaces if not exact.recipe_for(space).weighted]
    assert len(spaces) == [2, 3, 8, 12, 16][nodes - 1]
    for space in spaces:
        assert histogram_p_value(asdict(space), method="exact", backend="numpy") > P_PASS, space


def test_control_wrong_layer_weights_fail(monkeypatch):
    tables = exact.layer_tables(4, 3)
    skewed = exact.LayerTables(
        tables.share, tables.weight * 1.2, tables.total, tables.count_thresholds
    )
    monkeypatch.setattr("gpubn.backends.numpy.exact.draws.layer_tables", lambda *_: skewed)
    assert (
        histogram_p_value({"nodes": 4}, per_graph=50, method="exact", backend="numpy") < P_PASS**2
    )


@pytest.mark.parametrize(("space", "means"), KNOWN_MEANS[:5], ids=str)
def test_means_in_larger_spaces(space, means):
    graphs = draw(200_000 // space["nodes"], **space, method="exact")
    assert obeys(graphs[:200], **space).all()
    assert worst_error(graphs, means) < 4.5


@pytest.mark.parametrize(
    "space",
    [
        {"nodes": 2},
        {"nodes": 4},
        {"nodes": 32, "kind": "dag"},
        {"nodes": 33},
        {"nodes": 9, "max_parents": 2},
        {"nodes": 65, "max_children": 3},
        {"nodes": 128, "max_parents": 40},
        {"nodes": 129, "max_parents": 2},
        {"nodes": 129},
        {"nodes": 5, "max_children": 2, "count": 700},
        {"nodes": 33, "max_parents": 2, "count": 2000},
        {"nodes": 257, "count": 9},
        {"nodes": 257, "max_children": 2, "count": 30},
        {"nodes": 257, "kind": "polytree", "count": 9},
        {"nodes": 12, "max_parents": 1, "kind": "dag"},
        {"nodes": 100, "kind": "polytree"},
        {"nodes": 40, "max_children": 1},
        {"nodes": 40, "max_parents": 1, "kind": "dag"},
        {"nodes": 1000, "max_parents": 3, "count": 5},
    ],
    ids=str,
)
def test_backends_agree(cuda, space):
    options = {
        "count": 300,
        "method": "exact",
        "seed": 2**63 + 1,
        "first": 2**32 - 9,
        "cpts": False,
    } | space
    assert_same(gpubn.sample(**options, backend="cuda"), gpubn.sample(**options, backend="numpy"))


@pytest.mark.parametrize("space", [{"nodes": 70}, {"nodes": 70, "max_parents": 2}], ids=str)
def test_with_lanes_in_reverse(emulate, space):
    emulate(lanes_backwards=True, arch=750)
    options = space | {"count": 40, "seed": 1, "states": "2-3", "cpts": "max_parents" in space}
    assert_same(gpubn.sample(**options, backend="cuda"), gpubn.sample(**options, backend="numpy"))


@given(
    st.integers(1, 70),
    st.integers(1, 70),
    st.sampled_from(["max_parents", "max_children"]),
    st.sampled_from(["dag", "connected"]),
    seeds,
)
def test_draws_are_in_the_space_whatever_the_batch(nodes, limit, name, kind, seed):
    space = {"nodes": nodes, name: limit, "kind": kind}
    graphs = draw(30, **space, method="exact", seed=seed, backend="numpy")
    assert obeys(graphs, **space).all()
    assert np.array_equal(
        draw(3, **space, method="exact", seed=seed, backend="numpy", first=20), graphs[20:23]
    )


@pytest.mark.parametrize(
    ("nodes", "max_parents"), [(100, 2), (600, 2), (600, 3), (600, 30), (600, 599)]
)
def test_the_widest_layer_is_never_needed(nodes, max_parents):
    tables = exact.layer_tables(nodes, max_parents)
    reached = np.zeros_like(tables.share)
    reached[0, 1] = 1
    for placed in range(nodes):
        last, sizes = (
            np.flatnonzero(reached[placed]),
            np.arange(1, min(tables.widest_layer, nodes - placed) + 1),
        )
        chances = tables.share[placed, last, None] ** sizes * tables.weight[placed, sizes]
        reached[placed + sizes, sizes] += (
            reached[placed, last] / tables.total[placed, last] @ chances
        )
    assert reached[nodes].sum() == pytest.approx(1)
    assert reached[:, -1].sum() < 1e-12


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ({}, "exact"),
        ({"max_parents": 3, "max_degree": 9}, "exact"),
        ({"kind": "polytree"}, "exact"),
        ({"max_arcs": 9}, "exact"),
        ({"chains": 1}, "chain"),
        ({"steps": 500}, "chain"),
    ],
    ids=str,
)
def test_what_auto_takes(options, method):
    assert gpubn.sample(**options).settings["method"] == method


def test_exact_takes_no_steps():
    with pytest.raises(ValueError, match="`steps`"):
        gpubn.sample(steps=5, method="exact")


def test_chains_cannot_be_exact():
    with pytest.raises(ValueError, match="`method`"):
        gpubn.Chains(method="exact")
    assert exact.obstacle(Space.of()) is None
    assert gpubn.Chains().default_steps > 0
