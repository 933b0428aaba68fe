"""The law that state counts and tables are drawn from.

Each row of a table is drawn from a symmetric Dirichlet law, as Ide and Cozman (2002) propose.
At alpha 1 that is uniform over all distributions, which normalising uniform numbers is not.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from gpubn.support.values import Number, flag, real_number, whole_number

MAX_STATES = 255

GRID = 2**24
"""Every drawn probability is a multiple of 1 / GRID."""


States: TypeAlias = Number | Sequence[Number]


LAW_OPTIONS = ("alpha", "min_probability", "min_strength", "zeros")
"""The keywords that shape table rows."""


def table_law(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the keywords that shape table rows, and are given."""
    return {name: keywords[name] for name in LAW_OPTIONS if keywords.get(name) is not None}


@dataclass(frozen=True)
class TablePrior:
    """The law of the state counts, and of the rows if `cpts`."""

    fewest_states: int
    most_states: int
    alpha: float
    min_probability: float
    cpts: bool

    @classmethod
    def of(
        cls,
        states: States = 2,
        alpha: Number = 1,
        min_probability: Number = 1 / GRID,
        cpts: bool = True,
    ) -> "TablePrior":
        return cls.for_states(*_state_range(states), alpha, min_probability, cpts)

    @classmethod
    def for_states(
        cls,
        fewest: int,
        most: int,
        alpha: Number = 1,
        min_probability: Number = 1 / GRID,
        cpts: bool = True,
    ) -> "TablePrior":
        """For nodes that have their state counts already, which may be as low as 1."""
        prior = cls(
            fewest,
            most,
            real_number("alpha", alpha, 1e-6, 1e6),
            max(real_number("min_probability", min_probability, 0, 0.5), 1 / GRID),
            flag("cpts", cpts),
        )
        if prior.floor * most > GRID:
            raise ValueError(
                f"`min_probability` {min_probability} is too large for a row of {most} states: "
                f"it can be at most {math.floor(GRID // most / GRID * 1e7) / 1e7}"
            )
        return prior

    def settings(self) -> dict[str, Any]:
        return {
            "states": [self.fewest_states, self.most_states],
            "alpha": self.alpha,
            "min_probability": self.min_probability,
            "cpts": self.cpts,
        }

    def __str__(self) -> str:
        if not self.cpts:
            return "none"
        floor = f", min probability {self.min_probability:g}" * (self.floor > 1)
        return f"{self.state_counts}, alpha {self.alpha:g}{floor}"

    @property
    def state_counts(self) -> str:
        return "-".join(map(str, sorted({self.fewest_states, self.most_states}))) + " states"

    @property
    def floor(self) -> int:
        """`min_probability`, rounded up to the grid, in its units."""
        return math.ceil(self.min_probability * GRID)

    @property
    def by_cuts(self) -> bool:
        """Whether rows are the gaps between sorted uniform cuts, which suits short, flat ones."""
        return self.alpha == 1 and 2 <= self.most_states <= 9

    @property
    def rows_per_draw(self) -> int:
        """How many rows of a table take their cuts from one block of four random words."""
        return max(1, 4 // (self.most_states - 1)) if self.by_cuts else 1

    @property
    def gamma_constants(self) -> tuple[float, float]:
        """Marsaglia and Tsang's d and c. Below alpha 1 they draw at alpha + 1."""
        d = self.alpha + (self.alpha < 1) - 1 / 3
        return d, 1 / math.sqrt(9 * d)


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
    fewest, most = (whole_number("states", end, 2, MAX_STATES) for end in (ends[0], ends[-1]))
    if fewest > most:
        raise ValueError(f"`states` must give the smaller number first, not {states}")
    return fewest, most
