from dataclasses import asdict
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds, LinearConstraint, milp

import gpubn
from gpubn.graphs.space import Space, most_arcs
from gpubn.graphs.start import densest_graph, typical_graph
from tests.brute_force import graphs_in, obeys
from tests.strategies import is_legal, legal_space_options, space_options


@settings(max_examples=300)
@given(space_options(st.integers(1, 4)))
def test_a_space_is_refused_exactly_when_it_is_empty(options):
    graphs = graphs_in(**options)
    assert is_legal(options) == (len(graphs) > 0)
    if len(graphs):
        assert np.array_equal(graphs_in(**asdict(Space.of(**options))), graphs)


@pytest.mark.parametrize("nodes", [5, 6, 7, 10])
def test_most_arcs_is_the_integer_programs_optimum(nodes):
    tails, heads = np.triu_indices(nodes, 1)
    leaving, entering = (np.equal.outer(np.arange(nodes), ends) for ends in (tails, heads))
    rows = np.vstack([leaving | entering, entering, leaving])
    for limits in product(range(1, nodes), repeat=3):
        if limits[0] >= limits[1] >= limits[2]:
            constraint = LinearConstraint(rows, 0, np.repeat(limits, nodes))
            best = milp(
                -np.ones(len(tails)), constraints=constraint, integrality=1, bounds=Bounds(0, 1)
            )
            assert most_arcs(nodes, *limits) == round(-best.fun), limits


@settings(max_examples=300)
@given(st.integers(3, 90), st.data())
def test_the_densest_graph_meets_the_bound(nodes, data):
    degree = data.draw(st.integers(2, nodes - 1))
    parents, children = (data.draw(st.integers(degree // 2, degree)) for _ in range(2))
    limits = {"max_degree": degree, "max_parents": parents, "max_children": children}
    graph = densest_graph(Space.of(nodes, **limits))
    assert obeys(graph[None], nodes, **limits, arcs=most_arcs(nodes, **limits))


@settings(max_examples=200)
@given(legal_space_options(st.integers(1, 70)))
def test_the_start_is_in_the_space(options):
    assert obeys(typical_graph(Space.of(**options))[None], **options)


@given(legal_space_options(st.integers(1, 70)))
def test_tightening_the_limits_twice_changes_nothing(options):
    space = Space.of(**options)
    assert Space.of(**asdict(space)) == space


@pytest.mark.parametrize(
    ("options", "clash"),
    [
        ({"max_arcs": 3}, "connected graph on 5 nodes needs 4, but `max_arcs` allows 3"),
        (
            {"max_degree": 1, "max_parents": 3},
            "needs 4, but 5 nodes with `max_degree` 1 have room for 2",
        ),
        ({"max_parents": 0}, "`max_parents` 0 have room for 0"),
        ({"arcs": 11}, "`arcs` asks for 11, but 5 nodes have room for 10"),
        ({"min_arcs": 7, "max_arcs": 6}, "`min_arcs` asks for 7, but `max_arcs` allows 6"),
        ({"arcs": 7, "max_arcs": 6}, "`arcs` asks for 7, but `max_arcs` allows 6"),
        ({"kind": "polytree", "min_arcs": 5}, "a polytree on 5 nodes has 4"),
        ({"method": "paper", "arcs": 6}, "starts from a path"),
        ({"method": "paper", "kind": "dag", "max_degree": 1}, "starts from a path"),
    ],
)
def test_an_empty_space_names_the_clash(options, clash):
    with pytest.raises(ValueError, match=clash):
        gpubn.sample(nodes=5, **options)


def test_limits_that_cannot_bind_change_nothing():
    loose = {"max_degree": 99, "max_parents": 5, "max_arcs": 1e30, "min_arcs": 3}
    plain, limited = (gpubn.sample(nodes=6, count=50, seed=1, **limits) for limits in ({}, loose))
    assert (plain.to_numpy().adjacency() == limited.to_numpy().adjacency()).all()
