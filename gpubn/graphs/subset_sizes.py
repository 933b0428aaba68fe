"""How many neighbours a redraw takes: what the two backends share.

A uniform subset of `size` candidates with at most `high` members has exactly k of them with a
chance in proportion to C(size, k). A redraw starts at `high` and counts down, passing k with the
chance that a subset of at most k members has fewer than k. Those chances are tabulated here.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.space import Space

FEW_MEMBERS = 4
"""Up to this many members are always drawn one by one. For more, coins may be tried first."""


def takes_any_subset(space: Space, limit: int) -> bool:
    """Whether a redraw of the side with this limit may take any number of its candidates."""
    all_pairs = space.nodes * (space.nodes - 1) // 2
    arcs_are_free = space.enforced_min_arcs == 0 and space.enforced_max_arcs == all_pairs
    return arcs_are_free and limit == space.nodes - 1


@lru_cache(maxsize=4)
def chances_of_fewer(space: Space) -> NDArray[np.uint32]:
    """[k, size], in units of 2^-32. Only IEEE's four operations go in, so machines agree."""
    limits = (space.max_parents, space.max_children)
    most = max((limit for limit in limits if not takes_any_subset(space, limit)), default=0)
    chances = np.zeros((most + 1, space.nodes), np.uint32)
    # The subsets with fewer than k members, for each one with exactly k.
    odds, sizes = np.zeros(space.nodes), np.arange(space.nodes)
    for count in range(1, most + 1):
        odds[count:] = np.minimum((odds[count:] + 1) * count / (sizes[count:] - count + 1), 2.0**40)
        chances[count, count:] = odds[count:] / (odds[count:] + 1) * 2**32
    return chances
