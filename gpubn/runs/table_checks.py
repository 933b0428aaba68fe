"""Finding out, before a run starts, whether the tables of all its networks can be drawn.

They may be too large, or too seldom reach `min_strength`. The forecasts (`gpubn.tables.sizes` and
`gpubn.model.floor_risk`) clear most runs at once. Where they raise a doubt, the run's own graphs
are drawn and looked at, which costs little beside such tables.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from gpubn.model.batch import Batch
from gpubn.model.drawn_tables import checked_table_ends
from gpubn.model.floor_risk import extreme_shapes, failure_chance
from gpubn.runs import costs
from gpubn.runs.plans import Plan, RedrawPlan, SamplePlan
from gpubn.runs.run import Run
from gpubn.runs.workers import Workers, on_a_worker
from gpubn.support.arrays import Ints, to_host
from gpubn.support.progress import no_progress
from gpubn.tables import sizes, tries
from gpubn.tables.sizes import ADVICE, MAX_ENTRIES, TablesTooLargeError, risk_from_sample
from gpubn.tables.tries import Shape

_ACCEPTED_RISK = 0.01
_RISK_WORTH_A_LOOK = 1e-4
"""This is far below the accepted risk, since the forecast can be thirty times too low."""

_SECONDS_TO_LOOK = 30
_NODES_TO_JUDGE_BY = 2**19

_SECONDS_FOR_A_FLOOR = 2
_NODES_TO_REHEARSE = 2**10


def is_in_doubt(run: Run[Plan]) -> bool:
    return _size_is_in_doubt(run) or _floor_is_in_doubt(run)


def sized(run: Run[Plan], workers: Workers) -> Run[Plan]:
    """Check a run's tables on a worker, if they are in doubt."""
    return on_a_worker(workers, with_real_sizes, run) if is_in_doubt(run) else run


def with_real_sizes(run: Run[Plan]) -> Run[Plan]:
    """Look at a run's graphs, and raise ValueError if some table is likely to fail."""
    floor_is_in_doubt = _floor_is_in_doubt(run)
    if _size_is_in_doubt(run) or not floor_is_in_doubt:
        run = _with_checked_sizes(run)
    if floor_is_in_doubt:
        _check_floor(run)
    return run


def _size_is_in_doubt(run: Run[Plan]) -> bool:
    forecast = run.plan.forecast
    return forecast.hopeless or forecast.risk * len(run.networks) > _RISK_WORTH_A_LOOK


def _with_checked_sizes(run: Run[Plan]) -> Run[Plan]:
    plan, count = run.plan, len(run.networks)
    if not isinstance(plan, SamplePlan):  # the size of one structure's tables is known
        return run
    if plan.forecast.hopeless:
        raise _refusal(count)
    affordable = _graphs_within(run, _SECONDS_TO_LOOK)
    if count <= affordable:
        return replace(run, seen_entries=sum(entries for _, entries in _measured(run)) / count)

    space = plan.graphs.space
    graphs = min(affordable // 2 + 1, _NODES_TO_JUDGE_BY // space.nodes)
    seen, total = np.zeros(space.nodes, np.int64), 0
    try:
        for batch, entries in _measured(_sample(run, plan, graphs)):
            seen += _nodes_by_parent_count(batch)
            total += entries
    except TablesTooLargeError:
        raise _refusal(count) from None
    if count * risk_from_sample(space, plan.prior, seen, graphs) > _ACCEPTED_RISK:
        raise _refusal(count)
    return replace(run, seen_entries=total / graphs)


def _refusal(count: int) -> TablesTooLargeError:
    return TablesTooLargeError(
        f"the tables would not fit: a run of {count:,} is likely to meet a network "
        f"with more than {MAX_ENTRIES:,} probabilities; {ADVICE}"
    )


def _floor_is_in_doubt(run: Run[Plan]) -> bool:
    """Say whether there would be a risk if every node had the hardest table possible."""
    plan, prior = run.plan, run.plan.origin.prior
    if not (prior.cpts and prior.min_strength):
        return False
    shapes: Iterable[Shape]
    if isinstance(plan, SamplePlan):
        counts = range(sizes.most_parents(plan.graphs.space) + 1)
        shapes = (shape for parents in counts for shape in extreme_shapes(prior, parents))
    else:
        shapes = _table_shapes(plan)
    tables = len(run.networks) * plan.origin.nodes
    return any(tables * failure_chance(prior, shape) > _RISK_WORTH_A_LOOK for shape in shapes)


def _check_floor(run: Run[Plan]) -> None:
    """Draw the first few networks in full, which settles a short run and most bad floors."""
    origin, count = run.plan.origin, len(run.networks)
    few = min(
        max(1, _NODES_TO_REHEARSE // origin.nodes),
        run.networks_within(_SECONDS_FOR_A_FLOOR, run.backend.name),
    )
    for _ in run.part(run.networks[:few]).batches():
        pass
    if count <= few:
        return
    risk = 0.0
    for shape, tables in _tables_to_draw(run):
        risk += tables and tables * failure_chance(origin.prior, shape)
        if risk > _ACCEPTED_RISK:
            node = f"a run of {count:,} is likely to meet a node that"
            raise tries.refusal(origin.prior, node, shape)


def _tables_to_draw(run: Run[Plan]) -> Iterable[tuple[Shape, float]]:
    """Estimate how many tables have each shape, listing only shapes that may be hard."""
    plan, count = run.plan, len(run.networks)
    if not isinstance(plan, SamplePlan):
        return [(shape, count * nodes) for shape, nodes in Counter(_table_shapes(plan)).items()]
    space, prior = plan.graphs.space, plan.prior
    graphs = min(_graphs_within(run, _SECONDS_FOR_A_FLOOR), _NODES_TO_JUDGE_BY // space.nodes)
    looked_at = run if count <= graphs else _sample(run, plan, graphs)
    nodes = np.sum([_nodes_by_parent_count(batch) for batch in _graphs(looked_at)], axis=0)
    if count > graphs:
        nodes = count * sizes.parent_counts_from_sample(space, nodes, graphs)
    chance_of_states = 1 / (prior.most_states - prior.fewest_states + 1)
    return (
        (shape, nodes[parents] * chance_of_states ** len(shape))
        for parents in range(sizes.most_parents(space) + 1)
        for shape in sorted(extreme_shapes(prior, parents))
    )


def _table_shapes(plan: Plan) -> list[Shape]:
    assert isinstance(plan, RedrawPlan)
    return plan.structure.table_shapes


def _graphs_within(run: Run[Plan], seconds: float) -> int:
    each = run.plan.graph_seconds(1024) / 1024 / costs.speedup(run.backend.name)
    return max(1, int(seconds / each))


def _sample(run: Run[Plan], plan: SamplePlan, graphs: int) -> Run[Plan]:
    """Give a sample its own seed, so that a job is not refused one day and run the next."""
    return replace(run, plan=replace(plan, graphs=replace(plan.graphs, seed=0))).part(range(graphs))


def _graphs(run: Run[Plan]) -> Iterator[Batch]:
    backend, wanted = run.backend, run.networks
    most = max(1, min(run.networks_at_once(), backend.batch_bytes // run.plan.working_bytes))
    at_once = 1  # a run that is plainly too large is found out by its first graph
    while wanted:
        with backend.selected():
            graphs = run.plan.draw_graphs(backend, wanted[:at_once], no_progress)
        yield graphs
        wanted, at_once = wanted[at_once:], most


def _measured(run: Run[Plan]) -> Iterator[tuple[Batch, int]]:
    """Yield each batch of graphs with its number of probabilities, unless one has too many."""
    for graphs in _graphs(run):
        with run.backend.selected():
            _, _, entries = checked_table_ends(run.backend, graphs)
        yield graphs, entries


def _nodes_by_parent_count(graphs: Batch) -> Ints:
    parents = np.bitwise_count(to_host(graphs.parent_sets)).sum(axis=2, dtype=np.int64)
    return np.bincount(parents.ravel(), minlength=graphs.nodes)
