"""What makes a graph legal, stated once, over arrays.

There are two views of the same limits. `allowed_values` judges finished graphs by their
statistics: the enumeration, the calibration and the studies need nothing else. `caps` lists the
limits on one node, so that a chain can propose only changes that have a chance. The NumPy chain and
every CUDA layout take them from that list.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.small_graphs import SmallGraphs
from gpubn.graphs.space import Space
from gpubn.support.arrays import Bools, Ints

PARENTS, CHILDREN, BOTH = 0, 1, 2
"""These are the *sides* of a node. The opposite of either of the first two is `1 - side`."""


def allowed_values(space: Space) -> dict[str, range]:
    """Give the range in which each statistic (`gpubn.graphs.statistics`) of a legal DAG lies.

    >>> allowed_values(Space.of(5, max_parents=2))["arcs"]
    range(4, 8)
    """
    allowed = {
        "arcs": range(space.min_arcs, space.max_arcs + 1),
        "max_degree": range(space.max_degree + 1),
        "max_parents": range(space.max_parents + 1),
        "max_children": range(space.max_children + 1),
    }
    if space.connected:
        allowed["components"] = range(1, 2)
    if space.max_width is not None:
        allowed["induced_width"] = range(space.max_width + 1)
    return allowed


def inside(space: Space, graphs: SmallGraphs) -> Bools:
    """Say whether each of some DAGs is in the space."""
    legal = np.ones(len(graphs), bool)
    for name, allowed in allowed_values(space).items():
        values = getattr(graphs, name)
        legal &= (allowed.start <= values) & (values < allowed.stop)
    return legal


class Cap(NamedTuple):
    """A node's parents and its children, each times a weight, may sum to at most `most`."""

    weights: tuple[int, int]
    most: int


@lru_cache(maxsize=64)
def caps(space: Space) -> tuple[Cap, ...]:
    """List the limits on one node, without those that the others imply.

    >>> caps(Space.of(9, max_degree=4, max_parents=2))
    (Cap(weights=(1, 0), most=2), Cap(weights=(1, 1), most=4))
    """
    implied = space.max_degree if space.degree_binds else space.nodes - 1
    binds = {
        Cap((1, 0), space.max_parents): space.max_parents < implied,
        Cap((0, 1), space.max_children): space.max_children < implied,
        Cap((1, 1), space.max_degree): space.degree_binds,
    }
    return tuple(filter(binds.get, binds))


def caps_on(space: Space, side: int) -> list[Cap]:
    """List the limits on one node that count its neighbours on `side`."""
    return [cap for cap in caps(space) if cap.weights[side]]


def most_neighbours(space: Space, side: int) -> int:
    return space.max_parents if side == PARENTS else space.max_children


def has_room(
    space: Space, side: int, degrees: NDArray[Any], which: Ints | slice = slice(None)
) -> Bools:
    """Say whether some nodes may take one more neighbour on `side`.

    `degrees[PARENTS]` and `degrees[CHILDREN]` count the neighbours of every node.
    """
    own = degrees[side][which]
    room = np.ones(own.shape, bool)
    for weights, most in caps_on(space, side):
        load = weights[side] * own
        if weights[1 - side]:
            load += weights[1 - side] * degrees[1 - side][which]
        room &= load <= most - weights[side]
    return room


def neighbour_bounds(
    space: Space, side: int, opposite: NDArray[Any], other_arcs: Ints
) -> tuple[Ints, Ints]:
    """Return the fewest and the most neighbours that nodes may have on `side`.

    Each has `opposite` neighbours on its other side, in a graph with `other_arcs` besides.
    """
    most = np.minimum(space.max_arcs - other_arcs, most_neighbours(space, side))
    for cap in caps_on(space, side):
        if other := cap.weights[1 - side]:
            most = np.minimum(most, (cap.most - other * opposite) // cap.weights[side])
    return np.maximum(space.enforced_min_arcs - other_arcs, 0), most
