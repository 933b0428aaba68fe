"""What the windows of `gpubn.graphs.walk_windows` leave out."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from gpubn.graphs.exact import OutOfReach, obstacle
from gpubn.graphs.space import Space
from gpubn.graphs.walk_windows import whole_windows, windows_for, within
from gpubn.graphs.walks import NodeLimits, WalkTable, Windows
from gpubn.runs.methods import exact_attempts


def left_out(limits: NodeLimits, nodes: int, whole: bool = False) -> float:
    """Bound the share of walks that leave the windows, by their mean number of cells outside.

    That is measured in the whole table or else, as it grows as n³, in one that is 2√n + 10 wider.
    """
    windows, everything = windows_for(limits, nodes), whole_windows(limits, nodes)
    margins = (2 * math.isqrt(nodes) + 10) * np.array([[-1], [1], [-1], [1]])
    wider = everything if whole else within(everything, Windows(*(np.array(windows) + margins)))
    outside = 0.0
    for placed, visits in enumerate(WalkTable(limits, wider).visits()):
        row, column = wider.first_row[placed], wider.first_column[placed]
        top, bottom, left, right = np.array(windows)[:, placed] - (row, row, column, column)
        visits[top:bottom, left:right] = 0
        outside += visits.sum()
    return outside


def served_limits(nodes: int) -> Iterator[NodeLimits]:
    """List those that `exact` serves: all up to degree 7, and some with far more on one side."""
    lopsided = ((few + many, few, many) for few, many in product((1, 2, 3), (8, 12, 20, 50)))
    limits = product([*product(range(1, 8), repeat=3), *lopsided], ("connected", "dag"))
    spaces = {
        Space.of(nodes, kind, degree, parents, children)
        for (degree, parents, children), kind in limits
        if parents <= children and (degree > 1 or kind == "dag")
    }
    for space in sorted(spaces, key=str):
        if obstacle(space) and not isinstance(exact_attempts(space), OutOfReach):
            yield NodeLimits.of(space)
