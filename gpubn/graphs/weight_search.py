"""The search for the weight of an arc (`gpubn.graphs.arc_weights`) that wastes fewest attempts.

Rejections are fewest when an attempt's mean number of arcs is the legal number nearest to what
weight 1 would give. Newton's method finds that weight, as the mean's derivative with respect to the
weight's logarithm is the variance. Both come from following the layers' chances forwards.

A poor weight or estimate would cost time, and never uniformity. But seeds depend on them, so they
use only integers and IEEE's four operations, and are the same on every machine.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpubn.graphs.arc_weights import WeightedTables, size_laws, weighted_tables
from gpubn.graphs.exact import (
    OutOfReach,
    most_arcs_by_parents,
    powers,
    recipe_for,
    sum_in_order,
    widest_layer,
)
from gpubn.graphs.space import Space
from gpubn.support.arrays import Doubles

_MOST_TABLE_WORK = 10**8
"""Nodes times the square of the widest layer may be this much, which takes seconds to tune."""
_MOST_NODES_TRIED = 10**7
"""One graph may take this many attempts times nodes, which take NumPy about a second."""
_LEFT_OUT = 1e-13
"""Among the graphs kept, those with a layer as wide as the tables may weigh at most this share.

The chance of each wider layer is under half of the one before, so all that are left out weigh less.
"""
_NEGLIGIBLE, _NEAR_UNDERFLOW = 1e-40, 1e-250
_MOST_ROUNDS = 60
_MODEL_NODES = 100


@dataclass(frozen=True)
class Tuning:
    tables: WeightedTables
    attempts: float
    """A graph takes about this many attempts, counting those that are not connected."""
    isolated: float
    """An attempt has this many nodes with no arc, on average."""


_TOO_WIDE = OutOfReach(
    "with `arcs` or `max_arcs` so low on so many nodes, its tables would be too large"
)
_SELDOM_CONNECTED = OutOfReach(
    "with `arcs` or `max_arcs` so low, hardly any attempts are connected"
)


class _Forecast(NamedTuple):
    """This foresees one attempt. The mean and the variance are those of its number of arcs."""

    mean: float
    variance: float
    at_widest: float
    """On average, this many layers are as wide as the tables."""
    isolated: float
    underflows: bool


def tune(space: Space) -> Tuning | OutOfReach:
    """Find the weight and the tables for a space whose recipe is weighted. Width plays no part."""
    arcs = range(space.enforced_min_arcs, space.max_arcs + 1)
    return _tune(space.nodes, recipe_for(space).max_parents, arcs, space.connected)


def tuned(space: Space) -> Tuning:
    """Return the tuning of a space that is known to be within reach."""
    tuning = tune(space)
    assert isinstance(tuning, Tuning), tuning
    return tuning


@lru_cache(maxsize=8)
def _tune(nodes: int, max_parents: int, arcs: range, connected: bool) -> Tuning | OutOfReach:
    if connected and _seems_split(nodes, max_parents, arcs[-1]):
        return _SELDOM_CONNECTED
    # No weight puts the mean at the very end of what is possible.
    most = most_arcs_by_parents(nodes, max_parents)
    low, high = min(arcs[0], most - 0.25), arcs[-1] if arcs[-1] < most else math.inf
    weight = _nearest_one(_first_guess(nodes, low, most), _first_guess(nodes, high, most))
    widest = _first_widest(nodes, max_parents, min(arcs[-1], max(low, nodes**2 / 4)))
    too_light, too_heavy = 0.0, math.inf

    for _ in range(_MOST_ROUNDS):
        if nodes * widest**2 > _MOST_TABLE_WORK:
            break
        laws = size_laws(nodes, max_parents, weight)
        tables = weighted_tables(laws, weight, widest, arcs)
        forecast = _forecast(tables, laws)
        better = _nearest_one(*(weight * _newton_factor(forecast, aim) for aim in (low, high)))
        change = max(better / weight, weight / better) - 1
        cut_short = widest < nodes and forecast.at_widest > 1e-3
        far_off = change > 0.5 or change * change * forecast.variance > 0.05
        # Layers that are cut short give too many arcs, so then only a rise can be trusted.
        if far_off and (better > weight or not cut_short):
            too_light, too_heavy = (weight, too_heavy) if better > weight else (too_light, weight)
            weight = better if too_light < better < too_heavy else (too_light + too_heavy) / 2
            continue

        attempts = _tries_to_connect(nodes, forecast.isolated) if connected else 1
        attempts /= _share_kept(forecast, tables.keep, arcs)
        if not cut_short and attempts * nodes > _MOST_NODES_TRIED:
            return _SELDOM_CONNECTED
        # Rejection magnifies the share that is left out, by at most the number of attempts.
        if not cut_short and (widest == nodes or forecast.at_widest * attempts < _LEFT_OUT):
            if forecast.underflows:
                break
            return Tuning(tables, attempts, forecast.isolated)
        widest = min(nodes, widest + widest // 4 + 1)
    return _TOO_WIDE


def _seems_split(nodes: int, max_parents: int, max_arcs: int) -> bool:
    """Ask a small graph with as many arcs a node, since large tables are slow to tune."""
    max_parents, arcs = min(max_parents, _MODEL_NODES - 1), max_arcs * _MODEL_NODES // nodes
    if nodes <= 2 * _MODEL_NODES or arcs >= most_arcs_by_parents(_MODEL_NODES, min(max_parents, 4)):
        return False
    model = _tune(_MODEL_NODES, max_parents, range(arcs + 1), connected=False)
    if isinstance(model, OutOfReach):
        return False
    larger = nodes / _MODEL_NODES
    attempts = model.attempts * _root(larger) * _tries_to_connect(nodes, model.isolated * larger)
    return attempts * nodes > _MOST_NODES_TRIED


def _nearest_one(low: float, high: float) -> float:
    return min(max(1.0, low), high)


def _first_guess(nodes: int, arcs: float, most: int) -> float:
    """Guess the weight that gives a large graph so many arcs, out of the most that it can have."""
    if arcs == math.inf:
        return math.inf
    spare = arcs / nodes - 1
    density = spare + _root(spare * spare + 1) if spare > 0 else arcs / nodes
    if_unlimited = density * nodes / (nodes * (nodes - 1) - 2 * arcs + nodes / 2)
    return max(if_unlimited, arcs / (nodes * (most - arcs)))


def _first_widest(nodes: int, max_parents: int, arcs: float) -> int:
    """Return a size well above the usual number of sources, which are the widest layer."""
    sources = min(nodes / (1 + 2 * arcs / nodes), nodes - arcs / max_parents)
    return min(nodes, max(int(sources + 7 * _root(sources)) + 10, widest_layer(nodes, max_parents)))


def _newton_factor(forecast: _Forecast, aim: float) -> float:
    """Find the factor on the weight that brings the mean to the aim. Far off, it is cautious."""
    if aim in (0, math.inf):
        return aim
    step = min(abs(aim - forecast.mean) / forecast.variance, 2)
    return _exp(step) if aim > forecast.mean else 1 / _exp(step)


def _forecast(tables: WeightedTables, laws: Doubles) -> _Forecast:
    nodes, widest = len(laws), tables.widest_layer
    members = np.arange(laws.shape[1])
    set_moments = np.stack([sum_in_order(laws * members), sum_in_order(laws * members**2)])
    # At [:, u, s] are the chance of that state, and that times the arcs so far and their square.
    reached = np.zeros((3, nodes + 1, widest + 1))
    reached[0, 0, 1] = 1
    underflows = False
    for placed in range(nodes):
        last = np.flatnonzero(reached[0, placed] > _NEGLIGIBLE)
        if not len(last):
            continue
        sizes = np.arange(1, min(widest, nodes - placed) + 1)
        totals, missing = tables.total[placed, last], tables.missing[placed, last]
        underflows |= bool(totals.min() < _NEAR_UNDERFLOW)
        onward = (
            powers(tables.share[placed, last], len(sizes)).T * tables.weight[placed, sizes, None]
        )

        # Find the moments of one node's parents, and then of the arcs into the whole layer.
        earlier = set_moments[:, np.maximum(placed - last, 0)]
        mean, square = (set_moments[:, placed, None] - missing * earlier) / (1 - missing)
        chance, arcs, squares = reached[:, placed, last]
        terms = [chance, arcs, squares, chance * mean, arcs * mean, chance * square]
        sums = sum_in_order(np.stack([*terms, chance * mean * mean])[:, None] * (onward / totals))
        reached[:, placed + sizes, sizes] = (
            sums[0],
            sums[1] + sizes * sums[3],
            sums[2] + sizes * (2 * sums[4] + sums[5] + (sizes - 1) * sums[6]),
        )
    _, arcs, squares = sum_in_order(reached[:, nodes])

    # Taking away an isolated node, or a last layer of one node, leaves any graph on n - 1 nodes.
    # The first has weight 1, and the second F(n - 1) - F(n - 1 - s), where 1 / F(0) is 1.
    one_over_sets = np.cumprod(tables.missing[1:, 1])[-1]
    isolated = one_over_sets * sum_in_order(reached[0, -2, 1:] / (1 - tables.missing[-1, 1:]))
    at_widest = sum_in_order(reached[0, :, -1])
    variance = max(squares - arcs * arcs, 1e-3)
    return _Forecast(float(arcs), float(variance), float(at_widest), float(isolated), underflows)


def _share_kept(forecast: _Forecast, keep: Doubles, arcs: range) -> float:
    """Estimate the share of attempts that are kept, as if the number of arcs were normal."""
    reach = int(6 * _root(forecast.variance)) + 2
    near = np.arange(int(forecast.mean) - reach, int(forecast.mean) + reach + 1)
    off = near - forecast.mean
    chances = np.array([1 / _exp(min(z, 50)) for z in off * off / (2 * forecast.variance)])
    legal = (near >= arcs[0]) & (near <= arcs[-1])
    kept = chances * legal * keep.take(near - arcs[0], mode="clip")
    return max(float(sum_in_order(kept) / sum_in_order(chances)), 1e-30)


def _tries_to_connect(nodes: int, isolated: float) -> float:
    """Take isolated nodes to follow Poisson's law. Where they are common, so are larger pieces."""
    return _exp(min(isolated * (1 + 8 * isolated / nodes), 50))


def _exp(value: float) -> float:
    """Approximate e^value, for a value of 0 or more. Libraries differ in the last bit of theirs."""
    result = 1 + value / 2**12
    for _ in range(12):
        result *= result
    return result


def _root(value: float) -> float:
    return math.isqrt(int(value * 2**40)) / 2**20
