"""Foreseeing how large a run's tables will be, before any graph is drawn.

The model puts the nodes in order and lets each earlier node be a parent independently. That is
close for dense spaces, but can be far out in the tail for sparse ones. So it never refuses a run
that might fit: `gpubn.runs.table_checks` looks at real graphs wherever it raises a doubt.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.space import Space
from gpubn.tables.prior import TablePrior

MAX_ENTRIES = 2**28
"""One network may hold this many probabilities, which take 1 GiB."""

ADVICE = (
    "lower max_parents (--max-parents) or states (--states), "
    "or draw only the graphs with cpts=False (--no-cpts)"
)

_BINS_PER_DOUBLING = 16
_BINS = 31 * _BINS_PER_DOUBLING
_MOST_PARENTS = 30
_SEEN_OFTEN = 50


@dataclass(frozen=True)
class Forecast:
    """This foresees the tables of one network."""

    entries: float
    """Networks within the limit have roughly this many probabilities on average."""
    risk: float
    """This is the chance that a network has more than MAX_ENTRIES."""


class TablesTooLargeError(ValueError):
    pass


def too_large(subject: str) -> TablesTooLargeError:
    return TablesTooLargeError(
        f"the tables would not fit: {subject} more than {MAX_ENTRIES:,} probabilities; {ADVICE}"
    )


def is_hopeless(space: Space, prior: TablePrior) -> bool:
    """Say whether even a node with the mean number of parents is past the limit."""
    mean_parents = space.typical_arcs / space.nodes
    return mean_parents * math.log2(prior.fewest_states) > math.log2(MAX_ENTRIES)


@lru_cache(maxsize=64)
def forecast(space: Space, prior: TablePrior) -> Forecast:
    if not prior.cpts:
        return Forecast(0, 0)
    found = forecast_from(space, prior, _modelled_parent_counts(space))
    return Forecast(found.entries, 1 if is_hopeless(space, prior) else found.risk)


def parent_counts_from_sample(
    space: Space, seen: NDArray[np.int64], graphs: int
) -> NDArray[np.float64]:
    """Estimate how many nodes of a graph have 0, 1, ... parents, up to `most_parents`.

    Past the last count that was seen often, the tail is carried on as a Poisson law's would be.
    """
    most = most_parents(space)
    nodes = seen[: most + 1].astype(float)
    often = np.flatnonzero(nodes >= _SEEN_OFTEN)
    if len(often) < 2:
        return _modelled_parent_counts(space)
    last = int(often[-1])
    rate = last * nodes[last] / max(nodes[last - 1], nodes[last])
    for count in range(last + 1, most + 1):
        nodes[count] = nodes[count - 1] * rate / count
    return nodes / graphs


def most_parents(space: Space) -> int:
    """Return the most parents that a node may have, and that any table could fit."""
    return min(space.max_parents, _MOST_PARENTS)


def forecast_from(space: Space, prior: TablePrior, parent_counts: NDArray[np.float64]) -> Forecast:
    """Foresee the tables of a network in which so many nodes have 0, 1, ... parents."""
    # Sizes are binned by their logarithm, so a further parent is a convolution.
    choices = np.arange(prior.fewest_states, prior.most_states + 1)
    one_node = np.bincount(np.rint(np.log2(choices) * _BINS_PER_DOUBLING).astype(int)) / len(
        choices
    )
    size_law = one_node
    expected_tables = np.zeros(_BINS + 1)
    for nodes in parent_counts:
        expected_tables[: len(size_law)] += nodes * size_law
        size_law = np.convolve(size_law, one_node)
        size_law = np.append(size_law[:_BINS], size_law[_BINS:].sum())

    sizes = 2 ** (np.arange(_BINS + 1) / _BINS_PER_DOUBLING)
    ceiling = space.nodes * prior.most_states ** (space.max_parents + 1)
    legal = sizes <= MAX_ENTRIES
    entries = min(float(expected_tables[legal] @ sizes[legal]), ceiling, MAX_ENTRIES)
    if ceiling <= MAX_ENTRIES:
        return Forecast(entries, 0)
    # Too many come from one large table beside the usual rest, or from many middling ones.
    large = sizes > max(MAX_ENTRIES - entries, MAX_ENTRIES / 4)
    risk = expected_tables[large].sum() + _chance_of_overflow(
        expected_tables[~large], sizes[~large]
    )
    return Forecast(entries, min(1.0, float(risk)))


def _chance_of_overflow(expected_tables: NDArray[np.float64], sizes: NDArray[np.float64]) -> float:
    """Estimate the chance that the sizes sum past the limit, as for a Poisson sum."""
    tilts, shares = 2 ** np.arange(-4, 9, 0.25), sizes / MAX_ENTRIES
    # Tables share their nodes' state counts, which about doubles the variance.
    shared = tilts**2 * (shares**2 @ expected_tables) / 2
    rate = (tilts - shared - np.expm1(tilts[:, None] * shares) @ expected_tables).max()
    return math.erfc(math.sqrt(rate)) / 2 if rate > 0 else 1.0


def _modelled_parent_counts(space: Space) -> NDArray[np.float64]:
    """Estimate how many nodes have 0, 1, ... parents. The last count includes all above."""
    nodes = space.nodes
    chance = max(0.5, space.min_arcs / max(1, math.comb(nodes, 2)))
    if space.max_arcs < min(space.capacity, nodes**2 / 4):
        # The rate at which a random digraph, given that it is acyclic, has this many arcs.
        excess = space.max_arcs / nodes - 1
        chance = (excess + 1 if excess < 0 else excess + math.hypot(excess, 1)) / nodes
    if space.max_degree < space.max_parents + space.max_children:
        chance = min(chance, space.max_degree / max(1, nodes - 1))

    unlimited = space.max_children == space.max_degree
    law = np.zeros(most_parents(space) + 1)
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
