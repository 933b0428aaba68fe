"""Graphs from any generator, dressed as a run so that they can be tested as a run is."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from gpubn.backends import BACKENDS
from gpubn.backends.base import Backend
from gpubn.graphs.plan import GraphPlan
from gpubn.graphs.space import Space
from gpubn.model.batch import Batch, concatenate, graph_bytes
from gpubn.model.origins import Drawn, Redrawn
from gpubn.random.labels import draw_labels
from gpubn.runs.options import SPACE_OPTIONS, TABLE_OPTIONS
from gpubn.runs.plans import SamplePlan
from gpubn.runs.run import Run
from gpubn.runs.sources import Source
from gpubn.support.arrays import Ints, to_host
from gpubn.support.bits import NodeSets
from gpubn.support.progress import Progress
from gpubn.support.values import one_of, seed_or_fresh, without_none
from gpubn.tables.prior import TablePrior

OUTSIDE = "given"
"""Reports show this as the method of graphs that gpubn did not draw."""

_MOST_COMPARED, _BYTES_COMPARED = 2**14, 2**26
_STANDARD_ERRORS = 5
_FEWEST_PAIRS = 20


@dataclass(frozen=True)
class OutsideGraphs(SamplePlan):
    """This plan reads graphs where another would draw them. Their ids are their places."""

    source: Source

    def graph_seconds(self, count: int) -> float:
        return 0

    def thinning_needed(self) -> int:
        """Judge from the first graphs how far apart in the list they must be to seem unrelated."""
        count = min(_MOST_COMPARED, _BYTES_COMPARED // graph_bytes(self.graphs.space.nodes))
        first = self.source.read(range(len(self.source))[:count], with_tables=False)
        return _gap_between_unrelated(to_host(concatenate(list(first)).parent_sets))

    def draw_graphs(self, backend: Backend, ids: range, progress: Progress) -> Batch:
        graphs = concatenate(list(self.source.read(ids, with_tables=False)))
        return replace(graphs.to(backend.name), ids=ids)


def run_over(source: Source, options: dict[str, Any]) -> Run[SamplePlan]:
    """Build a run over a source, in the space of `options` or else in the source's own."""
    for name in without_none(options, *SPACE_OPTIONS, *TABLE_OPTIONS, "seed", "backend"):
        raise ValueError(f"`{name}` describes a new run, so it cannot go with graphs that exist")
    limits = {name: options[name] for name in SPACE_OPTIONS if name in options}
    origin, nodes = source.origin, source.origin.nodes
    if isinstance(origin, Drawn) and limits.keys() <= {"nodes"}:
        limits = without_none(asdict(origin.space)) | limits
    if isinstance(origin, Redrawn) and not limits:
        raise ValueError("redrawn networks do not record their space: give `kind` and its limits")
    space = Space.of(limits.pop("nodes", nodes), **limits)
    if space.nodes != nodes:
        raise ValueError(f"the graphs have {nodes:,} nodes, and `nodes` is {space.nodes:,}")
    backend = one_of("backend", options.get("backend", "auto"), BACKENDS)
    graphs = GraphPlan(space, OUTSIDE, (), 0, seed_or_fresh(options.get("seed")))
    return Run(
        range(len(source)), backend, OutsideGraphs(graphs, TablePrior.of(cpts=False), source)
    )


def _gap_between_unrelated(parent_sets: NodeSets) -> int:
    """Return the least power of two k such that graphs k apart in the list seem unrelated.

    The tests of uniformity take graphs to be independent, and fail a list of a chain's consecutive
    steps whatever its law.
    """
    [shuffle] = draw_labels(0, np.zeros(1, np.int64), len(parent_sets))
    unrelated, gap = _differing_arcs(parent_sets[shuffle], 1), 1
    while len(parent_sets) - gap >= _FEWEST_PAIRS:
        near = _differing_arcs(parent_sets, gap)
        noise = math.sqrt(unrelated.var() / len(unrelated) + near.var() / len(near))
        if unrelated.mean() - near.mean() <= _STANDARD_ERRORS * noise:
            break
        gap *= 2
    return gap


def _differing_arcs(parent_sets: NodeSets, gap: int) -> Ints:
    return np.bitwise_count(parent_sets[gap:] ^ parent_sets[:-gap]).sum(axis=(1, 2))
