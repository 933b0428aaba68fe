"""The law that state counts and tables are drawn from.

Each row of a table is drawn from a symmetric Dirichlet law, as Ide and Cozman (2002) propose.
At alpha 1 that is uniform over all distributions, which normalising uniform numbers is not.

`zeros` Z makes some entries exactly 0. Each entry of a table row is struck out with chance Z,
independently; if that leaves none, one is put back, chosen uniformly. The entries that are left are
positive, and Dirichlet among themselves. So with k states an entry is 0 with chance Z - Z^k / k,
and Z = 1 makes each node a uniformly random function of its parents.

`min_strength` conditions each table, zeros and all, on its arcs being at least that strong.
`gpubn.analysis.strengths` defines strength, and `gpubn.model.strong_tables` does the conditioning.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from gpubn.random.constants import MOST_STATES_BY_CUTS
from gpubn.support.values import Number, flag, real_number, whole_number

MAX_STATES = 255

GRID = 2**24
"""Every drawn probability is a multiple of 1 / GRID."""


States: TypeAlias = Number | Sequence[Number]


@dataclass(frozen=True)
class TablePrior:
    """A prior is the law of the state counts, and also of the table rows if `cpts` is true."""

    fewest_states: int
    most_states: int
    alpha: float
    min_probability: float
    cpts: bool
    min_strength: float | None = None
    zeros: float | None = None
    """With zeros, `min_probability` is 1 / GRID, and holds for the entries that are not 0."""

    @classmethod
    def of(cls, states: States = 2, **others: Any) -> "TablePrior":
        """Check a user's keywords. The others are those of `for_states`."""
        return cls.for_states(*_state_range(states), **others)

    @classmethod
    def for_states(
        cls,
        fewest: int,
        most: int,
        alpha: Number = 1,
        min_probability: Number | None = None,
        cpts: bool = True,
        min_strength: Number = 0,
        zeros: Number = 0,
    ) -> "TablePrior":
        """Build a prior for nodes that have their state counts already, which may even be 1."""
        least = 0 if min_probability is None else min_probability
        prior = cls(
            fewest,
            most,
            real_number("alpha", alpha, 1e-6, 1e6),
            max(real_number("min_probability", least, 0, 0.5), 1 / GRID),
            flag("cpts", cpts),
            real_number("min_strength", min_strength, 0, 1) or None,
            real_number("zeros", zeros, 0, 1) or None,
        )
        if prior.zeros and min_probability is not None:
            raise ValueError(
                "`zeros` makes some probabilities 0, so it cannot go with `min_probability`"
            )
        if prior.floor * most > GRID:
            raise ValueError(
                f"`min_probability` {min_probability} is too large for a row of {most} states: "
                f"it can be at most {math.floor(GRID // most / GRID * 1e7) / 1e7}"
            )
        strongest = 1 if prior.zeros else 1 - max(2, fewest) * prior.floor / GRID
        if prior.min_strength and prior.min_strength > strongest:
            cause = f"with `min_probability` {least}" if prior.floor > 1 else "without `zeros`"
            raise ValueError(
                f"`min_strength` {min_strength} can never be met: {cause}, no arc is stronger "
                f"than {strongest:.7g}"
            )
        return prior

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "TablePrior":
        """Rebuild a prior from its `settings`, unchecked. Older stores lack strength and zeros."""
        fewest, most = settings["states"]
        return cls(
            fewest,
            most,
            settings["alpha"],
            settings["min_probability"] or 1 / GRID,
            settings["cpts"],
            settings.get("min_strength"),
            settings.get("zeros"),
        )

    def settings(self) -> dict[str, Any]:
        """Return keywords that give this prior again. Those not in use are None."""
        return {
            "states": [self.fewest_states, self.most_states],
            "alpha": self.alpha,
            "min_probability": None if self.zeros else self.min_probability,
            "min_strength": self.min_strength,
            "zeros": self.zeros,
            "cpts": self.cpts,
        }

    def __str__(self) -> str:
        if not self.cpts:
            return "none"
        law = {
            "alpha": self.alpha,
            "min probability": self.min_probability * (self.floor > 1),
            "min strength": self.min_strength,
            "zeros": self.zeros,
        }
        shown = (f"{name} {value:g}" for name, value in law.items() if value)
        return ", ".join([self.state_counts, *shown])

    @property
    def state_counts(self) -> str:
        return "-".join(map(str, sorted({self.fewest_states, self.most_states}))) + " states"

    @property
    def floor(self) -> int:
        """Return `min_probability` in steps of the grid, rounded up."""
        return math.ceil(self.min_probability * GRID)

    @property
    def zeros_below(self) -> int:
        """Return the random word below which an entry is struck out."""
        return round((self.zeros or 0) * 2**32)

    @property
    def by_cuts(self) -> bool:
        """Say whether rows are the gaps between sorted uniform cuts, as suits short, flat ones."""
        return self.alpha == 1 and 2 <= self.most_states <= MOST_STATES_BY_CUTS

    @property
    def rows_per_draw(self) -> int:
        """Return how many rows of a table take their cuts from one block of four random words."""
        return max(1, 4 // (self.most_states - 1)) if self.by_cuts and not self.zeros else 1

    @property
    def gamma_constants(self) -> tuple[float, float]:
        """Return Marsaglia and Tsang's d and c. Below alpha 1 they draw at alpha + 1."""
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
