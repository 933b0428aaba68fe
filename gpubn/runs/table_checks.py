"""Finding out, before a run starts, whether the tables of all its networks can be drawn.

They may be too large, or too seldom reach `min_strength`. Both depend on how many parents the nodes
have. A model of that clears most runs at once. Where it leaves a doubt, a *pilot* draws real
graphs: all the run's own if that is quick, or else a sample, from which rarer nodes are foreseen.
A pilot alone would not do, as a run of a billion dies on a network that no sample would hold.
"""

from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gpubn.model.drawn_tables import checked_table_ends
from gpubn.model.floor_risk import failure_chance, hard_shapes
from gpubn.runs import costs
from gpubn.runs.plans import Plan, RedrawPlan, SamplePlan
from gpubn.runs.run import AnyPlan, Run
from gpubn.runs.workers import Workers, on_a_worker
from gpubn.support.arrays import Ints, cut, to_host
from gpubn.support.progress import no_progress
from gpubn.tables import sizes, tries
from gpubn.tables.sizes import TablesTooLargeError, too_large
from gpubn.tables.tries import Shape

_ACCEPTED_RISK = 0.01
_RISK_WORTH_A_LOOK = 1e-4
"""This is far below the accepted risk, since the model can be thirty times too low."""

_SECONDS_FOR_SIZES = 30
_SECONDS_FOR_A_FLOOR = 2
_NODES_IN_A_SAMPLE = 2**19
_NODES_TO_REHEARSE = 2**10


def checked(run: Run[AnyPlan], workers: Workers) -> Run[AnyPlan]:
    """Raise ValueError if a table is likely to fail. Any pilot is run by one of the workers."""
    in_doubt = _size_is_in_doubt(run) or _floor_is_in_doubt(run)
    return on_a_worker(workers, after_pilot, run) if in_doubt else run


def after_pilot(run: Run[AnyPlan]) -> Run[AnyPlan]:
    """Return the run with the real size of its tables, unless one is likely to fail."""
    count, floor_is_in_doubt, parent_counts = len(run.networks), _floor_is_in_doubt(run), None
    if isinstance(run.plan, SamplePlan):  # a structure's tables have known shapes
        for_sizes = _size_is_in_doubt(run) or not floor_is_in_doubt
        entries, parent_counts = _pilot(run, run.plan, for_sizes)
        run = replace(run, seen_entries=entries) if for_sizes else run
    if not floor_is_in_doubt:
        return run

    # The first few networks are drawn in full, which settles a short run and most bad floors.
    few = min(
        _NODES_TO_REHEARSE // run.plan.origin.nodes,
        run.networks_within(_SECONDS_FOR_A_FLOOR, run.backend.name),
    )
    rehearsal = run.part(run.networks[: max(1, few)])
    for _ in rehearsal.batches():
        pass
    if count > len(rehearsal.networks) and (
        shape := _shape_at_risk(run, parent_counts, _ACCEPTED_RISK)
    ):
        node = f"a run of {count:,} is likely to meet a node that"
        raise tries.refusal(run.plan.origin.prior, node, shape)
    return run


def _size_is_in_doubt(run: Run[Plan]) -> bool:
    return run.plan.forecast.risk * len(run.networks) > _RISK_WORTH_A_LOOK


def _floor_is_in_doubt(run: Run[Plan]) -> bool:
    prior = run.plan.origin.prior
    return bool(prior.cpts and prior.min_strength and _shape_at_risk(run, None, _RISK_WORTH_A_LOOK))


def _shape_at_risk(
    run: Run[Plan], parent_counts: NDArray[np.float64] | None, accepted: float
) -> Shape | None:
    """Find the shape of table with which the risk of missing the floor passes `accepted`.

    Without a pilot's `parent_counts`, every node is taken to have each shape that it could.
    """
    plan, prior, risk = run.plan, run.plan.origin.prior, 0.0
    if isinstance(plan, RedrawPlan):
        shapes: dict[Shape, float] = dict(Counter(plan.structure.table_shapes))
    elif parent_counts is None:
        assert isinstance(plan, SamplePlan)
        possible = hard_shapes(prior, np.ones(sizes.most_parents(plan.graphs.space) + 1))
        shapes = dict.fromkeys(possible, plan.origin.nodes)
    else:
        shapes = hard_shapes(prior, parent_counts)
    for shape, tables in shapes.items():
        risk += tables and len(run.networks) * tables * failure_chance(prior, shape)
        if risk > accepted:
            return shape
    return None


def _pilot(run: Run[Plan], plan: SamplePlan, for_sizes: bool) -> tuple[float, NDArray[np.float64]]:
    """Return a network's mean number of probabilities, and of nodes with 0, 1, ... parents."""
    space, count = plan.graphs.space, len(run.networks)
    refusal = too_large(f"a run of {count:,} is likely to meet a network with")
    if sizes.is_hopeless(space, plan.prior):
        raise refusal
    seconds = _SECONDS_FOR_SIZES if for_sizes else _SECONDS_FOR_A_FLOOR
    each = plan.graph_seconds(1024) / 1024 / costs.speedup(run.backend.name)
    affordable = max(1, int(seconds / each))
    if count <= affordable:
        entries, seen = _tally(run)
        return entries / count, seen[: sizes.most_parents(space) + 1] / count

    # A sample has a seed of its own, so that a job is not refused one day and run the next.
    graphs = min(
        affordable // 2 + 1 if for_sizes else affordable, _NODES_IN_A_SAMPLE // space.nodes
    )
    sample = replace(run, plan=replace(plan, graphs=replace(plan.graphs, seed=0)))
    try:
        entries, seen = _tally(sample.part(range(graphs)))
    except TablesTooLargeError:
        raise refusal from None
    parent_counts = sizes.parent_counts_from_sample(space, seen, graphs)
    risk = count * sizes.forecast_from(space, plan.prior, parent_counts).risk
    if for_sizes and risk > _ACCEPTED_RISK:
        raise refusal
    return entries / graphs, parent_counts


def _tally(run: Run[Plan]) -> tuple[int, Ints]:
    """Count a run's probabilities, and its nodes by their parents. No table is drawn."""
    backend, nodes = run.backend, run.plan.origin.nodes
    entries, seen = 0, np.zeros(nodes, np.int64)
    at_once = max(1, min(run.networks_at_once(), backend.batch_bytes // run.plan.working_bytes))
    # The first graph goes alone, and finds out a run that is plainly too large.
    for ids in [run.networks[:1], *cut(run.networks[1:], at_once)]:
        with backend.selected():
            graphs = run.plan.draw_graphs(backend, ids, no_progress)
            entries += checked_table_ends(backend, graphs)[2]
        parents = np.bitwise_count(to_host(graphs.parent_sets)).sum(axis=2, dtype=np.int64)
        seen += np.bincount(parents.ravel(), minlength=nodes)
    return entries, seen
