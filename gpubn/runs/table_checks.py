"""Finding out, before a run starts, whether the tables of all its networks can be drawn.

They may be too large, or too seldom reach `min_strength`. Both depend on how many parents the nodes
have. A model of that clears most runs at once. Where it leaves a doubt, a *pilot* draws real
graphs: all the run's own if that is quick, or else a sample, from which rarer nodes are foreseen.
A pilot alone would not do, as a run of a billion dies on a network that no sample would hold.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

import numpy as np

from gpubn.model.batch import Batch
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
    """Settle whatever is in doubt, or else just measure the tables. The run keeps their size."""
    floor_is_in_doubt = _floor_is_in_doubt(run)
    # A structure's tables have a known size.
    if isinstance(run.plan, SamplePlan) and (_size_is_in_doubt(run) or not floor_is_in_doubt):
        run = replace(run, seen_entries=_checked_entries(run, run.plan))
    if floor_is_in_doubt:
        _check_floor(run)
    return run


def _size_is_in_doubt(run: Run[Plan]) -> bool:
    return run.plan.forecast.risk * len(run.networks) > _RISK_WORTH_A_LOOK


def _checked_entries(run: Run[Plan], plan: SamplePlan) -> float:
    """Return a network's mean number of probabilities, unless one is likely to have too many."""
    space, count = plan.graphs.space, len(run.networks)
    refusal = too_large(f"a run of {count:,} is likely to meet a network with")
    if sizes.is_hopeless(space, plan.prior):
        raise refusal
    affordable = _graphs_within(run, _SECONDS_FOR_SIZES)
    if count <= affordable:
        return sum(_entries(run, graphs) for graphs in _graphs(run)) / count

    sampled = min(affordable // 2 + 1, _NODES_IN_A_SAMPLE // space.nodes)
    entries, seen = 0, np.zeros(space.nodes, np.int64)
    try:
        for graphs in _graphs(_sample(run, plan, sampled)):
            entries += _entries(run, graphs)
            seen += _nodes_by_parent_count(graphs)
    except TablesTooLargeError:
        raise refusal from None
    parent_counts = sizes.parent_counts_from_sample(space, seen, sampled)
    if count * sizes.forecast_from(space, plan.prior, parent_counts).risk > _ACCEPTED_RISK:
        raise refusal
    return entries / sampled


def _floor_is_in_doubt(run: Run[Plan]) -> bool:
    """Say whether there would be a risk, if every node had each shape of table that it could."""
    plan, prior = run.plan, run.plan.origin.prior
    if not (prior.cpts and prior.min_strength):
        return False
    if isinstance(plan, SamplePlan):
        shapes = hard_shapes(prior, np.ones(sizes.most_parents(plan.graphs.space) + 1))
        worst: Mapping[Shape, float] = dict.fromkeys(shapes, plan.origin.nodes)
    else:
        worst = _tables_by_shape(run)
    return _shape_at_risk(run, worst, _RISK_WORTH_A_LOOK) is not None


def _check_floor(run: Run[Plan]) -> None:
    """Draw the first few networks in full, which settles a short run and most bad floors."""
    origin, count = run.plan.origin, len(run.networks)
    few = min(
        max(1, _NODES_TO_REHEARSE // origin.nodes),
        run.networks_within(_SECONDS_FOR_A_FLOOR, run.backend.name),
    )
    for _ in run.part(run.networks[:few]).batches():
        pass
    if count > few and (shape := _shape_at_risk(run, _tables_by_shape(run), _ACCEPTED_RISK)):
        node = f"a run of {count:,} is likely to meet a node that"
        raise tries.refusal(origin.prior, node, shape)


def _shape_at_risk(run: Run[Plan], tables: Mapping[Shape, float], accepted: float) -> Shape | None:
    """Find the shape with which the risk of missing the floor passes `accepted`.

    `tables` says how many of each shape a network has.
    """
    prior, risk = run.plan.origin.prior, 0.0
    for shape, each in tables.items():
        risk += each and len(run.networks) * each * failure_chance(prior, shape)
        if risk > accepted:
            return shape
    return None


def _tables_by_shape(run: Run[Plan]) -> Mapping[Shape, float]:
    """Count a network's tables of each shape that may be hard: its structure's, or a pilot's."""
    plan, count = run.plan, len(run.networks)
    if isinstance(plan, RedrawPlan):
        return Counter(plan.structure.table_shapes)
    assert isinstance(plan, SamplePlan)
    space = plan.graphs.space
    most = min(_graphs_within(run, _SECONDS_FOR_A_FLOOR), _NODES_IN_A_SAMPLE // space.nodes)
    pilot = run if count <= most else _sample(run, plan, most)
    seen = np.sum([_nodes_by_parent_count(graphs) for graphs in _graphs(pilot)], axis=0)
    if count <= most:
        return hard_shapes(plan.prior, seen[: sizes.most_parents(space) + 1] / count)
    return hard_shapes(plan.prior, sizes.parent_counts_from_sample(space, seen, most))


def _graphs_within(run: Run[Plan], seconds: float) -> int:
    each = run.plan.graph_seconds(1024) / 1024 / costs.speedup(run.backend.name)
    return max(1, int(seconds / each))


def _sample(run: Run[Plan], plan: SamplePlan, graphs: int) -> Run[Plan]:
    """Give a sample its own seed, so that a job is not refused one day and run the next."""
    return replace(run, plan=replace(plan, graphs=replace(plan.graphs, seed=0))).part(range(graphs))


def _graphs(run: Run[Plan]) -> Iterator[Batch]:
    """Draw a run's graphs and states. The first goes alone, and finds out a plainly bad run."""
    backend = run.backend
    at_once = max(1, min(run.networks_at_once(), backend.batch_bytes // run.plan.working_bytes))
    for ids in chain([run.networks[:1]], cut(run.networks[1:], at_once)):
        with backend.selected():
            graphs = run.plan.draw_graphs(backend, ids, no_progress)
        yield graphs


def _entries(run: Run[Plan], graphs: Batch) -> int:
    """Count the graphs' probabilities, on their device. Raise if one network has too many."""
    with run.backend.selected():
        return checked_table_ends(run.backend, graphs)[2]


def _nodes_by_parent_count(graphs: Batch) -> Ints:
    """Count on the host, which is why only a bounded number of graphs come here."""
    parents = np.bitwise_count(to_host(graphs.parent_sets)).sum(axis=2, dtype=np.int64)
    return np.bincount(parents.ravel(), minlength=graphs.nodes)
