"""What a run's statistics should look like, by the most trustworthy route that its space allows."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from gpubn.backends import choose_backend
from gpubn.graphs import enumeration
from gpubn.graphs.plan import GraphPlan
from gpubn.graphs.space import Space
from gpubn.graphs.start import starts
from gpubn.graphs.statistics import RAW_STATISTICS
from gpubn.random.keys import derive_key
from gpubn.runs.methods import plan_graphs
from gpubn.runs.plans import SamplePlan
from gpubn.runs.run import Run
from gpubn.studies.histogram import Histogram
from gpubn.studies.survey import Survey, useful_count

_ENUMERATED_NODES = 6
_LONGER = 3
_NODES_TRIED_PER_STEP = 30
"""An exact sample is the better witness, so it may cost several times what the chains did."""
_LAW_WEIGHT = 1000
"""An exact law enters the tests as a sample this many times larger."""


@dataclass(frozen=True)
class Reference:
    name: str
    draws: int
    runs: list[Run[SamplePlan]]
    """These must be drawn. There are none if the law is enumerated."""


def choose_reference(run: Run[SamplePlan], backend: str) -> Reference:
    plan, space, draws = run.plan.graphs, run.plan.graphs.space, len(run.networks)
    if space.nodes <= _ENUMERATED_NODES:
        return Reference("their exact laws", draws * _LAW_WEIGHT, [])

    def run_of(graphs: GraphPlan, ids: range) -> Run[SamplePlan]:
        return Run(ids, run.backend_name, SamplePlan(graphs, run.plan.prior))

    seed = derive_key("reference", plan.seed)
    chains = plan_graphs(space, "chain", seed=seed)
    if plan.method != "exact":
        with suppress(ValueError):  # no exact sampler serves the space
            exact = plan_graphs(space, "exact", seed=seed)
            tried = exact.attempts * (exact.draws_per_narrow or 1) * space.nodes
            if tried <= _NODES_TRIED_PER_STEP * max(chains.steps, space.nodes):
                return Reference("an exact sample", draws, [run_of(exact, range(draws))])

    if plan.method == "exact":  # it cannot vouch for itself, and chains share nothing with it
        draws = min(draws, useful_count(space.nodes, backend))
        return Reference(f"{draws:,} chains", draws, [run_of(chains, range(draws))])

    steps = _LONGER * max(chains.steps, plan.steps if plan.method == "chain" else 0)
    shapes = min(draws, sum(1 for _ in starts(chains.for_attempt(0).space)))
    runs = [
        run_of(
            replace(chains, steps=steps, start=at),
            range(at * draws // shapes, (at + 1) * draws // shapes),
        )
        for at in range(shapes)
    ]
    origins = f"{shapes} differently shaped starts" if shapes > 1 else "the one start that fits"
    return Reference(f"chains of {steps:,} steps from {origins}", draws, runs)


def reference_statistics(
    reference: Reference, space: Space, surveys: list[Survey]
) -> dict[str, Histogram]:
    """Add up the surveys of the reference's runs or, if it has none, enumerate the exact laws."""
    if not reference.runs:
        parent_sets, orders = enumeration.rising_graphs(space)
        weights = reference.draws / orders.astype(float) / np.sum(1 / orders)
        raw = choose_backend("numpy").analysis.statistics(parent_sets, False)
        measured = zip(RAW_STATISTICS, raw, strict=True)
        return {name: Histogram.weighted(values, weights) for name, values in measured}
    return {
        name: sum((survey.statistics[name] for survey in surveys), Histogram())
        for name in RAW_STATISTICS
    }
