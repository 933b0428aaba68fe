"""The connected components of a list of arcs. A batch of graphs is taken as one large graph."""

import numpy as np

from gpubn.support.arrays import Ints


def component_roots(vertices: int, one: Ints, two: Ints) -> Ints:
    """Return the lowest vertex in each vertex's component, given the two ends of every arc.

    >>> component_roots(5, np.array([4, 1]), np.array([3, 4]))
    array([0, 1, 2, 1, 1])
    """
    roots = np.arange(vertices)
    while len(one):
        # Hook the higher end of each arc onto the lower, and follow the hooks to their ends.
        np.minimum.at(roots, np.maximum(one, two), np.minimum(one, two))
        while not np.array_equal(further := roots.take(roots), roots):
            roots = further
        # Only the arcs between different roots have more to tell.
        one, two = roots.take(one), roots.take(two)
        apart = np.flatnonzero(one != two)
        one, two = one.take(apart), two.take(apart)
    return roots
