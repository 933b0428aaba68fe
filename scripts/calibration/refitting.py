"""Fitting one constant of `gpubn.graphs.regimes.REGIMES` to measured relaxations."""

from dataclasses import replace
from typing import Any

from scipy import optimize

from gpubn.graphs.regimes import REGIMES, Regime, mixing_of
from gpubn.graphs.space import Space

BY_NAME = {type(regime).__name__: regime for regime in REGIMES}


def table_with(name: str, **constants: Any) -> tuple[Regime, ...]:
    """The table, with some constants of one regime changed."""
    changed = replace(BY_NAME[name], **constants)
    return tuple(changed if regime is BY_NAME[name] else regime for regime in REGIMES)


def least_rounds(name: str, space: Space, measured: float) -> float:
    """The least value of a regime's `rounds` at which the table allows for that relaxation.

    It is 0 if the other regimes already do, or if this one adds nothing in that space.
    """

    def margin(rounds: float) -> float:
        return mixing_of(space, table_with(name, rounds=rounds)).relaxation - measured

    ample = 1000 * BY_NAME[name].rounds
    return float(optimize.brentq(margin, 0, ample)) if margin(0) < 0 < margin(ample) else 0.0
