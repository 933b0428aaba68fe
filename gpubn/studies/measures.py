"""Which statistics a study is to take: gpubn's, by name, and the user's own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.analysis import queries
from gpubn.graphs.statistics import reported
from gpubn.model.batch import Batch, NoTablesError
from gpubn.model.networks import Networks
from gpubn.support.arrays import to_host
from gpubn.support.values import name_list, one_of

Extra: TypeAlias = Mapping[str, Callable[[Networks], Any]]
"""A user's statistics are named functions that give a number for each network of a batch."""

_LARGEST = 1e300
"""Beyond it, the gap between two values could be too large for a double."""


@dataclass(frozen=True)
class Measures:
    """These are the statistics that a study takes. Build them with `Measures.of`."""

    counted: tuple[str, ...]
    """These come from the backends' whole numbers, and are counted on the device."""
    others: tuple[str, ...] = ()
    """These are gpubn's other statistics."""
    extra: Extra = field(default_factory=dict)
    order: tuple[str, ...] = ()

    @classmethod
    def of(cls, statistics: str | list[str] | None, extra: Extra | None) -> "Measures":
        usual, asked = list(reported(1)), name_list(statistics)
        names = (
            usual
            if asked is None
            else [one_of("statistics", name, queries.STATISTIC_NAMES) for name in asked]
        )
        extra = {} if extra is None else extra
        if not isinstance(extra, Mapping) or not all(
            isinstance(name, str) and callable(function) for name, function in extra.items()
        ):
            raise ValueError("`extra` must be a dict of names and functions, which take a batch")
        for name in extra.keys() & set(names):
            raise ValueError(f"`extra` has a statistic named {name!r}, and so has gpubn")
        if not (order := tuple(dict.fromkeys([*names, *extra]))):
            raise ValueError("`statistics` names none")
        counted = tuple(name for name in names if name in usual)
        return cls(counted, tuple(name for name in names if name not in usual), dict(extra), order)

    def real_values(self, batch: Batch) -> dict[str, NDArray[np.float64]]:
        """Take all the statistics but the counted ones, and bring them to the host."""
        found = queries.statistics(batch.parent_sets, list(self.others)) if self.others else {}
        for name, function in self.extra.items():
            try:
                found[name] = function(Networks(batch))
            except NoTablesError as error:
                raise ValueError(
                    f"the statistic {name!r} needs tables, and these graphs have none: "
                    "a run draws large ones only with cpts=True"
                ) from error
        return {name: _checked(name, values, batch) for name, values in found.items()}


def _checked(name: str, answer: Any, batch: Batch) -> NDArray[np.float64]:
    values = to_host(answer)
    if values.shape != (len(batch),) or values.dtype.kind not in "biuf":
        raise ValueError(
            f"the statistic {name!r} must give a number for each network: it gave "
            f"{values.dtype} of shape {values.shape} for {len(batch):,} networks"
        )
    for place in np.flatnonzero(~(abs(values) <= np.float64(_LARGEST)))[:1]:
        raise ValueError(
            f"the statistic {name!r} is {values[place]} for {batch.shown(place)}, and must be a "
            f"number within ±{_LARGEST:.0e}"
        )
    return values.astype(np.float64)
