"""How a run's graphs are drawn: the space, the method, and the steps.

The method is `exact` where the limits allow it (`gpubn.graphs.exact`) and it is the quicker, and
otherwise `chain`, a Markov chain for each graph (`gpubn.graphs.schedule`). `paper` is Ide and
Cozman's chain as they published it, which is biased at its customary steps and is kept for study.
"""

from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.arc_tuning import OutOfReach, tune, tuned
from gpubn.graphs.binding import seldom_binds
from gpubn.graphs.exact import obstacle, recipe_for
from gpubn.graphs.moves import Cycle
from gpubn.graphs.schedule import Schedule, chain_schedule, default_steps, paper_schedule
from gpubn.graphs.space import Space
from gpubn.graphs.start import path, starts, typical_graph
from gpubn.support import bits
from gpubn.support.keys import derive_key
from gpubn.support.values import Number, given, one_of, seed_or_fresh, whole_number

METHODS = ("auto", "exact", "chain", "paper")
MAX_STEPS = 4_000_000_000

MAX_NODES_UNDER_A_WIDTH = 128
MAX_STEPS_UNDER_A_WIDTH = 10_000_000
"""Such a chain measures its graph at most steps. Past these it is neither timely nor calibrated."""


@dataclass(frozen=True)
class GraphPlan:
    """All that graph k depends on, besides k. Build one with `GraphPlan.of`."""

    space: Space
    method: str
    cycle: Cycle
    steps: int
    seed: int
    start: int = 0
    """Which of `gpubn.graphs.start.starts` a chain begins from; studies try the others."""

    @classmethod
    def of(
        cls,
        space: Space,
        method: str = "auto",
        steps: Number | None = None,
        seed: Number | None = None,
        chains_wanted: bool = False,
    ) -> "GraphPlan":
        method = one_of("method", method, METHODS)
        if method == "auto":
            exact = not chains_wanted and steps is None and exact_is_quicker(space)
            method = "exact" if exact else "chain"
        if method == "exact":
            _check_exact(space, steps)
            schedule = Schedule((), 0)
        elif method == "paper":
            _check_paper(space)
            schedule = paper_schedule(space)
        else:
            schedule = chain_schedule(space)
            _check_width(space, schedule.steps if steps is None else 0)
            if steps is None and schedule.steps > MAX_STEPS:
                raise ValueError(
                    f"{space} are so nearly full that a chain needs {schedule.steps:,} steps, and "
                    f"can make {MAX_STEPS:,}: lower `min_arcs` or `arcs` a little"
                )
        made = schedule.steps if steps is None else whole_number("steps", steps, 0, MAX_STEPS)
        return cls(space, method, schedule.cycle, made, seed_or_fresh(seed))

    @cached_property
    def key(self) -> int:
        """It leaves out the steps, so that a longer chain carries on from a shorter one."""
        return derive_key("graphs", self.seed, given(asdict(self.space)), self.method, self.start)

    @property
    def rejects(self) -> bool:
        """Whether a limit on width is met by drawing again the graphs that break it."""
        return seldom_binds(self.space)

    def for_attempt(self, attempt: int) -> "GraphPlan":
        """What a backend draws from. Unless graphs are rejected, that is this plan itself."""
        if not self.rejects:
            return self
        seed = derive_key("attempt", self.key, attempt)  # unrelated to a run with no such limit
        return replace(self, space=self.space.without_width, seed=seed)

    @property
    def relabels(self) -> bool:
        """Whether a chain's last graph gets random labels, so that it need only forget a shape."""
        return self.method == "chain" and self.space.max_width is None


def exact_is_quicker(space: Space) -> bool:
    """Than a chain. Seeds depend on the answer, so it follows from the space alone."""
    if obstacle(space):
        return False
    if not recipe_for(space).weighted:
        return True
    tuning = tune(space)
    if isinstance(tuning, OutOfReach):
        return False
    # A step costs about as much as this many nodes of an attempt, on the backend where it is
    # cheapest. Up to 64 nodes a GPU runs a chain in a single thread.
    step = max(2, space.nodes / 6) if space.nodes <= 64 else 30
    steps = max(chain_schedule(space).steps, space.nodes)  # even with no steps it must be labelled
    return tuning.attempts * space.nodes <= steps * step


def shortfall_in_steps(space: Space, method: str, steps: int) -> str | None:
    """A warning, if a chain this short may not have forgotten its start."""
    default = default_steps(space, method)
    return f"may be biased: the default is {default} steps" if steps < default else None


@lru_cache(maxsize=4)
def start_planes(space: Space, method: str, start: int) -> NDArray[np.uint32]:
    """The chains' first graph: a plane of parent sets, then one of child sets."""
    graph = path(space.nodes) if method == "paper" else next(islice(starts(space), start, None))
    return bits.pack(np.stack([graph, graph.T]))


def _check_width(space: Space, steps: int) -> None:
    if space.max_width is None or seldom_binds(space):
        return
    if space.nodes > MAX_NODES_UNDER_A_WIDTH:
        trouble = f"so tight a `max_width` is served on up to {MAX_NODES_UNDER_A_WIDTH} nodes"
    else:
        typical_graph(space)  # it raises if the space is empty
        if steps <= MAX_STEPS_UNDER_A_WIDTH:
            return
        eased = "`min_arcs` or `arcs`, " if space.enforced_min_arcs else ""
        trouble = (
            f"under this `max_width` a chain would need over {MAX_STEPS_UNDER_A_WIDTH:,} steps, "
            f"and needs fewer with a lower {eased}`max_parents` or `max_degree`"
        )
    raise ValueError(
        f"{space} would take too long to draw: {trouble}. Large, narrow networks come cheaply "
        f"without `max_width`: from few spare arcs (`max_arcs` {space.nodes + 20} with "
        "`max_parents` 3 gives a width of about 8), from `kind` polytree, or from fresh tables on "
        "a `structure` of your own"
    )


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


def _check_exact(space: Space, steps: Number | None) -> None:
    if limit := obstacle(space):
        raise ValueError(f"{limit} rules out `method` exact; `method` chain samples every space")
    if steps is not None:
        raise ValueError("`method` exact runs no chain, so it takes no `steps`")
    if recipe_for(space).weighted:
        tuned(space)  # it raises if a draw would take too long
