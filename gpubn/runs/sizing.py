"""Finding out, before a run starts, whether any of its networks will be too large.

The forecast (`gpubn.tables.sizes`) clears most runs at once. Where it raises a doubt, the run's own
graphs are drawn and measured, which costs little beside tables of that size.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gpubn.model.batch import Batch
from gpubn.model.table_drawing import checked_table_ends
from gpubn.runs import costs
from gpubn.runs.plans import Plan, SamplePlan
from gpubn.runs.run import Run
from gpubn.runs.workers import Workers, on_a_worker
from gpubn.support.arrays import to_host
from gpubn.support.progress import no_progress
from gpubn.tables.sizes import ADVICE, MAX_ENTRIES, TablesTooLargeError, risk_from_sample

_ACCEPTED_RISK = 0.01
_RISK_WORTH_A_LOOK = 1e-4
"""Far lower, since the forecast can be thirty times too low."""

_SECONDS_TO_LOOK = 30
_NODES_TO_JUDGE_BY = 2**19


def is_in_doubt(run: Run[Plan]) -> bool:
    forecast = run.plan.forecast
    return forecast.hopeless or forecast.risk * len(run.networks) > _RISK_WORTH_A_LOOK


def sized(run: Run[Plan], workers: Workers) -> Run[Plan]:
    """Any looking is done on a worker."""
    return on_a_worker(workers, with_real_sizes, run) if is_in_doubt(run) else run


def with_real_sizes(run: Run[Plan]) -> Run[Plan]:
    """Raises TablesTooLargeError if a network is too large, or is likely to be."""
    plan, count = run.plan, len(run.networks)
    if not isinstance(plan, SamplePlan):  # the size of one structure's tables is known
        return run
    if plan.forecast.hopeless:
        raise _refusal(count)
    each = plan.graph_seconds(1024) / 1024 / costs.speedup(run.backend.name)
    affordable = max(1, int(_SECONDS_TO_LOOK / each))
    if count <= affordable:
        return replace(run, seen_entries=sum(entries for _, entries in _measured(run)) / count)

    # The sample has a seed of its own, so that a job is not refused on one day and run on the next.
    space = plan.graphs.space
    graphs = min(affordable // 2 + 1, _NODES_TO_JUDGE_BY // space.nodes)
    sample = replace(run, plan=replace(plan, graphs=replace(plan.graphs, seed=0)))
    nodes_by_parent_count, total = np.zeros(space.nodes, np.int64), 0
    try:
        for batch, entries in _measured(sample.part(range(graphs))):
            parents = np.bitwise_count(to_host(batch.parent_sets)).sum(axis=2, dtype=np.int64)
            nodes_by_parent_count += np.bincount(parents.ravel(), minlength=space.nodes)
            total += entries
    except TablesTooLargeError:
        raise _refusal(count) from None
    if count * risk_from_sample(space, plan.prior, nodes_by_parent_count, graphs) > _ACCEPTED_RISK:
        raise _refusal(count)
    return replace(run, seen_entries=total / graphs)


def _measured(run: Run[Plan]) -> Iterator[tuple[Batch, int]]:
    """The run's graphs, each batch with its number of probabilities. Raises if any has too many."""
    backend, wanted = run.backend, run.networks
    most = max(1, min(run.networks_at_once(), backend.batch_bytes // run.plan.working_bytes))
    at_once = 1  # a run that is plainly too large is found out by its first graph
    while wanted:
        with backend.selected():
            graphs = run.plan.draw_graphs(backend, wanted[:at_once], no_progress)
            _, _, entries = checked_table_ends(backend, graphs)
        yield graphs, entries
        wanted, at_once = wanted[at_once:], most


def _refusal(count: int) -> TablesTooLargeError:
    return TablesTooLargeError(
        f"the tables would not fit: a run of {count:,} is likely to meet a network "
        f"with more than {MAX_ENTRIES:,} probabilities; {ADVICE}"
    )
