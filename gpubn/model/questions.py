"""From a user's question, with its names, masks and frames, to `gpubn.analysis` and its arrays.

`Network` and `Networks` both answer through these. Call them inside `batch.selected()`.
"""

from collections.abc import Callable, Sized
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.analysis import inference, latents, padding, queries, scores, simulation
from gpubn.analysis.intervention_groups import intervention_groups
from gpubn.backends import backend_of, first_true
from gpubn.backends.base import MISSING
from gpubn.backends.inference_loops import Likelihoods
from gpubn.inputs.cases import (
    Assignment,
    Cases,
    Given,
    assigned_states,
    data_from,
    evidence_from,
    forced_cells,
)
from gpubn.inputs.graphs import checked_parent_sets, graphs_from
from gpubn.inputs.likelihoods import Weights, soft_evidence_from
from gpubn.inputs.names import Node
from gpubn.inputs.node_sets import Nodes, asked_nodes, node_mask
from gpubn.model.batch import Batch
from gpubn.model.refusals import explained
from gpubn.random.keys import derive_key
from gpubn.support.arrays import Array, numbers, to_device, to_host
from gpubn.support.values import Number, one_of, seed_or_fresh, whole_number
from gpubn.tables.prior import MAX_STATES

_MOST_JOINT_NODES = padding.MOST_PARENTS + 1
"""A joint may have as many axes as a padded table."""


def d_separated(batch: Batch, one: Nodes, other: Nodes, given: Nodes | None) -> Array:
    named = {"one": one, "other": other, "given": () if given is None else given}
    masks = [node_mask(batch, nodes, keyword) for keyword, nodes in named.items()]
    shared = all(len(mask) == 1 for mask in masks)
    xp = np if shared else batch.xp  # one query is checked sooner on the host
    sides = xp.zeros((1 if shared else len(batch), 3, batch.nodes), bool)
    for at, mask in enumerate(masks):
        sides[:, at] = to_device(xp, mask)
    overlaps = sides[:, 0] & sides[:, 1] | (sides[:, 0] | sides[:, 1]) & sides[:, 2]
    if twice := first_true(backend_of(overlaps), overlaps):
        where = "" if shared else f" for network {batch.ids[twice[0]]}"
        raise ValueError(
            f"the sets of a query must not overlap, but node {batch.names.shown(twice[1])} "
            f"is in two{where}"
        )
    return queries.d_separated(batch.parent_sets, to_device(batch.xp, sides))


def markov_blanket(batch: Batch, node: Node) -> Array:
    return queries.markov_blanket(batch.parent_sets, batch.names.node_number(node))


def mag(batch: Batch, hidden: Nodes) -> Array:
    mask = to_device(batch.xp, node_mask(batch, hidden, "hidden"))
    if len(mask) > 1 and np.ptp(to_host(mask.sum(axis=1))):
        raise ValueError("`hidden` must have the same number of nodes for every network")
    return latents.mag(batch.parent_sets, mask)


def compare(batch: Batch, learned: Any, against: str) -> dict[str, Array]:
    if not len(batch) and _is_empty(learned):
        learned = np.zeros((batch.nodes, batch.nodes), bool)
    matrices = graphs_from(learned, batch.names, "the true graph").matrices
    if len(matrices) not in (1, len(batch)):
        raise ValueError(f"there are {len(batch):,} networks, and {len(matrices):,} learned graphs")
    matrices = to_host(matrices) if batch.xp is np else matrices
    checked = checked_parent_sets(backend_of(batch.states), matrices, batch.names)
    return scores.compare(batch.parent_sets, checked, against)


def _is_empty(graphs: Any) -> bool:
    if hasattr(graphs, "shape"):  # a sparse matrix refuses `len`
        return 0 in graphs.shape
    return isinstance(graphs, Sized) and not len(graphs)


def padded_tables(
    batch: Batch, max_parents: Number | None, max_states: Number | None
) -> tuple[Array, Array]:
    if max_parents is not None:
        max_parents = whole_number("max_parents", max_parents, 0, padding.MOST_PARENTS)
    if max_states is not None:
        max_states = whole_number("max_states", max_states, 1, MAX_STATES)
    return padding.padded_tables(batch.arrays(), max_parents, max_states)


def simulate(
    batch: Batch,
    rows: Number,
    seed: Number | None,
    do: Given | None,
    first_row: Number,
    given: Given | None = None,
    likelihoods: Weights | None = None,
    impossible: str = "raise",
) -> Array:
    first = whole_number("first_row", first_row, 0, simulation.MAX_ROWS)
    count = whole_number("rows", rows, 0, min(simulation.MAX_ROWS - first, 2**31))
    impossible = one_of("impossible", impossible, inference.IMPOSSIBLE_CHOICES)
    networks, forced = batch.arrays(), forced_cells(batch, do, count)
    serials, wanted = numbers(batch.serials(), batch.xp), range(first, first + count)
    # Other networks get independent data from the same seed.
    key = derive_key("data", seed_or_fresh(seed), batch.origin.key)
    if given is None and likelihoods is None:
        return simulation.simulate(networks, key, serials, wanted, forced)
    cases, soft = _evidence(batch, given, likelihoods)
    if not (soft or cases.has_rows or (to_host(cases.states) != MISSING).any()):
        return simulation.simulate(networks, key, serials, wanted, forced)

    if forced is not None and forced.shape[:2] != (1, 1):
        keyword = "given" if given is not None else "likelihoods"
        raise ValueError(f"with `{keyword}`, `do` must be the same for every row and every network")
    fixed = assigned_states(batch, None, "do") if forced is None else to_host(forced)[0, 0]
    key = derive_key(key, fixed.tobytes().hex())  # and so does another intervention
    draw = partial(inference.posterior_draws, networks, key=key, serials=serials, draws=wanted)
    return _infer(batch, cases, soft, fixed, impossible, draw, (count, batch.nodes), np.uint8)


def log_prob(
    batch: Batch, data: Any, do: Given | None = None, likelihoods: Weights | None = None
) -> Array:
    cases = data_from(batch, {} if data is None and likelihoods is not None else data)
    cases, soft = _with_weights(batch, cases, likelihoods, "data")
    if cases.forced is None:
        forced = forced_cells(batch, do, cases.states.shape[1])
    else:  # `do` holds in every row, as it does in the file that `simulate_to` writes
        held = batch.xp.asarray(assigned_states(batch, do, "do"))
        forced = batch.xp.where(held == MISSING, cases.forced, held)
    logs = _log_prob(batch, cases, forced, soft)
    return logs if cases.has_rows else logs[:, 0]


def _log_prob(batch: Batch, data: Cases, forced: Array | None, soft: Likelihoods | None) -> Array:
    xp, cells = batch.xp, data.states
    if (data.complete and not soft) or not (len(batch) and cells.size):
        return simulation.log_prob(batch.arrays(), cells, forced)
    if forced is None:
        with explained(batch, data.has_rows):
            return inference.log_evidence(batch.arrays(), cells, likelihoods=soft)

    # Rows that `do` completes need no inference. The others get a stand-in score for now.
    cells = xp.where(cells == MISSING, forced, cells)
    unknown = cells == MISSING
    logs = simulation.log_prob(batch.arrays(), xp.ascontiguousarray(cells * ~unknown), forced)
    contradicted = to_host(((forced != MISSING) & (forced != cells)).max(axis=2))
    unfinished = to_host(unknown.max(axis=2)) | bool(soft)
    wanted = np.broadcast_to(unfinished & ~contradicted, logs.shape)

    def picked(array: Array, cases: tuple[Array, Array]) -> Array:
        return xp.ascontiguousarray(xp.broadcast_to(array, logs.shape + array.shape[2:])[cases])

    for intervened, places, rows in intervention_groups(to_host(forced != MISSING), wanted):
        cases = to_device(xp, places[:, None]), to_device(xp, rows)
        some = batch if len(places) == len(batch) else batch[places]
        own = soft._replace(weights=picked(soft.weights, cases)) if soft else None
        with explained(batch, data.has_rows, places, rows):
            logs[cases] = inference.log_evidence(
                some.arrays(), picked(cells, cases), intervened, likelihoods=own
            )
    return logs


def marginals(
    batch: Batch,
    given: Given | None,
    do: Assignment | None = None,
    nodes: Nodes | None = None,
    likelihoods: Weights | None = None,
    impossible: str = "raise",
) -> Array:
    asked = None if nodes is None else asked_nodes(batch, nodes)
    most = int(batch.states.max()) if len(batch) else batch.origin.prior.most_states
    work = partial(inference.marginals, batch.arrays(), most_states=most, nodes=asked)
    shape, fixed = (len(asked) if asked else batch.nodes, most), assigned_states(batch, do, "do")
    cases, soft = _evidence(batch, given, likelihoods)
    return _infer(batch, cases, soft, fixed, impossible, work, shape, np.float32)


def joint(
    batch: Batch,
    nodes: Nodes,
    given: Given | None,
    do: Assignment | None,
    likelihoods: Weights | None,
    impossible: str,
) -> Array:
    asked = asked_nodes(batch, nodes)
    if len(asked) > _MOST_JOINT_NODES:
        raise ValueError(f"a joint is of {_MOST_JOINT_NODES} nodes at most, not {len(asked):,}")
    work, usual = partial(inference.joint, batch.arrays(), nodes=asked), batch.origin.prior
    most = to_host(batch.states.max(axis=0)) if len(batch) else [usual.most_states] * batch.nodes
    shape, fixed = tuple(int(most[node]) for node in asked), assigned_states(batch, do, "do")
    cases, soft = _evidence(batch, given, likelihoods)
    return _infer(batch, cases, soft, fixed, impossible, work, shape, np.float32)


def most_probable(
    batch: Batch,
    given: Given | None,
    do: Assignment | None = None,
    likelihoods: Weights | None = None,
    impossible: str = "raise",
) -> Array:
    work, fixed = partial(inference.most_probable, batch.arrays()), assigned_states(batch, do, "do")
    cases, soft = _evidence(batch, given, likelihoods)
    return _infer(batch, cases, soft, fixed, impossible, work, (batch.nodes,), np.uint8)


def check_width(batch: Batch, given: Given) -> None:
    """Raise TooWideError if any question with this evidence would, without answering one."""
    with explained(batch, has_rows=False):
        inference.check_width(batch.arrays(), evidence_from(batch, given).states)


def _evidence(
    batch: Batch, given: Given | None, likelihoods: Weights | None
) -> tuple[Cases, Likelihoods | None]:
    return _with_weights(batch, evidence_from(batch, given), likelihoods, "given")


def _with_weights(
    batch: Batch, cases: Cases, likelihoods: Weights | None, keyword: str
) -> tuple[Cases, Likelihoods | None]:
    """Return the cases, with a row for each row of soft evidence, and that evidence."""
    if (soft := soft_evidence_from(batch, likelihoods)) is None:
        return cases, None
    (count, rows, nodes), wanted = cases.states.shape, soft.likelihoods.weights.shape[1]
    if wanted not in (1, rows):
        if rows != 1:
            raise ValueError(
                f"`likelihoods` has {wanted:,} rows, and `{keyword}` has {rows:,}: "
                "give it one for each, or one for all"
            )
        repeated = batch.xp.broadcast_to(cases.states, (count, wanted, nodes))
        cases = cases._replace(states=batch.xp.ascontiguousarray(repeated))
    return cases._replace(has_rows=cases.has_rows or soft.has_rows), soft.likelihoods


def _infer(
    batch: Batch,
    cases: Cases,
    soft: Likelihoods | None,
    fixed: NDArray[np.uint8],
    impossible: str,
    work: Callable[..., Array],
    shape_each: tuple[int, ...],
    dtype: type[np.generic],
) -> Array:
    """Run a query of `gpubn.analysis.inference`. One row's answer has that shape and type."""
    impossible = one_of("impossible", impossible, inference.IMPOSSIBLE_CHOICES)
    evidence, intervened = cases.states, fixed != MISSING if fixed.min() < MISSING else None
    shape = (len(batch), evidence.shape[1], *shape_each)
    if intervened is not None:
        forced, states = batch.xp.asarray(intervened), batch.xp.asarray(fixed)
        clashes = forced & (evidence != MISSING) & (evidence != states)
        if clash := first_true(backend_of(clashes), clashes):
            raise ValueError(f"`do` and `given` disagree about node {batch.names.shown(clash[2])}")
        evidence = evidence & states  # MISSING has every bit set
    with explained(batch, cases.has_rows):
        answer = (
            work(evidence, intervened=intervened, likelihoods=soft, impossible=impossible)
            if all(shape)
            else batch.xp.zeros(shape, dtype)
        )
    return answer if cases.has_rows else answer[:, 0]
