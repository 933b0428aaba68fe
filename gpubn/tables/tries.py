"""How hard gpubn tries to draw a table whose arcs reach `min_strength`, and why it may give up.

A table that is too weak is drawn again in *rounds*. Each round draws twice as many candidates as
the last, up to a limit on its work, and the first that is strong enough is taken. All of this
depends on the table alone, so no network's fate depends on its batch.
"""

from typing import TypeAlias

import numpy as np

from gpubn.support.arrays import Array, module_of
from gpubn.support.values import counted
from gpubn.tables.prior import TablePrior

Shape: TypeAlias = tuple[int, ...]
"""A table's shape is each parent's number of states, and then the node's own."""

ROUNDS = 32
"""A table is given up on after this many rounds."""

_WORK_IN_A_ROUND = 2**19
_WORK_IN_ALL = 2**26
_FEWEST_ROUNDS = 2

_SURPRISE = 40
"""What has a chance of e^-40 is taken never to happen."""


class FloorTooHighError(ValueError):
    pass


def work_per_entry(prior: TablePrior) -> int:
    """Estimate the work per entry, from 1 up. Measuring compares each pair of a parent's states."""
    return 1 + prior.most_states // 16


def candidates_in(round_number: int, prior: TablePrior, sizes: Array) -> Array:
    """Count a round's candidates for tables of these sizes. Round 0 follows the first draw."""
    xp = module_of(sizes)
    entries = _WORK_IN_A_ROUND // work_per_entry(prior)
    return xp.minimum(xp.maximum(xp.full(1, entries, np.int64) // sizes, 1), 2**round_number)


def is_spent(round_number: int, prior: TablePrior, sizes: Array) -> Array:
    """Say whether tables of these sizes have run out of tries before that round.

    Huge ones get fewer rounds. Their strengths hardly vary, so more would seldom help.
    """
    costly = sizes * (round_number * work_per_entry(prior)) > _WORK_IN_ALL
    return costly & (round_number >= _FEWEST_ROUNDS) | (round_number >= ROUNDS)


def is_hopeless(prior: TablePrior, table_rows: Array, weakest: Array) -> Array:
    """Say whether one draw shows that no other will do, which spares redrawing a large table.

    A strength is a mean of independent numbers from 0 to 1, one for each of n settings. Two such
    means differ by d with chance at most exp(-n d²) (Hoeffding 1963).
    """
    shortfall = prior.min_strength - weakest
    return table_rows * shortfall * shortfall > _SURPRISE * prior.most_states


def refusal(prior: TablePrior, node: str, shape: Shape) -> FloorTooHighError:
    """Build the error for a node whose table, of that shape, cannot be made strong enough."""
    floor, parents = f"`min_strength` {prior.min_strength:g}", len(shape) - 1
    if 1 in shape:
        whose = "has only one state" if shape[-1] == 1 else "has a parent with only one state"
        return FloorTooHighError(
            f"{floor} can never be met: {node} {whose}, and such an arc has strength 0"
        )
    remedies = {
        "lower `min_strength`": True,
        "lower `alpha`, as a large one makes table rows alike": prior.alpha > 1,
        "lower `min_probability`, which makes table rows alike": prior.floor > 1,
        "allow fewer parents, as all of a node's arcs must reach it at once": parents > 1,
    }
    return FloorTooHighError(
        f"{floor} can hardly be met: {node} has {counted(parents, 'parent')} and {shape[-1]} "
        f"states, and at `alpha` {prior.alpha:g} almost no such table is strong enough; "
        + "; or ".join(remedy for remedy, helps in remedies.items() if helps)
    )
