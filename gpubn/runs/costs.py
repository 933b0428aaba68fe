"""Rough times for work, in seconds. They size batches and weigh progress, and change no result.

The figures are NumPy's on one core of an ordinary machine, and are right to a factor of about 2.
"""

from gpubn.graphs.plan import GraphPlan

_GPU_SPEEDUP = 2000
"""Between that of a laptop's GPU and a data centre's."""


def speedup(backend: str) -> int:
    return _GPU_SPEEDUP if backend == "cuda" else 1


def graph_seconds(plan: GraphPlan, count: int) -> float:
    """To draw a batch of graphs."""
    nodes = plan.space.nodes
    if plan.method == "exact":
        return count * (1e-7 * nodes + 3e-8 * plan.space.typical_arcs)
    # A step has a fixed cost, which about ten chains pay each for itself and any more share.
    alone = 1e-4 + 1.3e-7 * nodes + 3.5e-11 * nodes**2
    return plan.steps * (min(count, 10) * alone + count * 2e-8 * nodes) + count * 1e-7 * nodes


def table_seconds(nodes: int, entries: float) -> float:
    """To draw one network's states and tables."""
    return 2e-8 * (nodes + entries)


def statistics_seconds(nodes: int, arcs: int) -> float:
    """To measure one graph."""
    return 1e-7 * nodes + 4e-9 * nodes**2 + arcs * (6e-8 + 2e-10 * nodes)


def text_seconds(nodes: int, entries: float) -> float:
    """To write one network as a text file, which no GPU helps with."""
    return 1e-4 + 3e-6 * nodes + 2e-7 * entries
