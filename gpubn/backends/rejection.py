"""A loose limit on width is met, on either backend, by drawing wide graphs again.

Each attempt has a key of its own, and a network keeps its first attempt that is narrow enough. So
it does not depend on the others in its batch, and what is left of a uniform law is still uniform.
"""

from collections.abc import Callable
from types import ModuleType

import numpy as np

from gpubn.backends.base import ChainBatch
from gpubn.graphs.plan import GraphPlan
from gpubn.support.arrays import Array, Ids, numbers, to_host
from gpubn.support.progress import no_progress

_MOST_ATTEMPTS = 10_000
"""About 2% of graphs or more are narrow enough, so this is reached only if that estimate fails."""

Draw = Callable[[GraphPlan, Ids], Array]
"""Such a function draws the parent sets of some networks."""


def replace_wide(
    xp: ModuleType,
    plan: GraphPlan,
    networks: Ids,
    graphs: Array,
    draw: Draw,
    widths: Callable[[Array], Array],
) -> Array:
    """Draw again those of the networks' first attempts that are too wide, overwriting `graphs`."""
    if not plan.rejects:
        return graphs
    wide = np.flatnonzero(to_host(widths(graphs) > plan.space.max_width))
    ids = numbers(networks)
    for attempt in range(1, _MOST_ATTEMPTS):
        if not len(wide):
            return graphs
        graphs[xp.asarray(wide)] = again = draw(plan.for_attempt(attempt), ids[wide])
        wide = wide[to_host(widths(again) > plan.space.max_width)]
    raise ValueError(f"too few graphs are narrow enough to draw {plan.space}: raise `max_width`")


def by_chains(start_chains: Callable[[GraphPlan, Ids], ChainBatch], steps: int) -> Draw:
    """Make the function that draws further attempts, by chains as long as the first have run."""

    def draw(plan: GraphPlan, networks: Ids) -> Array:
        chains = start_chains(plan, networks)
        chains.advance(0, steps, no_progress)
        return chains.parent_sets()

    return draw
