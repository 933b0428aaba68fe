"""Where each node and arc of a layered picture goes, after Sugiyama, Tagawa and Toda.

A node's long arcs run together as one line, which has a slot of its own in every layer that it
passes. So no arc runs through a node, and a layer has at most one slot for each node.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

from gpubn.pictures.layers import assign_layers

Slots = NDArray[np.intp]
Links = NDArray[np.int64]

_LINE_WIDTH = 0.02
_GAP_BETWEEN_LINES = 0.11
_GAP_BESIDE_NODE = 0.2
_MOST_TRIES = 60
_SLOTS_IN_ALL_TRIES = 8000
_ORDERING_ROUNDS = 4
_PLACING_ROUNDS = 40
_LINE_STIFFNESS = 4
_PULL_TO_CENTRE = 0.02


@dataclass(frozen=True)
class Layout:
    layer: list[int]
    """This gives each node's layer."""
    x: list[dict[int, float]]
    """[layer][node] is the centre of the node, or of its line in a lower layer, in inches."""


def lay_out(parents: Sequence[Sequence[int]], widths: Sequence[float]) -> Layout:
    layer = np.array(assign_layers(parents))
    arcs = np.zeros((len(parents), len(parents)), np.int64)
    for child, listed in enumerate(parents):
        arcs[list(listed), child] = 1
    last_slot = np.maximum(layer, (arcs * layer).max(axis=1) - 1)
    slots = [np.flatnonzero((layer <= at) & (at <= last_slot)) for at in range(layer.max() + 1)]
    # links[at][i, j]: i's slot in the layer above is joined to j's slot in this one.
    links = [arcs * (layer == at) + np.diag(layer < at) for at in range(len(slots))]
    slots = _order(slots, links)
    centres = _centres(slots, links, layer, np.array(widths))
    return Layout(
        layer.tolist(),
        [
            dict(zip(row.tolist(), x.tolist(), strict=True))
            for row, x in zip(slots, centres, strict=True)
        ],
    )


def _joins(slots: list[Slots], links: list[Links], at: int, other: int) -> Links:
    """Return the links between the slots of a layer and those of a layer next to it."""
    if other < at:
        return links[at][slots[other]][:, slots[at]].T
    return links[other][slots[at]][:, slots[other]]


def _next_to(at: int, layers: int) -> list[int]:
    return [other for other in (at - 1, at + 1) if 0 <= other < layers]


def _crossings(joins: Links) -> Links:
    """Count at [u, v] how often the links of slots u and v cross, if u is to the left of v."""
    return joins @ (joins.cumsum(axis=1) - joins).T


def _order(slots: list[Slots], links: list[Links]) -> list[Slots]:
    """Order each layer's slots several times, and keep the try with the fewest crossings."""
    random = np.random.default_rng(0)
    tries = min(_MOST_TRIES, 1 + _SLOTS_IN_ALL_TRIES // sum(map(len, slots)))

    def total_crossings(order: list[Slots]) -> int:
        gaps = (_joins(order, links, at, at - 1) for at in range(1, len(order)))
        return sum(int(np.triu(_crossings(joins), 1).sum()) for joins in gaps)

    shuffled = ([random.permutation(row) for row in slots] for _ in range(tries))
    return min((_untangle(order, links) for order in shuffled), key=total_crossings)


def _untangle(slots: list[Slots], links: list[Links]) -> list[Slots]:
    down = [(at, at - 1) for at in range(1, len(slots))]
    up = [(above, at) for at, above in reversed(down)]
    for at, settled in (down + up) * _ORDERING_ROUNDS:
        joins = _joins(slots, links, at, settled)
        # Slots with no link to the settled layer stay where they are.
        joined = np.flatnonzero(joins.any(axis=1))
        centres = joins[joined] @ np.arange(joins.shape[1]) / joins[joined].sum(axis=1)
        slots[at][joined] = slots[at][joined[centres.argsort(kind="stable")]]
    for at, _ in down + up:
        sides = [_joins(slots, links, at, other) for other in _next_to(at, len(slots))]
        slots[at] = slots[at][_sift(_crossings(sides[0]) + sum(map(_crossings, sides[1:])))]
    return slots


def _sift(crossings: Links) -> list[int]:
    """Move each slot in turn to where it crosses least."""
    order = list(range(len(crossings)))
    for slot, passing in enumerate((crossings.T - crossings).tolist()):
        order.remove(slot)
        costs = list(accumulate((passing[other] for other in order), initial=0))
        order.insert(costs.index(min(costs)), slot)
    return order


def _centres(
    slots: list[Slots], links: list[Links], layer: NDArray[np.int64], widths: NDArray[np.float64]
) -> list[NDArray[np.float64]]:
    """Let links pull their ends together like springs, with the slots kept apart and in order."""
    packed, springs = [], []
    for at, row in enumerate(slots):
        is_node = layer[row] == at
        width = np.where(is_node, widths[row], _LINE_WIDTH)
        gaps = np.where(is_node[1:] | is_node[:-1], _GAP_BESIDE_NODE, _GAP_BETWEEN_LINES)
        packed.append(np.append(0, np.cumsum((width[1:] + width[:-1]) / 2 + gaps)))
        springs.append(
            {
                other: _joins(slots, links, at, other)
                * np.where(row[:, None] == slots[other], _LINE_STIFFNESS, 1)
                for other in _next_to(at, len(slots))
            }
        )
    x = [row - row[-1] / 2 for row in packed]
    for at in [*range(len(slots)), *reversed(range(len(slots)))] * _PLACING_ROUNDS:
        weights, pulls = np.full(len(x[at]), _PULL_TO_CENTRE), np.zeros(len(x[at]))
        for other, stiffness in springs[at].items():
            weights += stiffness.sum(axis=1)
            pulls += stiffness @ x[other]
        # The nearest positions that keep the layer's order and its gaps.
        x[at] = packed[at] + isotonic_regression(pulls / weights - packed[at], weights=weights).x
    return x
