"""How many neighbours a redraw takes: what the two backends share.

A uniform subset of `size` candidates with at most `high` members has exactly k of them with a
chance in proportion to C(size, k). A redraw starts at `high` and counts down, passing k with the
chance that a subset of at most k members has fewer than k. Those chances are tabulated here.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.limits import CHILDREN, PARENTS, caps_on, most_neighbours
from gpubn.graphs.space import Space


def takes_any_subset(space: Space, side: int) -> bool:
    """Say whether a redraw of one side may take any number of its candidates."""
    all_pairs = space.nodes * (space.nodes - 1) // 2
    arcs_are_free = space.enforced_min_arcs == 0 and space.enforced_max_arcs == all_pairs
    return arcs_are_free and not caps_on(space, side)


@lru_cache(maxsize=4)
def chances_of_fewer(space: Space) -> NDArray[np.uint32]:
    """Tabulate the chance of fewer than k members at [k, size], in units of 2^-32.

    Only IEEE's four operations go into it, so all machines agree.
    """
    limited = (side for side in (PARENTS, CHILDREN) if not takes_any_subset(space, side))
    most = max((most_neighbours(space, side) for side in limited), default=0)
    chances = np.zeros((most + 1, space.nodes), np.uint32)
    # The subsets with fewer than k members, for each one with exactly k.
    odds, sizes = np.zeros(space.nodes), np.arange(space.nodes)
    for count in range(1, most + 1):
        odds[count:] = np.minimum((odds[count:] + 1) * count / (sizes[count:] - count + 1), 2.0**40)
        chances[count, count:] = odds[count:] / (odds[count:] + 1) * 2**32
    return chances
