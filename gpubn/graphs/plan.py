"""How a run's graphs are drawn: the space, the method, and the steps.

The method is `exact` where the limits allow it (`gpubn.graphs.exact`), and otherwise `chain`, a
Markov chain for each graph (`gpubn.graphs.schedule`). `paper` is Ide and Cozman's chain as they
published it, which is biased at its customary steps and is kept for study.
"""

from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.exact import obstacle
from gpubn.graphs.moves import Cycle
from gpubn.graphs.schedule import Schedule, chain_schedule, default_steps, paper_schedule
from gpubn.graphs.space import Space
from gpubn.graphs.start import path, starts
from gpubn.support import bits
from gpubn.support.keys import derive_key
from gpubn.support.values import Number, given, one_of, seed_or_fresh, whole_number

METHODS = ("auto", "exact", "chain", "paper")
MAX_STEPS = 4_000_000_000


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
            method = "chain" if chains_wanted or steps is not None or obstacle(space) else "exact"
        if method == "exact":
            _check_exact(space, steps)
            schedule = Schedule((), 0)
        elif method == "paper":
            _check_holds_path(space)
            schedule = paper_schedule(space)
        else:
            schedule = chain_schedule(space)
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
    def relabels(self) -> bool:
        """Whether a chain's last graph gets random labels, so that it need only forget a shape."""
        return self.method == "chain"


def shortfall_in_steps(space: Space, method: str, steps: int) -> str | None:
    """A warning, if a chain this short may not have forgotten its start."""
    default = default_steps(space, method)
    return f"may be biased: the default is {default} steps" if steps < default else None


@lru_cache(maxsize=4)
def start_planes(space: Space, method: str, start: int) -> NDArray[np.uint32]:
    """The chains' first graph: a plane of parent sets, then one of child sets."""
    graph = path(space.nodes) if method == "paper" else next(islice(starts(space), start, None))
    return bits.pack(np.stack([graph, graph.T]))


def _check_holds_path(space: Space) -> None:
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
