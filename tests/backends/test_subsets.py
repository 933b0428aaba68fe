"""A redraw takes each legal subset of its candidates equally often."""

from fractions import Fraction
from math import comb

import numpy as np
import pytest

from gpubn.backends.numpy.chain import subsets
from gpubn.backends.numpy.chain.graphs import Graphs
from gpubn.backends.numpy.chain.step_words import words_by_step
from gpubn.graphs.plan import start_planes
from gpubn.graphs.space import Space
from gpubn.graphs.subset_sizes import chances_of_fewer
from tests.brute_force import P_PASS, fit

CANDIDATES = 0b1101_0111_0110_1110
CHAINS = 60_000


def p_value(fewest, most):
    space = Space.of(16, min_arcs=20)
    graphs = Graphs(space, start_planes(space, "chain", 0), CHAINS)
    words = next(words_by_step(1, graphs.chains, range(1), 4))
    candidates = np.full((CHAINS, 1), CANDIDATES, graphs.dtype)
    bounds = np.full(CHAINS, fewest), np.full(CHAINS, most)
    drawn = subsets.draw_subsets(graphs, candidates, *bounds, words).ravel()
    every = np.arange(2**16)
    sizes = np.bitwise_count(every)
    legal = (every & ~CANDIDATES == 0) & (fewest <= sizes) & (sizes <= most)
    assert legal[drawn].all()
    return fit(np.bincount(drawn, minlength=len(every))[legal])


@pytest.mark.parametrize(
    "bounds", [(0, 1), (0, 4), (0, 5), (0, 15), (3, 3), (2, 4), (4, 7), (6, 7), (9, 11)], ids=str
)
def test_each_legal_subset_is_equally_likely(bounds):
    assert p_value(*bounds) > P_PASS


def test_control_skewed_counts_fail(monkeypatch):
    monkeypatch.setattr(subsets, "chances_of_fewer", lambda space: chances_of_fewer(space) // 8 * 7)
    assert p_value(0, 4) < P_PASS**2


@pytest.mark.parametrize(("size", "count"), [(1, 1), (9, 4), (1499, 3), (1499, 750), (1499, 1499)])
def test_the_table_is_right_to_its_last_bit(size, count):
    fewer = sum(comb(size, members) for members in range(count))
    exact = Fraction(fewer * 2**32, fewer + comb(size, count))
    assert abs(int(chances_of_fewer(Space.of(1500, max_arcs=2000))[count, size]) - exact) < 1.001
