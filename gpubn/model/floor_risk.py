"""Foreseeing which tables will run out of tries before they reach `min_strength`.

The share of tables that are strong enough has no formula, so a few are drawn and measured. That is
done on the host and with a fixed key, so the verdict is the same for every backend and seed.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gpubn.backends import choose_backend
from gpubn.model.strong_tables import is_strong
from gpubn.support import bits
from gpubn.tables import tries
from gpubn.tables.layout import ListedTables
from gpubn.tables.prior import TablePrior
from gpubn.tables.tries import Shape

_ENOUGH_STRONG_TABLES = 8
_LARGEST_TRIAL = 2**12
"""A larger table is judged by one with fewer parents. By then strengths are so near their mean that
a floor is nearly always met or nearly never, and more parents do not change which."""


def failure_chance(prior: TablePrior, shape: Shape) -> float:
    """Estimate the chance that a table of this shape is given up on."""
    *parents, states = shape
    if not parents:
        return 0
    if 1 in shape:
        return 1
    parents.sort()
    while len(parents) > 1 and math.prod(parents) * states > _LARGEST_TRIAL:
        parents.pop()
    return _failure_chance(prior, (*parents, states))


def hard_shapes(prior: TablePrior, parent_counts: NDArray[np.float64]) -> dict[Shape, float]:
    """Estimate how many tables of a network have each shape, for the shapes that may be hardest.

    `parent_counts` says how many nodes have 0, 1, ... parents. A parent with more states has more
    pairs of table rows to choose from, so it is stronger. The node's own states can help or hinder.
    """
    fewest, most = prior.fewest_states, prior.most_states
    return {
        (*[fewest] * parents, states): nodes / (most - fewest + 1) ** (parents + 1)
        for parents, nodes in enumerate(parent_counts.tolist())
        for states in (fewest, most)
    }


@lru_cache(maxsize=4096)
def _failure_chance(prior: TablePrior, shape: Shape) -> float:
    size = np.array([math.prod(shape)])
    rounds = [int(tries.candidates_in(number, prior, size)[0]) for number in range(tries.ROUNDS)]
    drawn = strong = 0
    for number, candidates in enumerate(rounds):
        strong, drawn = strong + _count_strong(prior, shape, candidates, number), drawn + candidates
        if strong >= _ENOUGH_STRONG_TABLES:
            break
    return (1 - strong / drawn) ** sum(rounds)


def _count_strong(prior: TablePrior, shape: Shape, count: int, key: int) -> int:
    """Draw `count` tables of one shape, and count the strong ones."""
    backend, child, size = choose_backend("numpy"), len(shape) - 1, math.prod(shape)
    parent_sets = bits.sets_from_arcs(1, len(shape), np.full(child, child), np.arange(child))
    states, entries = np.array([shape], np.uint8), count * size
    as_one_table = states[:, child:], np.array([[entries]], np.uint32), np.array([0, entries])
    drawn = backend.draw_tables(prior, key, range(1), *as_one_table, entries)
    owners, starts = np.full(count, child), np.arange(0, entries, size)
    weakest = backend.weakest_arcs(ListedTables(parent_sets, states, owners, drawn, starts))
    return int(is_strong(weakest, prior.min_strength).sum())
