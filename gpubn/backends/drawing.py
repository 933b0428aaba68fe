"""Drawing a plan's graphs, on either backend.

A loose limit on width is met here, by drawing wide graphs again. Each attempt has a key of its own,
and a network keeps its first attempt that is narrow enough. So it does not depend on the others in
its batch, and what is left of a uniform law is still uniform.
"""

from dataclasses import replace

import numpy as np

from gpubn.backends.base import Backend
from gpubn.backends.numpy.exact import walks
from gpubn.graphs.plan import GraphPlan
from gpubn.graphs.space import Space
from gpubn.support.arrays import Array, Ids, numbers, to_host
from gpubn.support.bits import words_per_set
from gpubn.support.progress import Progress, no_progress, scaled

_MOST_ATTEMPTS = 10_000
"""About 2% of graphs or more are narrow enough, so this is reached only if that estimate fails."""


def draw_parent_sets(backend: Backend, plan: GraphPlan, ids: range, progress: Progress) -> Array:
    """Draw some networks' graphs. Chains report their progress, in networks."""
    return _replace_wide(backend, plan, ids, _attempt(backend, plan.for_attempt(0), ids, progress))


class SteppedChains:
    """These chains can stop after any step, and give what `draw_parent_sets` would there."""

    def __init__(self, backend: Backend, plan: GraphPlan, ids: range) -> None:
        self._backend, self._plan, self._ids = backend, replace(plan, steps=0), ids
        self._first_attempts = backend.start_chains(plan.for_attempt(0), ids)

    def advance(self, first_step: int, end_step: int, progress: Progress) -> None:
        self._plan = replace(self._plan, steps=end_step)
        self._first_attempts.advance(first_step, end_step, progress)

    def parent_sets(self) -> Array:
        graphs = self._first_attempts.parent_sets()
        return _replace_wide(self._backend, self._plan, self._ids, graphs)


def count_kept_walks(space: Space, key: int, attempts: range) -> int:
    """Count how many of network 0's attempts at an exact draw by walks are kept, on NumPy."""
    kept, _ = walks.attempt(space, key, np.zeros(len(attempts), np.int64), numbers(attempts))
    return len(kept)


def _attempt(backend: Backend, plan: GraphPlan, ids: Ids, progress: Progress) -> Array:
    nodes = plan.space.nodes
    if plan.space.max_arcs == 0:
        return backend.xp.zeros((len(ids), nodes, words_per_set(nodes)), np.uint32)
    if plan.method == "exact":
        return backend.draw_exactly(plan, ids)
    chains = backend.start_chains(plan, ids)
    chains.advance(0, plan.steps, scaled(progress, 1 / max(1, plan.steps)))
    return chains.parent_sets()


def _replace_wide(backend: Backend, plan: GraphPlan, ids: range, graphs: Array) -> Array:
    """Draw again those of the networks' first attempts that are too wide, overwriting `graphs`."""
    if not plan.rejects:
        return graphs
    wide, networks, latest = np.arange(len(ids)), numbers(ids), graphs
    for attempt in range(1, _MOST_ATTEMPTS):
        wide = wide[to_host(backend.measure_widths(latest) > plan.space.max_width)]
        if not len(wide):
            return graphs
        latest = _attempt(backend, plan.for_attempt(attempt), networks[wide], no_progress)
        graphs[backend.xp.asarray(wide)] = latest
    raise ValueError(f"too few graphs are narrow enough to draw {plan.space}: raise `max_width`")
