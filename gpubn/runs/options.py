"""From a user's keywords to a checked run. A keyword that is left out takes its default here."""

import os
import warnings
from collections.abc import Mapping
from typing import Any, TypeVar

from gpubn.backends import BACKENDS
from gpubn.formats.reader import read
from gpubn.graphs.space import Space
from gpubn.model.batch import MAX_NETWORKS, network_range
from gpubn.model.keywords import LAW_OPTIONS, RunOptions, SpaceOptions, TableOptions
from gpubn.model.network import Network
from gpubn.model.structure import origin_of_copies
from gpubn.runs.methods import plan_graphs
from gpubn.runs.plans import Plan, RedrawPlan, SamplePlan
from gpubn.runs.run import Run
from gpubn.support.files import PathName
from gpubn.support.values import Number, flag, one_of, whole_number
from gpubn.tables.prior import TablePrior

SomePlan = TypeVar("SomePlan", bound=Plan)

SPACE_OPTIONS = tuple(SpaceOptions.__annotations__)
TABLE_OPTIONS = tuple(TableOptions.__annotations__)


class SampleOptions(SpaceOptions, TableOptions, RunOptions, total=False):
    """These are all the keywords of a run."""

    structure: Network | PathName | None


class BiasWarning(UserWarning):
    """This warns that the chains were given too few steps to be sure of uniform graphs."""


def run_from(**options: Any) -> Run[Plan]:
    return _redraw_run(**options) if "structure" in options else sample_run(**options)


def sample_run(**options: Any) -> Run[SamplePlan]:
    space = Space.of(**_take(options, *SPACE_OPTIONS))
    graphs = plan_graphs(
        space,
        **_take(options, "method", "steps", "seed"),
        chains_wanted=options.get("chains") is not None,
    )
    return run_of(SamplePlan(graphs, TablePrior.of(**_take(options, *TABLE_OPTIONS))), **options)


def graphs_run(**options: Any) -> Run[SamplePlan]:
    """Build a study's run. What the options say about tables is checked, and then ignored."""
    TablePrior.of(**_take(options, *TABLE_OPTIONS))
    return sample_run(**options, cpts=False)


def _redraw_run(
    structure: Any,
    seed: Number | None = None,
    **options: Any,
) -> Run[RedrawPlan]:
    refuse_graph_options(options)
    if isinstance(structure, str | os.PathLike):
        structure = read(structure)
    if not isinstance(structure, Network):
        raise ValueError("`structure` must be one network, such as nets[0], or its file")
    origin = origin_of_copies(structure.batch, _take(options, *LAW_OPTIONS), seed)
    return run_of(RedrawPlan(structure.structure, origin), **options)


def refuse_graph_options(options: dict[str, Any]) -> None:
    if not flag("cpts", options.pop("cpts", True)):
        raise ValueError(
            "`structure` draws only tables, so it cannot go with cpts=False (--no-cpts)"
        )
    for name in _take(options, *SPACE_OPTIONS, "states", "method", "steps"):
        raise ValueError(
            f"`structure` fixes the graph and its states, so it cannot go with `{name}`"
        )


def run_of(
    plan: SomePlan,
    count: Number | None = None,
    chains: Number | None = None,
    first: Number = 0,
    backend: str = "auto",
) -> Run[SomePlan]:
    alive = None if chains is None else whole_number("chains", chains, 1, MAX_NETWORKS)
    ids = network_range(first, (alive or 1) if count is None else count)
    return Run(ids, one_of("backend", backend, BACKENDS), plan, alive)


def _take(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


def warn_of_few_steps(facts: Mapping[str, Any]) -> None:
    """Warn the user of a public call, unless they asked for the paper's biased method."""
    if facts.get("caveat") and facts["method"] != "paper":
        message = f"with {facts['steps']:,} steps the graphs {facts['caveat']}"
        warnings.warn(message, BiasWarning, stacklevel=4)  # past `spelled_out` too
