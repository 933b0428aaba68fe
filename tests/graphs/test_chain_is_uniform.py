from dataclasses import asdict
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpubn
from gpubn.graphs.schedule import chain_schedule
from gpubn.graphs.space import Space
from gpubn.support.arrays import to_host
from scripts.calibration import transitions
from tests.brute_force import P_PASS, codes, fit, graphs_in, obeys
from tests.helpers import KNOWN_MEANS, draw, histogram_p_value, worst_error
from tests.strategies import legal_space_options, seeds


@pytest.mark.parametrize("nodes", [1, 2, 3, 4])
def test_every_space_up_to_4_nodes(nodes):
    for seed, space in enumerate(transitions.all_spaces(nodes)):
        assert histogram_p_value(asdict(space), seed=seed, backend="numpy") > P_PASS, space


@pytest.mark.parametrize(
    ("space", "size"),
    [
        ({"nodes": 1}, 1),
        ({"nodes": 2}, 2),
        ({"nodes": 3}, 18),
        ({"nodes": 3, "kind": "dag", "arcs": 2}, 12),
        ({"nodes": 4}, 446),
        ({"nodes": 5}, 26430),
        ({"nodes": 5, "kind": "dag", "max_parents": 2}, 13956),
        ({"nodes": 5, "kind": "polytree"}, 2000),
        ({"nodes": 5, "max_arcs": 4}, 2000),
        ({"nodes": 5, "max_parents": 1}, 625),
        ({"nodes": 5, "max_degree": 2}, 1320),
        ({"nodes": 5, "arcs": 10}, 120),
        ({"nodes": 5, "kind": "dag", "arcs": 9}, 960),
        ({"nodes": 5, "max_degree": 2, "arcs": 5}, 360),
    ],
    ids=str,
)
def test_known_spaces(space, size, backend):
    assert len(graphs_in(**space)) == size
    assert histogram_p_value(space, per_graph=5, backend=backend) > P_PASS


@pytest.mark.parametrize("run", [{"steps": 4}, {"method": "paper"}], ids=str)
def test_control_a_biased_run_fails_the_histogram(run):
    assert histogram_p_value({"nodes": 4}, per_graph=100, **run) < P_PASS**2


@pytest.mark.parametrize("nodes", [2, 3, 4, 5])
def test_exact_distance_from_uniform_at_the_default_steps(nodes):
    for space in transitions.all_spaces(nodes):
        assert transitions.distance_at_default_steps(space) < 1e-6, space


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_parents": 2, "kind": "dag"},
        {"max_degree": 3, "max_children": 2},
        {"kind": "polytree"},
        {"kind": "dag", "min_arcs": 3, "max_arcs": 4},
        {"min_arcs": 8},
        {"max_degree": 3, "arcs": 7},
    ],
    ids=str,
)
def test_the_sampler_follows_those_transition_matrices(options):
    space, classes = Space.of(5, **options), transitions.classes_on(5)
    cycle = chain_schedule(space).cycle
    chains = gpubn.Chains(nodes=5, **options, chains=40_000, seed=3)
    for law in islice(transitions.laws(space, cycle), 1, len(cycle) + 1):
        chains.step()
        counts = np.bincount(classes.classify(to_host(chains.adjacency())), minlength=len(law))
        assert fit(counts, law) > P_PASS
    assert fit(counts, transitions.uniform_law(space)) < P_PASS**2  # too early to be uniform


@pytest.mark.parametrize(("space", "means"), KNOWN_MEANS, ids=str)
def test_means_in_larger_spaces(space, means):
    graphs = draw(4_000_000 // space["nodes"] ** 2, **space)
    assert obeys(graphs, **space).all()
    assert worst_error(graphs, means) < 4.5
    assert worst_error(draw(500, **space, steps=space["nodes"] // 2), means) > 9  # the control


def test_graphs_of_one_call_are_unrelated():
    graphs = draw(200, nodes=100, max_degree=4).reshape(200, -1).astype(np.float32)
    shared_arcs = np.triu(graphs @ graphs.T, 1)
    assert shared_arcs.max() < 25  # of about 191; unrelated graphs share 3.7 on average


@given(legal_space_options(st.integers(1, 40)), seeds)
def test_every_space_samples_within_its_limits(space, seed):
    assert obeys(draw(16, **space, seed=seed, steps=60, backend="numpy"), **space).all()


def test_labels_are_uniform_before_any_step(backend):
    graphs = draw(6000, nodes=5, arcs=10, steps=0, backend=backend)
    assert fit(np.unique(codes(graphs), return_counts=True)[1]) > P_PASS
    assert len(np.unique(codes(graphs))) == 120
