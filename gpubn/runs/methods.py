"""The choice of how a run's graphs are drawn: the method, the steps, and how a width is met.

The method is `exact` where the limits allow it and it is the quicker, and otherwise `chain`, a
Markov chain for each graph. `paper` is Ide and Cozman's chain as they published it, which is biased
at its customary steps and is kept for study. Seeds depend on the choice, so it follows from the
space alone, and never from a clock.
"""

from dataclasses import replace

from gpubn.graphs.exact import Family, OutOfReach, recipe_for
from gpubn.graphs.plan import MAX_STEPS, METHODS, GraphPlan
from gpubn.graphs.schedule import chain_schedule, rejects_wide, schedule_for
from gpubn.graphs.space import Space
from gpubn.graphs.start import typical_graph
from gpubn.graphs.walk_windows import rough_size
from gpubn.graphs.walks import MOST_CHILDREN, NodeLimits
from gpubn.graphs.weight_search import tune
from gpubn.graphs.width_limits import seldom_binds
from gpubn.random import constants
from gpubn.random.constants import (
    MAX_NODES_BY_WALKS,
    MAX_NODES_UNDER_A_WIDTH,
    MAX_STEPS_UNDER_A_WIDTH,
)
from gpubn.runs import pilots
from gpubn.support.values import Number, one_of, seed_or_fresh, whole_number

_MOST_TABLE_WORK = 8 * 10**9
"""A table of walks that takes more work is refused. A core does this much in about 15 seconds."""
_NODES_TRIED = 2**18
"""One graph may take this many attempts times nodes, which a pilot can try in under a second."""


def plan_graphs(
    space: Space,
    method: str = "auto",
    steps: Number | None = None,
    seed: Number | None = None,
    chains_wanted: bool = False,
) -> GraphPlan:
    """Plan a run's graphs. Raise ValueError, naming the cause, if the method cannot serve them."""
    method = one_of("method", method, METHODS)
    asked = None if steps is None else whole_number("steps", steps, 0, MAX_STEPS)
    if method == "auto":
        exact = not chains_wanted and asked is None and exact_is_quicker(space)
        method = "exact" if exact else "chain"
    if method == "paper":
        _check_paper(space)
    if method == "exact" and asked is not None:
        raise ValueError("`method` exact runs no chain, so it takes no `steps`")

    rejects = rejects_wide(space, method, asked)
    schedule = schedule_for(space, method, rejects)
    made = schedule.steps if asked is None else asked
    if made > MAX_STEPS:
        raise ValueError(
            f"{space} are so nearly full that a chain needs {made:,} steps, and "
            f"can make {MAX_STEPS:,}: lower `min_arcs` or `arcs` a little"
        )
    plan = GraphPlan(space, method, schedule.cycle, made, seed_or_fresh(seed))
    if method == "exact":
        attempts = exact_attempts(space.without_width)
        if isinstance(attempts, OutOfReach):
            raise ValueError(
                f"`method` exact would take too long on {space}: {attempts.cause}; "
                "`method` chain samples every space"
            )
        plan = replace(plan, attempts=attempts)
    if rejects:
        return replace(plan, draws_per_narrow=_draws_per_narrow_graph(space, method))
    if space.max_width is not None:
        typical_graph(space)  # it raises if the space is empty
    return plan


def exact_attempts(space: Space, most: int | None = None) -> float | OutOfReach:
    """Estimate how many attempts an exact draw takes. A pilot stops if it is over `most`."""
    recipe = recipe_for(space)
    if recipe.weighted:
        tuning = tune(space)
        return tuning if isinstance(tuning, OutOfReach) else tuning.attempts
    if recipe.family != Family.WALKS:
        return 1
    if space.nodes > MAX_NODES_BY_WALKS:
        return OutOfReach(
            f"under these limits its table grows as the square of `nodes`, and stops at "
            f"{MAX_NODES_BY_WALKS:,}"
        )
    limits = NodeLimits.of(space)
    if space.nodes > 8 and limits.most_ends(1) >= 4:
        return OutOfReach(
            _why_attempts_fail(space)
            if space.trees_only
            else "hardly any attempts are kept unless `max_degree` is under 8, or `max_parents` or "
            "`max_children` is under 4"
        )
    if limits.children > MOST_CHILDREN or rough_size(limits, space.nodes)[1] > _MOST_TABLE_WORK:
        return OutOfReach(
            "with so many parents or children to a node, its table would be too large"
        )
    most = most or max(constants.MOST_ATTEMPTS_BY_CHOICE, _NODES_TRIED // space.nodes)
    return pilots.attempts_per_walk(space, most) or OutOfReach(
        f"under 1 attempt in {most:,} would be kept, as {_why_attempts_fail(space)}"
    )


def _why_attempts_fail(space: Space) -> str:
    if space.trees_only:
        return "few graphs within these limits on a node are trees"
    if space.enforced_min_arcs or space.max_arcs < space.capacity:
        return "few meet the limit on arcs"
    if space.connected and space.max_degree <= 2:
        return "few are connected with a `max_degree` of 2"
    return "most repeat an arc with so high a `max_degree`, or `max_parents` and `max_children`"


def exact_is_quicker(space: Space) -> bool:
    """Say whether exact draws are clearly quicker than a chain, on both backends."""
    if space.max_width is not None and not rejects_wide(space, "chain", None):
        return False
    space = space.without_width
    nodes, recipe = space.nodes, recipe_for(space)
    if by_walks := recipe.family == Family.WALKS:
        cells, work = rough_size(NodeLimits.of(space), nodes)
        if cells > constants.CHEAP_CELLS or work > constants.CHEAP_WORK_PER_NODE * nodes:
            return False
    elif not recipe.weighted:
        return True
    steps = max(chain_schedule(space).steps, nodes)  # even with no steps it must be labelled
    cost = steps * constants.cost_of_a_step(nodes, by_walks)
    attempts = exact_attempts(space, min(constants.MOST_ATTEMPTS_BY_CHOICE, int(cost / nodes)))
    return not isinstance(attempts, OutOfReach) and attempts * nodes <= cost


def _draws_per_narrow_graph(space: Space, method: str) -> float:
    """Estimate the draws for one narrow graph. Raise ValueError if too few graphs are narrow."""
    assert space.max_width is not None
    if seldom_binds(space):
        return 1.5
    if draws := _pilot_widths(space.without_width, space.max_width):
        return draws

    trouble = f"a chain keeps within it only on up to {MAX_NODES_UNDER_A_WIDTH} nodes"
    if space.nodes <= MAX_NODES_UNDER_A_WIDTH:
        typical_graph(space)  # it raises if the space is empty
        if method == "exact" and not rejects_wide(space, "chain", None):
            raise ValueError(
                f"so tight a `max_width` rules out `method` exact, as under 2% of the graphs "
                f"without it are narrow enough; `method` chain samples {space}"
            )
        eased = "`min_arcs` or `arcs`, " if space.enforced_min_arcs else ""
        trouble = (
            f"a chain that kept within it would need over {MAX_STEPS_UNDER_A_WIDTH:,} steps, "
            f"and fewer with a lower {eased}`max_parents` or `max_degree`"
        )
    raise ValueError(
        f"{space} would take too long to draw: under 2% of graphs happen to meet this "
        f"`max_width`, and {trouble}. Large, narrow networks come cheaply from few spare arcs "
        "(`max_arcs`), from `kind` polytree or, though not uniformly, as partial k-trees: see "
        "docs/recipes.md"
    )


def _pilot_widths(space: Space, max_width: int) -> float | None:
    # Smaller graphs are narrower, so the model shows most failures at a fraction of the cost.
    if (model := pilots.smaller_model(space)) and not _pilot_widths(model, max_width):
        return None
    return pilots.draws_per_narrow_graph(plan_graphs(space, seed=0), max_width)


def _check_paper(space: Space) -> None:
    if space.max_width is not None:
        raise ValueError("`method` paper knows no `max_width`; `method` chain does")
    arcs = space.nodes - 1
    if space.min_arcs > arcs:
        clash = f"`min_arcs` or `arcs` asks for {space.min_arcs}"
    elif space.max_arcs < arcs:
        clash = f"the limits allow {space.max_arcs}"
    else:
        return
    raise ValueError(
        f"`method` paper starts from a path, which has {arcs} arcs, but {clash}; "
        "`method` chain samples every space"
    )
