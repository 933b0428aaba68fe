"""Rough times for drawing networks, which size parts and batches and change no result.

They are estimated and not timed, as a store's manifest fixes the size of its parts before any
network is drawn, and one slow chain can take minutes. The figures are NumPy's on one core of an
ordinary machine, and are right to a factor of about 2.
"""

from gpubn.graphs.exact import Family, recipe_for
from gpubn.graphs.moves import WORTH_SHARING, Move, stretch_of
from gpubn.graphs.plan import GraphPlan
from gpubn.tables.prior import TablePrior
from gpubn.tables.tries import work_per_entry


def speedup(backend: str) -> int:
    """Return the gain over NumPy. A GPU's lies between a laptop's and a data centre's."""
    return 2000 if backend == "cuda" else 1


def table_seconds(prior: TablePrior, nodes: int, entries: float) -> float:
    """Estimate the time to draw one network's tables. To measure them costs as much again."""
    effort = 2 * work_per_entry(prior) if prior.cpts and prior.min_strength else 1
    return 2e-8 * (nodes + entries) * effort


def graph_seconds(plan: GraphPlan, count: int) -> float:
    """Estimate the time that NumPy takes to draw a batch of graphs."""
    nodes = plan.space.nodes
    if plan.draws_per_narrow:
        measuring = count * (1e-7 * nodes + 2e-9 * nodes**2)
        return plan.draws_per_narrow * (graph_seconds(plan.for_attempt(0), count) + measuring)
    if plan.space.max_width is not None:
        # Most steps measure the graph, which has a fixed cost that 16 chains repay.
        alone, shared = 1e-6 * nodes, 7e-8 * nodes + 1e-9 * nodes**2
        return plan.steps * (1.5e-4 + min(count, 16) * alone + count * shared)
    if plan.method == "exact":
        # A walk is dearer than layers, and the more walks fail, the sooner they do.
        by_walks = recipe_for(plan.space).family == Family.WALKS
        tries = 3 * plan.attempts**0.7 if by_walks else plan.attempts - 1
        return count * ((1e-7 + 6e-8 * tries) * nodes + 3e-8 * plan.space.typical_arcs)
    if stretch_of(plan.cycle) >= WORTH_SHARING:
        each = 1.6e-8 if Move.SLIDE in plan.cycle else 8e-9
        return plan.steps * (1.3e-4 + count * each * nodes) + count * 1e-7 * nodes
    # A step has a fixed cost, which about ten chains pay each for itself and any more share.
    alone = 1e-4 + 1.3e-7 * nodes + 3.5e-11 * nodes**2
    return plan.steps * (min(count, 10) * alone + count * 2e-8 * nodes) + count * 1e-7 * nodes
