"""Finding out, before a run starts, whether any of its networks will be too large.

The forecast (`gpubn.tables.sizes`) clears most runs at once. Where it raises a doubt, the run's own
graphs are drawn and measured, which costs little beside tables of that size.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gpubn.model.table_drawing import checked_table_ends
from gpubn.runs import costs
from gpubn.runs.run import AnyPlan, Run
from gpubn.runs.workers import Workers, on_a_worker
from gpubn.support.arrays import to_host
from gpubn.tables.sizes import ADVICE, MAX_ENTRIES, TablesTooLargeError

_ACCEPTED_RISK = 0.01
_FORECAST_ERROR = 100
"""How many times too low the forecast's risk is allowed to be."""

_SECONDS_TO_LOOK = 30
_GRAPHS_TO_JUDGE_BY = 2**14
_TAIL = 32
"""How many of the largest networks seen show how fast sizes thin out."""


def is_in_doubt(run: Run[AnyPlan]) -> bool:
    forecast = run.plan.forecast
    return forecast.hopeless or forecast.risk * _FORECAST_ERROR * len(run.networks) > _ACCEPTED_RISK


def with_real_sizes(run: Run[AnyPlan]) -> Run[AnyPlan]:
    """Raises TablesTooLargeError if a network is too large, or a later one is likely to be."""
    count = len(run.networks)
    if run.plan.forecast.hopeless:
        raise _refusal(run)
    each = run.plan.graph_seconds(1024) / 1024 / costs.speedup(run.backend.name)
    affordable = max(1, int(_SECONDS_TO_LOOK / max(each, 1e-12)))
    looked_at = count if count <= affordable else min(affordable // 2 + 1, _GRAPHS_TO_JUDGE_BY)
    largest, total = _look(run.part(run.networks[:looked_at]))

    # Each of the two estimates errs high, so the lower will do.
    risk = min(run.plan.forecast.risk * _FORECAST_ERROR, _risk_from_tail(largest, looked_at))
    if risk * (count - looked_at) > _ACCEPTED_RISK:
        raise _refusal(run)
    return replace(run, seen_entries=total / looked_at)


def _look(run: Run[AnyPlan]) -> tuple[NDArray[np.uint32], int]:
    """The sizes of the largest networks, ascending, and the entries of all of them."""
    backend, wanted = run.backend, run.networks
    largest, total = np.zeros(0, np.uint32), 0
    most = max(1, min(run.networks_at_once(), backend.batch_bytes // run.plan.working_bytes))
    at_once = 1  # a run that is plainly too large is found out by its first graph
    with backend.selected():
        while wanted:
            graphs = run.plan.draw_graphs(backend, wanted[:at_once], lambda _: None)
            ends, _, entries = checked_table_ends(backend, graphs)
            largest = np.sort(np.append(largest, to_host(ends[:, -1].copy())))[-_TAIL:]
            wanted, at_once, total = wanted[at_once:], most, total + entries
    return largest, total


def _risk_from_tail(largest: NDArray[np.uint32], looked_at: int) -> float:
    """The chance that one more network is too large, by Hill's estimate of a power-law tail.

    Real tails fall faster than any power, so it errs high.
    """
    tail = np.log(largest[-max(2, looked_at // 2) :], dtype=float)
    if len(tail) < 2:
        return float(largest[-1]) / MAX_ENTRIES
    spread = max(float((tail[1:] - tail[0]).mean()), 1e-9)
    return len(tail) / looked_at * math.exp((tail[0] - math.log(MAX_ENTRIES)) / spread)


def _refusal(run: Run[AnyPlan]) -> TablesTooLargeError:
    return TablesTooLargeError(
        f"the tables would not fit: a run of {len(run.networks):,} is likely to meet a network "
        f"with more than {MAX_ENTRIES:,} probabilities; {ADVICE}"
    )


def sized(run: Run[AnyPlan], workers: Workers) -> Run[AnyPlan]:
    """Any looking is done on a worker."""
    return on_a_worker(workers, with_real_sizes, run) if is_in_doubt(run) else run
