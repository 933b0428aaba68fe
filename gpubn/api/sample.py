"""`sample` and `stream`: from keywords to networks."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Unpack

from gpubn.model.batch import MAX_NETWORKS, Batch, concatenate
from gpubn.model.keywords import spelled_out
from gpubn.model.networks import Networks
from gpubn.runs import table_checks
from gpubn.runs.options import SampleOptions, run_from, warn_of_few_steps
from gpubn.runs.workers import ThisProcess
from gpubn.support.memory import check_networks_fit
from gpubn.support.values import whole_number
from gpubn.tables.sizes import ADVICE

_SECONDS_AHEAD = 2
_ENDLESS_HORIZON = 10**9
"""An endless stream is refused if it is likely to meet too large a network within this many."""


@spelled_out
def sample(**options: Unpack[SampleOptions]) -> Networks:
    """Draw uniformly random Bayesian networks.

    >>> nets = sample(nodes=32, max_degree=4, states=(2, 4), count=100, seed=1)
    >>> len(nets), int(nets.statistics()["max_degree"].max())
    (100, 4)

    Keyword Args:
        nodes (int): Each graph has this many, from 1 to 4,096.
        kind (str): "connected", "polytree", or "dag", which may be disconnected.
        max_degree (int): The most parents plus children of a node.
        max_parents (int): The most parents of a node.
        max_children (int): The most children of a node.
        min_arcs (int): The fewest arcs in a graph.
        max_arcs (int): The most arcs in a graph.
        arcs (int): It sets both of those.
        max_width (int): The largest `induced_width`, which bounds the cost of exact inference.
        structure (Network or path): A network, or its file, whose graph and states to keep. Only
            tables are then drawn, so it replaces the keywords above, and `states`.
        states (int or pair): The states of each node, from 2 to 255, or a range such as (2, 5) to
            draw from.
        alpha (float): The Dirichlet concentration of each table row. At 1 it is uniform.
        min_probability (float): A floor under every probability. It is at least 2^-24.
        min_strength (float): A floor under every arc's strength; see `Networks.arc_strengths`.
        zeros (float): The chance that an entry is exactly 0. Each row keeps one that is not.
        cpts (bool): If False, only graphs and state counts are drawn.
        count (int): How many networks to draw. By default it is `chains`, or else 1.
        chains (int): The most networks to draw at once; by default, enough to fill the device.
            Passing it also chooses the method: "auto" is then "chain", as it is with `steps`.
        method (str): "exact", "chain", or "paper", which is biased. "auto" is "exact" where that
            is clearly the quicker, and otherwise "chain".
        steps (int): The length of each chain; by default, enough to be uniform. Fewer give a
            `BiasWarning`.
        seed (int): From 0 to 2^64 - 1. By default it is fresh, and is in the result's `seed`.
        first (int): The number of the first network.
        backend (str): "cuda", "numpy", or "auto", which takes the GPU if there is one.

    Raises:
        ValueError: A value is bad, the space is empty, or the sample is too large for memory.
    """
    run = run_from(**options)
    warn_of_few_steps(run.facts())
    run, wanted = table_checks.checked(run, ThisProcess()), len(run.networks)
    is_forecast = run.seen_entries is None and run.entries_each
    if is_forecast and 2 * wanted * run.bytes_each > run.backend.free_bytes():
        run = table_checks.after_pilot(run)  # a forecast alone is no ground to refuse
    otherwise = f", or {ADVICE}" if run.plan.origin.prior.cpts else ""
    remedy = f"take them in batches from gpubn.stream{otherwise}"
    check_networks_fit(run.backend.free_bytes, wanted, run.bytes_each, remedy)
    return Networks(run.all_at_once())


@spelled_out
def stream(
    *, batch_size: int | None = None, **options: Unpack[SampleOptions]
) -> Iterator[Networks]:
    """Draw the networks of `sample` in order, a batch at a time, in bounded memory.

    With `batch_size`, every batch but the last has exactly that many. `count=math.inf` never ends.
    The other keywords are those of `sample`, and are checked before this returns.

    >>> batches = stream(nodes=20, max_parents=3, batch_size=64, count=math.inf, seed=1)
    >>> next(batches).ids, next(batches).ids
    (range(0, 64), range(64, 128))
    """
    size = None if batch_size is None else whole_number("batch_size", batch_size, 1, MAX_NETWORKS)
    if endless := options.get("count") == math.inf:
        options["count"] = _ENDLESS_HORIZON
    elif size and not options.keys() & {"count", "chains"}:
        options["count"] = size
    run = run_from(**options)
    warn_of_few_steps(run.facts())
    free_bytes = run.backend.free_bytes  # so a missing GPU is an error now, not at the first batch
    run = table_checks.checked(run, ThisProcess())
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
