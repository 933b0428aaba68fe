"""Rough times for work, in seconds. They size batches and weigh progress, and change no result.

The figures are NumPy's on one core of an ordinary machine, and are right to a factor of about 2.
"""

from gpubn.graphs.exact import Family, recipe_for
from gpubn.graphs.moves import WORTH_SHARING, Move, stretch_of
from gpubn.graphs.plan import GraphPlan

_GPU_SPEEDUP = 2000
"""This lies between the gain of a laptop's GPU and that of a data centre's."""


def speedup(backend: str) -> int:
    return _GPU_SPEEDUP if backend == "cuda" else 1


def graph_seconds(plan: GraphPlan, count: int) -> float:
    """Estimate the time to draw a batch of graphs."""
    nodes = plan.space.nodes
    if plan.draws_per_narrow:
        measuring = count * statistics_seconds(nodes, plan.space.typical_arcs) / 2
        return plan.draws_per_narrow * (graph_seconds(plan.for_attempt(0), count) + measuring)
    if plan.space.max_width is not None:
        return plan.steps * _narrow_step_seconds(nodes, count)
    if plan.method == "exact":
        recipe = recipe_for(plan.space)
        # A walk is dearer than layers, and the more walks fail, the sooner they do.
        tries = 3 * plan.attempts**0.7 if recipe.family == Family.WALKS else plan.attempts - 1
        return count * ((1e-7 + 6e-8 * tries) * nodes + 3e-8 * plan.space.typical_arcs)
    if stretch_of(plan.cycle) >= WORTH_SHARING:
        each = 1.6e-8 if Move.SLIDE in plan.cycle else 8e-9
        return plan.steps * (1.3e-4 + count * each * nodes) + count * 1e-7 * nodes
    # A step has a fixed cost, which about ten chains pay each for itself and any more share.
    alone = 1e-4 + 1.3e-7 * nodes + 3.5e-11 * nodes**2
    return plan.steps * (min(count, 10) * alone + count * 2e-8 * nodes) + count * 1e-7 * nodes


def _narrow_step_seconds(nodes: int, count: int) -> float:
    """Under a limit on width most steps measure the graph, whose fixed cost 16 chains repay."""
    alone, shared = 2e-6 * nodes, 7e-8 * nodes + 1e-9 * nodes**2
    return 1.5e-4 + min(count, 16) * alone / 2 + count * shared


def table_seconds(nodes: int, entries: float) -> float:
    """Estimate the time to draw one network's states and tables."""
    return 2e-8 * (nodes + entries)


def statistics_seconds(nodes: int, arcs: int) -> float:
    """Estimate the time to measure one graph."""
    return 1e-7 * nodes + 4e-9 * nodes**2 + arcs * (6e-8 + 5e-11 * nodes)


def text_seconds(nodes: int, entries: float) -> float:
    """Estimate the time to write one network as a text file, which no GPU helps with."""
    return 1e-4 + 3e-6 * nodes + 2e-7 * entries
