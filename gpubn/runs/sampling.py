"""`sample` and `stream`: from keywords to networks."""

import math
from collections.abc import Iterator
from dataclasses import replace

from gpubn.model.batch import MAX_NETWORKS, Batch, concatenate
from gpubn.model.network import Network
from gpubn.model.networks import Networks
from gpubn.runs import sizing
from gpubn.runs.options import run_from, warn_of_few_steps
from gpubn.support.files import PathName
from gpubn.support.memory import check_networks_fit
from gpubn.support.values import Number, given, whole_number
from gpubn.tables.prior import States
from gpubn.tables.sizes import ADVICE

_SECONDS_AHEAD = 2
_ENDLESS_HORIZON = 10**9
"""An endless stream is refused if it is likely to meet too large a network within this many."""


def sample(
    *,
    nodes: Number | None = None,
    kind: str | None = None,
    max_degree: Number | None = None,
    max_parents: Number | None = None,
    max_children: Number | None = None,
    min_arcs: Number | None = None,
    max_arcs: Number | None = None,
    arcs: Number | None = None,
    max_width: Number | None = None,
    structure: Network | PathName | None = None,
    states: States | None = None,
    alpha: Number | None = None,
    min_probability: Number | None = None,
    min_strength: Number | None = None,
    zeros: Number | None = None,
    cpts: bool | None = None,
    count: Number | None = None,
    chains: Number | None = None,
    method: str | None = None,
    steps: Number | None = None,
    seed: Number | None = None,
    first: Number | None = None,
    backend: str = "auto",
) -> Networks:
    """Draw uniformly random Bayesian networks.

    >>> nets = sample(nodes=32, max_degree=4, states=(2, 4), count=100, seed=1)
    >>> len(nets), int(nets.statistics()["max_degree"].max())
    (100, 4)

    Which graphs:
        nodes: 1 to 4,096; by default 10.
        kind: "connected" (the default), "polytree", or "dag", which may be disconnected.
        max_degree, max_parents, max_children: limits for each node; degree counts both.
        min_arcs, max_arcs, arcs: limits for the graph; `arcs` sets both.
        max_width: a limit on the `induced_width` of `Networks.statistics`.
        structure: in place of all those, a network or its file, whose graph and states to keep.

    Their tables:
        states: for each node, 2 (the default) to 255, or a range such as (2, 5) to draw from.
        alpha: the Dirichlet concentration of each table row; by default 1, which is uniform.
        min_probability: a floor under every probability; by default 2^-24.
        min_strength: a floor under the strength of every arc; see `Networks.arc_strengths`.
        zeros: the chance that an entry is exactly 0; each table row keeps one that is not.
        cpts: False for graphs and state counts alone.

    The run:
        count: how many networks; by default `chains`, or else 1.
        chains: the most to draw at once; by default enough to fill the device.
        method: "auto" (the default), "exact", "chain", or "paper", which is biased.
        steps: for each chain; by default enough to be uniform. Fewer give a `BiasWarning`.
        seed: 0 to 2^64 - 1; by default fresh, and then in the result's `seed`.
        first: the number of the first network; by default 0.
        backend: "auto", "cuda" or "numpy".

    Raises ValueError for a bad value, an empty space, or a sample too large for memory.
    """
    run = run_from(**given(locals()))
    warn_of_few_steps(run.facts())
    wanted, free = len(run.networks), run.backend.free_bytes()
    if sizing.is_in_doubt(run) or (run.entries_each and 2 * wanted * run.bytes_each > free):
        run = sizing.with_real_sizes(run)
    otherwise = f", or {ADVICE}" if run.plan.origin.prior.cpts else ""
    remedy = f"take them in batches from gpubn.stream{otherwise}"
    check_networks_fit(run.backend.free_bytes, wanted, run.bytes_each, remedy)
    return Networks(run.all_at_once())


def stream(
    *,
    batch_size: Number | None = None,
    nodes: Number | None = None,
    kind: str | None = None,
    max_degree: Number | None = None,
    max_parents: Number | None = None,
    max_children: Number | None = None,
    min_arcs: Number | None = None,
    max_arcs: Number | None = None,
    arcs: Number | None = None,
    max_width: Number | None = None,
    structure: Network | PathName | None = None,
    states: States | None = None,
    alpha: Number | None = None,
    min_probability: Number | None = None,
    min_strength: Number | None = None,
    zeros: Number | None = None,
    cpts: bool | None = None,
    count: Number | None = None,
    chains: Number | None = None,
    method: str | None = None,
    steps: Number | None = None,
    seed: Number | None = None,
    first: Number | None = None,
    backend: str = "auto",
) -> Iterator[Networks]:
    """Draw the networks of `sample` in order, a batch at a time, in bounded memory.

    With `batch_size`, every batch but the last has exactly that many. `count=math.inf` never ends.
    The other keywords are those of `sample`, and are checked before this returns.

    >>> batches = stream(nodes=20, max_parents=3, batch_size=64, count=math.inf, seed=1)
    >>> next(batches).ids, next(batches).ids
    (range(0, 64), range(64, 128))
    """
    options = given(locals(), "batch_size")
    size = None if batch_size is None else whole_number("batch_size", batch_size, 1, MAX_NETWORKS)
    endless = count == math.inf
    if endless or (size and count is None and chains is None):
        options["count"] = _ENDLESS_HORIZON if endless else size
    run = run_from(**options)
    warn_of_few_steps(run.facts())
    free_bytes = run.backend.free_bytes  # so a missing GPU is an error now, not at the first batch
    if sizing.is_in_doubt(run):
        run = sizing.with_real_sizes(run)
    if endless:
        run = replace(run, networks=range(run.networks.start, MAX_NETWORKS))
    if size is None:
        return map(Networks, run.batches())
    check_networks_fit(
        free_bytes, min(size, len(run.networks)), run.bytes_each, "lower `batch_size`"
    )
    # Many small batches are drawn together, which is far faster, but not so many as to stall.
    ahead = run.networks_within(_SECONDS_AHEAD, run.backend.name)
    run = run.in_batches_of_at_most(max(size, ahead - ahead % size))
    return map(Networks, _regrouped(run.batches(), size))


def _regrouped(batches: Iterator[Batch], size: int) -> Iterator[Batch]:
    held: list[Batch] = []
    lacking = size
    for batch in batches:
        begin = 0
        while begin < len(batch):
            held.append(batch[begin : begin + lacking])
            begin, lacking = begin + len(held[-1]), lacking - len(held[-1])
            if not lacking:
                yield concatenate(held)
                held, lacking = [], size
    if held:
        yield concatenate(held)
