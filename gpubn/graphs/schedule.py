"""How many steps a chain makes, and with which moves.

A chain starts from a graph that may be far from typical. Its bias then falls by a factor e every so
many rounds, which `gpubn.graphs.regimes` estimates. It runs for as many such *foldings* as bring
the bias of a bad start down to the aim. scripts/calibration checks that they do.
"""

import math
from dataclasses import dataclass

from gpubn.graphs.moves import Cycle, Move
from gpubn.graphs.regimes import mixing_of
from gpubn.graphs.space import Space
from gpubn.graphs.width_limits import seldom_binds
from gpubn.random.constants import MAX_NODES_UNDER_A_WIDTH, MAX_STEPS_UNDER_A_WIDTH

FOLDINGS = 5.8
"""This many take a bias from one standard deviation to 0.003."""
SMALL_FOLDINGS, SMALL_NODES = 15, 8
"""Small spaces aim at a total-variation distance under 1e-6. Each further node takes one off."""


@dataclass(frozen=True)
class Schedule:
    cycle: Cycle
    steps: int


def rejects_wide(space: Space, method: str, steps: int | None) -> bool:
    """Say whether a limit on width is met by drawing wide graphs again, or else kept at each step.

    Where a chain that keeps to it would be too long, steps that a user chooses are still that
    chain's. Those that the other chain makes by default stand for the default, as in a store.
    """
    if space.max_width is None:
        return False
    if method == "exact" or seldom_binds(space) or space.nodes > MAX_NODES_UNDER_A_WIDTH:
        return True
    too_long = chain_schedule(space).steps > MAX_STEPS_UNDER_A_WIDTH
    return too_long and steps in (None, chain_schedule(space.without_width).steps)


def schedule_for(space: Space, method: str, rejects: bool) -> Schedule:
    """Return a method's moves, and its default steps."""
    if method == "exact":
        return Schedule((), 0)
    if method == "paper":  # Ide and Cozman's moves, for the customary 6n² steps
        move = Move.REGRAFT if space.kind == "polytree" else Move.TOGGLE
        return Schedule((move,), 6 * space.nodes**2)
    return chain_schedule(space.without_width if rejects else space)


def shortfall_in_steps(space: Space, method: str, steps: int) -> str | None:
    """Return a warning, if a chain this short may not have forgotten its start."""
    default = schedule_for(space, method, rejects_wide(space, method, steps)).steps
    return f"may be biased: the default is {default} steps" if steps < default else None


def chain_schedule(space: Space) -> Schedule:
    """Choose the moves of a chain that keeps to every limit, and steps enough to forget its start.

    >>> schedule = chain_schedule(Space.of(32, max_degree=4))
    >>> [move.name for move in schedule.cycle], schedule.steps
    (['REDRAW_PARENTS', 'REDRAW_CHILDREN'], 264)
    """
    # The start may be off by about this many standard deviations.
    start_bias = max(1, space.density) * math.sqrt(space.nodes)
    if_small = SMALL_FOLDINGS - max(0, space.nodes - SMALL_NODES)
    foldings = max(FOLDINGS + math.log(start_bias), if_small)

    mixing = mixing_of(space)
    rounds = 0 if _has_one_shape(space) else mixing.relaxation * foldings
    stretched = tuple(move for move in mixing.cycle for _ in range(mixing.stretch))
    return Schedule(stretched, math.ceil(rounds * space.nodes) * len(mixing.cycle))


def _has_one_shape(space: Space) -> bool:
    """Say whether all the graphs are relabellings of one: no arcs, or a full band."""
    band = space.max_parents == space.max_children
    band &= space.max_degree == min(2 * space.max_parents, space.nodes - 1)
    return band and space.min_arcs == space.capacity
