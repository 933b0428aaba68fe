"""Foreseeing how large a run's tables will be, before any graph is drawn.

The model puts the nodes in order and lets each earlier node be a parent independently. That is
close for dense spaces, and within a factor of about 20 far out in the tail for sparse ones.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpubn.plan import Plan
from gpubn.space import Space

MAX_ENTRIES = 2**28
"""In one network: 1 GiB of probabilities."""

ADVICE = (
    "lower max_parents (--max-parents) or states (--states), "
    "or draw only the graphs with cpts=False (--no-cpts)"
)

_ACCEPTED_RISK = 0.01
_SHORT_RUN = 16
_BINS_PER_DOUBLING = 16
_BINS = 30 * _BINS_PER_DOUBLING
_MOST_PARENTS = 30


@dataclass(frozen=True)
class Forecast:
    """Per network."""

    entries: float
    """The mean, over tables within the limit."""
    oversized: float
    """The expected number of tables that would take their network past MAX_ENTRIES."""


def check_tables_fit(plan: Plan, count: int) -> None:
    """Refuse a run that is likely to meet a network with more than MAX_ENTRIES."""
    oversized = forecast(plan).oversized
    # A short run is refused only if it is sure to fail: its true sizes will soon be known.
    if oversized > 3 or (count > _SHORT_RUN and oversized * count > _ACCEPTED_RISK):
        raise ValueError(
            f"the tables would not fit: among {plan.space}, a run of {count:,} is likely to meet "
            f"a network with more than {MAX_ENTRIES:,} probabilities; {ADVICE}"
        )


def forecast(plan: Plan) -> Forecast:
    space, tables = plan.space, plan.tables
    if not tables.cpts:
        return Forecast(0, 0)
    # Sizes are binned by their logarithm, so a further parent is a convolution.
    choices = np.arange(tables.fewest_states, tables.most_states + 1)
    one_node = np.bincount(np.rint(np.log2(choices) * _BINS_PER_DOUBLING).astype(int)) / len(
        choices
    )
    size_law = one_node
    expected_tables = np.zeros(_BINS + 1)
    for nodes in _nodes_by_parent_count(space):
        expected_tables[: len(size_law)] += nodes * size_law
        size_law = np.convolve(size_law, one_node)
        size_law = np.append(size_law[:_BINS], size_law[_BINS:].sum())

    sizes = 2 ** (np.arange(_BINS + 1) / _BINS_PER_DOUBLING)
    ceiling = space.nodes * tables.most_states ** (space.max_parents + 1)
    entries = min(float((expected_tables * sizes)[sizes <= MAX_ENTRIES].sum()), ceiling)
    if ceiling <= MAX_ENTRIES:
        return Forecast(entries, 0)
    return Forecast(entries, float(expected_tables[sizes > MAX_ENTRIES - entries].sum()))


def _nodes_by_parent_count(space: Space) -> NDArray[np.float64]:
    """How many nodes are expected to have 0, 1, ... parents; the last count includes all above."""
    nodes = space.nodes
    chance = max(0.5, space.min_arcs / max(1, math.comb(nodes, 2)))
    if space.max_arcs < min(space.capacity, nodes**2 / 4):
        # The rate at which a random digraph, given that it is acyclic, has this many arcs.
        excess = space.max_arcs / nodes - 1
        chance = (excess + 1 if excess < 0 else excess + math.hypot(excess, 1)) / nodes
    if space.max_degree < space.max_parents + space.max_children:
        chance = min(chance, space.max_degree / max(1, nodes - 1))

    unlimited = space.max_children == space.max_degree
    law = np.zeros(min(space.max_parents, _MOST_PARENTS) + 1)
    law[0] = 1
    totals = law.copy()
    for later_nodes in range(nodes - 1, 0, -1):
        # Nodes beside this one in the order can be its children too.
        share = space.max_children / (later_nodes + space.max_children + 1)
        moving = law[:-1] * (chance if unlimited else min(chance, share))
        law[:-1] -= moving
        law[1:] += moving
        totals += law
    return totals
