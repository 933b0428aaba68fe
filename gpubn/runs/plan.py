"""What to draw: a run's options, checked once."""

import math
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, TypeAlias, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.exact import obstacle
from gpubn.graphs.schedule import Move, Schedule, chain_schedule, default_steps, paper_schedule
from gpubn.graphs.space import Space
from gpubn.graphs.start import path, starts
from gpubn.support import bits
from gpubn.support.values import Number, one_of, real_number, seed_or_fresh, whole_number

METHODS = ("auto", "exact", "chain", "paper")
MAX_STEPS = 4_000_000_000
MAX_NETWORKS = 2**63 - 1

STREAM = 2
"""Goes up with any change that makes a seed give other networks."""

GRID = 2**24
"""Every probability is a multiple of 1 / GRID."""

States: TypeAlias = Number | Sequence[Number]


class SpaceOptions(TypedDict, total=False):
    nodes: Number
    kind: str
    max_degree: Number | None
    max_parents: Number | None
    max_children: Number | None
    min_arcs: Number | None
    max_arcs: Number | None
    arcs: Number | None


class PlanOptions(SpaceOptions, total=False):
    states: States
    alpha: Number
    min_probability: Number
    cpts: bool
    method: str
    steps: Number | None
    seed: Number | None


@dataclass(frozen=True)
class Tables:
    """The law of the state counts, and of the rows if `cpts`."""

    fewest_states: int
    most_states: int
    alpha: float
    min_probability: float
    cpts: bool

    @classmethod
    def of(cls, states: States, alpha: Number, min_probability: Number, cpts: bool) -> "Tables":
        fewest, most = _state_range(states)
        tables = cls(
            fewest,
            most,
            real_number("alpha", alpha, 1e-6, 1e6),
            max(real_number("min_probability", min_probability, 0, 0.5), 1 / GRID),
            bool(cpts),
        )
        if tables.floor * most > GRID:
            raise ValueError(
                f"`min_probability` {min_probability} is too large for a row of {most} states: "
                f"it can be at most {math.floor(GRID // most / GRID * 1e7) / 1e7}"
            )
        return tables

    def settings(self) -> dict[str, Any]:
        return {
            "states": [self.fewest_states, self.most_states],
            "alpha": self.alpha,
            "min_probability": self.min_probability,
            "cpts": self.cpts,
        }

    @property
    def floor(self) -> int:
        """`min_probability`, rounded up to the grid, in its units."""
        return math.ceil(self.min_probability * GRID)

    @property
    def by_cuts(self) -> bool:
        """Whether rows are the gaps between sorted uniform cuts, which suits short, flat ones."""
        return self.alpha == 1 and self.most_states <= 9

    @property
    def rows_per_draw(self) -> int:
        """How many rows of a table take their cuts from one block of four random words."""
        return max(1, 4 // (self.most_states - 1)) if self.by_cuts else 1

    @property
    def gamma_constants(self) -> tuple[float, float]:
        """Marsaglia and Tsang's d and c. Below alpha 1 they draw at alpha + 1."""
        d = self.alpha + (self.alpha < 1) - 1 / 3
        return d, 1 / math.sqrt(9 * d)


@dataclass(frozen=True)
class Plan:
    """All that network k depends on, besides k. Build one with `Plan.of`."""

    space: Space
    tables: Tables
    method: str
    cycle: tuple[Move, ...]
    steps: int
    seed: int
    start: int = 0
    """Which of `gpubn.graphs.start.starts` a chain begins from; studies try the others."""
    stream: int = STREAM
    """An earlier one, if this describes a store that an earlier release drew."""

    @classmethod
    def of(
        cls,
        *,
        states: States = 2,
        alpha: Number = 1,
        min_probability: Number = 1 / GRID,
        cpts: bool = True,
        method: str = "auto",
        steps: Number | None = None,
        seed: Number | None = None,
        chains_wanted: bool = False,
        **space_options: Unpack[SpaceOptions],
    ) -> "Plan":
        space = Space.of(**space_options)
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
        return cls(
            space,
            Tables.of(states, alpha, min_probability, cpts),
            method,
            schedule.cycle,
            schedule.steps if steps is None else whole_number("steps", steps, 0, MAX_STEPS),
            seed_or_fresh(seed),
        )

    @property
    def relabels(self) -> bool:
        return self.method == "chain"

    @property
    def caveat(self) -> str | None:
        """Why the graphs may not be uniform, if there is a reason."""
        if self.method == "paper":
            return "for study: the paper's algorithm to the letter, which is biased"
        if self.stream != STREAM:  # its steps were of another kind, with another default
            return None
        default = default_steps(self.space, self.method)
        return f"may be biased: the default is {default} steps" if self.steps < default else None

    def settings(self) -> dict[str, Any]:
        """The keywords that rebuild this plan."""
        return {
            **asdict(self.space),
            **self.tables.settings(),
            "method": self.method,
            "steps": None if self.method == "exact" else self.steps,
            "seed": self.seed,
        }


def network_range(first: Number, count: Number) -> range:
    begin = whole_number("first", first, 0, MAX_NETWORKS - 1)
    return range(begin, begin + whole_number("count", count, 1, MAX_NETWORKS - begin))


@lru_cache(maxsize=4)
def start_planes(space: Space, method: str, start: int) -> NDArray[np.uint32]:
    """The chains' first graph: its rows of parents, then its rows of children."""
    graph = path(space.nodes) if method == "paper" else next(islice(starts(space), start, None))
    return bits.pack(np.stack([graph, graph.T]))


def _state_range(states: States) -> tuple[int, int]:
    ends: Sequence[Number]
    if isinstance(states, str):
        ends = re.split(r"(?<=\d)\s*(?:-|\N{EN DASH}|\.\.)", states)
    elif isinstance(states, range):
        raise ValueError("`states` takes both ends of a range as a pair, such as (2, 5)")
    else:
        ends = states if isinstance(states, Sequence) else np.ravel(np.asarray(states)).tolist()
    if len(ends) not in (1, 2):
        raise ValueError(f"`states` must be one number or a range such as 2-5, not {states}")
    fewest, most = (whole_number("states", end, 2, 255) for end in (ends[0], ends[-1]))
    if fewest > most:
        raise ValueError(f"`states` must give the smaller number first, not {states}")
    return fewest, most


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
