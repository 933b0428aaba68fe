"""Noticing that listed graphs resemble their neighbours, as a chain's consecutive steps do.

The tests of uniformity take graphs to be independent, and fail such a list whatever its law.
"""

import math

import numpy as np

from gpubn.random.labels import draw_labels
from gpubn.support.arrays import Ints
from gpubn.support.bits import NodeSets

_STANDARD_ERRORS = 5
_FEWEST_PAIRS = 20


def thinning_needed(parent_sets: NodeSets) -> int:
    """Return the least power of two k such that graphs k apart in the list seem unrelated."""
    [shuffle] = draw_labels(0, np.zeros(1, np.int64), len(parent_sets))
    unrelated, gap = _differing_arcs(parent_sets[shuffle], 1), 1
    while len(parent_sets) - gap >= _FEWEST_PAIRS:
        near = _differing_arcs(parent_sets, gap)
        noise = math.sqrt(unrelated.var() / len(unrelated) + near.var() / len(near))
        if unrelated.mean() - near.mean() <= _STANDARD_ERRORS * noise:
            break
        gap *= 2
    return gap


def _differing_arcs(parent_sets: NodeSets, gap: int) -> Ints:
    return np.bitwise_count(parent_sets[gap:] ^ parent_sets[:-gap]).sum(axis=(1, 2))
