"""Pilots: a few draws with a fixed key, which show how many attempts a graph will take.

They run on NumPy, and so give every machine the same answer for a space.
"""

from functools import lru_cache
from itertools import pairwise, starmap

import numpy as np

from gpubn.backends import choose_backend
from gpubn.backends.drawing import count_kept_walks, draw_parent_sets
from gpubn.graphs.plan import GraphPlan
from gpubn.graphs.space import Space, most_arcs
from gpubn.random import constants
from gpubn.random.keys import derive_key
from gpubn.support.progress import no_progress

_KEY = derive_key("pilot")

_NARROW_WANTED = 3
_WIDTH_ROUNDS = tuple(starmap(range, pairwise((0, 8, 24, 56, 100, 150))))
"""Three narrow graphs among 150 are 2%."""


def attempts_per_walk(space: Space, most: int) -> float | None:
    """Estimate how many attempts an exact draw by walks takes. None means more than `most`."""
    # The model shows most failures before the table has been paid for.
    if (model := smaller_model(space)) and not attempts_per_walk(model, most):
        return None
    made = kept = 0
    budget = max(4 * constants.FIRST_PILOT_ROUND, most * constants.FEWEST_WALKS_KEPT)
    while kept < constants.ENOUGH_WALKS_KEPT and made < budget:
        size = min(3 * made or constants.FIRST_PILOT_ROUND, constants.LARGEST_PILOT_ROUND)
        made, kept = made + size, kept + _count_kept(space, range(made, made + size))
    return made / kept if kept >= constants.FEWEST_WALKS_KEPT and made <= most * kept else None


@lru_cache(maxsize=256)
def _count_kept(space: Space, attempts: range) -> int:
    return count_kept_walks(space, _KEY, attempts)


def smaller_model(space: Space) -> Space | None:
    """Build a space of a quarter of the size, whose limits on arcs are no harder to meet.

    Smaller graphs have fewer arcs to a node, and are short of the most possible by fewer arcs.
    A small space has no model.
    """
    nodes, limits = space.nodes // 4, (space.max_degree, space.max_parents, space.max_children)
    if nodes < constants.FEWEST_NODES_IN_A_MODEL:
        return None
    max_arcs = -(-space.max_arcs // 4)
    min_arcs = most_arcs(nodes, *limits) - (space.capacity - space.min_arcs)
    kind = "connected" if space.connected else "dag"
    return Space.of(nodes, kind, *limits, min(max(0, min_arcs), space.min_arcs // 4), max_arcs)


@lru_cache(maxsize=64)
def draws_per_narrow_graph(plan: GraphPlan, max_width: int) -> float | None:
    """Estimate how many of a plan's graphs it takes to find a narrow one. None means over 50."""
    backend, widths = choose_backend("numpy"), np.empty(0, np.int64)
    for networks in _WIDTH_ROUNDS:
        graphs = draw_parent_sets(backend, plan, networks, no_progress)
        widths = np.append(widths, backend.measure_widths(graphs))
        if (narrow := int((widths <= max_width).sum())) >= _NARROW_WANTED:
            return len(widths) / narrow
        if max_width < widths.mean() - 4 * widths.std() - 1:
            break
    return None
