"""From a user's question, with its names, masks and frames, to `gpubn.analysis` and its arrays.

`Network` and `Networks` both answer through these. Call them inside `batch.selected()`.
"""

from collections.abc import Iterator, Sized
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.analysis import inference, latents, padding, queries, scores, simulation
from gpubn.analysis.inference_errors import CaseError
from gpubn.analysis.relevance import Observations
from gpubn.backends import backend_of, first_true
from gpubn.backends.base import MISSING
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
from gpubn.random.keys import derive_key
from gpubn.support.arrays import Array, Ints, numbers, to_device, to_host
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
    seen, has_rows = _observed(batch, given, None, likelihoods, impossible)
    if not (seen.likelihoods or has_rows or (to_host(seen.cells) != MISSING).any()):
        return simulation.simulate(networks, key, serials, wanted, forced)

    if forced is not None and forced.shape[:2] != (1, 1):
        keyword = "given" if given is not None else "likelihoods"
        raise ValueError(f"with `{keyword}`, `do` must be the same for every row and every network")
    fixed = assigned_states(batch, None, "do") if forced is None else to_host(forced)[0, 0]
    key = derive_key(key, fixed.tobytes().hex())  # and so does another intervention
    seen = _with_intervention(batch, seen, fixed)
    with explained(batch, has_rows):
        drawn = inference.posterior_draws(networks, seen, key, serials, wanted)
    return drawn if has_rows else drawn[:, 0]


def log_prob(
    batch: Batch, data: Any, do: Given | None = None, likelihoods: Weights | None = None
) -> Array:
    cases = data_from(batch, {} if data is None and likelihoods is not None else data)
    seen, has_rows = _with_weights(batch, cases, likelihoods, "data")
    if cases.forced is None:
        forced = forced_cells(batch, do, seen.cells.shape[1])
    else:  # `do` holds in every row, as it does in the file that `simulate_to` writes
        held = batch.xp.asarray(assigned_states(batch, do, "do"))
        forced = batch.xp.where(held == MISSING, cases.forced, held)
    if (cases.complete and not seen.likelihoods) or not (len(batch) and seen.cells.size):
        logs = simulation.log_prob(batch.arrays(), seen.cells, forced)
    elif forced is None:
        with explained(batch, has_rows):
            logs = inference.log_evidence(batch.arrays(), seen)
    else:
        logs = _log_prob_when_forced(batch, seen, forced, has_rows)
    return logs if has_rows else logs[:, 0]


def _log_prob_when_forced(batch: Batch, seen: Observations, forced: Array, has_rows: bool) -> Array:
    """Score rows with gaps under interventions.

    Rows that `do` completes or contradicts need no inference, and are scored as they stand.
    """
    xp, networks, intervened = batch.xp, batch.arrays(), forced != MISSING
    cells = xp.where(seen.cells == MISSING, forced, seen.cells)
    unknown = cells == MISSING
    stand_ins = xp.ascontiguousarray(cells * ~unknown)
    logs = simulation.log_prob(networks, stand_ins, forced)
    contradicted = to_host((intervened & (forced != cells)).max(axis=2))
    unfinished = to_host(unknown.max(axis=2)) | bool(seen.likelihoods)
    wanted = np.broadcast_to(unfinished & ~contradicted, logs.shape)
    if not wanted.any():
        return logs

    # Each network with wanted rows solves them, and then stand-ins until all have had as many.
    places = np.flatnonzero(wanted.any(axis=1))
    if len(places) < len(batch):
        wanted, networks = wanted[places], batch[places].arrays()
    rows = np.argsort(~wanted, axis=1, kind="stable")[:, : wanted.sum(axis=1).max()]
    cases = to_device(xp, places[:, None]), to_device(xp, rows)
    flags = to_device(xp, np.take_along_axis(wanted, rows, axis=1))

    def picked(array: Array) -> Array:
        return xp.broadcast_to(array, logs.shape + array.shape[2:])[cases]

    cells, soft = xp.where(flags[:, :, None], picked(cells), picked(stand_ins)), seen.likelihoods
    soft = soft and soft._replace(weights=picked(soft.weights))
    some = Observations(cells, picked(intervened), soft)
    with explained(batch, has_rows, rows, places):
        logs[cases] = xp.where(flags, inference.log_evidence(networks, some), logs[cases])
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
    seen, has_rows = _observed(batch, given, do, likelihoods, impossible)
    with explained(batch, has_rows):
        answer = inference.marginals(batch.arrays(), seen, most, asked)
    return answer if has_rows else answer[:, 0]


def joint(
    batch: Batch,
    nodes: Nodes,
    given: Given | None,
    do: Assignment | None,
    likelihoods: Weights | None,
    impossible: str,
) -> Array:
    asked, usual = asked_nodes(batch, nodes), batch.origin.prior
    if len(asked) > _MOST_JOINT_NODES:
        raise ValueError(f"a joint is of {_MOST_JOINT_NODES} nodes at most, not {len(asked):,}")
    most = to_host(batch.states.max(axis=0)) if len(batch) else [usual.most_states] * batch.nodes
    seen, has_rows = _observed(batch, given, do, likelihoods, impossible)
    with explained(batch, has_rows):
        answer = inference.joint(batch.arrays(), seen, asked, [int(most[node]) for node in asked])
    return answer if has_rows else answer[:, 0]


def most_probable(
    batch: Batch,
    given: Given | None,
    do: Assignment | None = None,
    likelihoods: Weights | None = None,
    impossible: str = "raise",
) -> Array:
    seen, has_rows = _observed(batch, given, do, likelihoods, impossible)
    with explained(batch, has_rows):
        answer = inference.most_probable(batch.arrays(), seen)
    return answer if has_rows else answer[:, 0]


def check_width(batch: Batch, given: Given) -> None:
    """Raise TooWideError if any question with this evidence would, without answering one."""
    with explained(batch, has_rows=False):
        inference.check_width(batch.arrays(), Observations(evidence_from(batch, given).states))


@contextmanager
def explained(
    batch: Batch, has_rows: bool, rows: Ints | None = None, places: Ints | None = None
) -> Iterator[None]:
    """Have a refusal name its network and row as the user does.

    If the work inside is on only some networks, `places` lists them; if it is on only some of the
    user's rows, `rows` has each network's.
    """
    try:
        yield
    except CaseError as error:
        if rows is not None:
            error.row = int(rows[error.network, error.row])
        if places is not None:
            error.network = int(places[error.network])
        error.network_shown, error.has_rows = batch.shown(error.network), has_rows
        raise


def _observed(
    batch: Batch,
    given: Given | None,
    do: Assignment | None,
    likelihoods: Weights | None,
    impossible: str,
) -> tuple[Observations, bool]:
    """Return all that a question is told, and whether that came with an axis of rows."""
    seen, has_rows = _with_weights(batch, evidence_from(batch, given), likelihoods, "given")
    if do is not None:
        seen = _with_intervention(batch, seen, assigned_states(batch, do, "do"))
    impossible = one_of("impossible", impossible, inference.IMPOSSIBLE_CHOICES)
    return seen._replace(impossible=impossible), has_rows


def _with_weights(
    batch: Batch, cases: Cases, likelihoods: Weights | None, keyword: str
) -> tuple[Observations, bool]:
    """Give the cases their soft evidence, and a row for each of its rows. Say if they have rows."""
    if (soft := soft_evidence_from(batch, likelihoods)) is None:
        return Observations(cases.states), cases.has_rows
    cells, wanted = cases.states, soft.likelihoods.weights.shape[1]
    count, rows, nodes = cells.shape
    if wanted not in (1, rows):
        if rows != 1:
            raise ValueError(
                f"`likelihoods` has {wanted:,} rows, and `{keyword}` has {rows:,}: "
                "give it one for each, or one for all"
            )
        cells = batch.xp.ascontiguousarray(batch.xp.broadcast_to(cells, (count, wanted, nodes)))
    return Observations(cells, None, soft.likelihoods), cases.has_rows or soft.has_rows


def _with_intervention(batch: Batch, seen: Observations, fixed: NDArray[np.uint8]) -> Observations:
    """Force each node to its state in `fixed`, unless that is MISSING."""
    if fixed.min() == MISSING:
        return seen
    cells, states = seen.cells, batch.xp.asarray(fixed[None, None])
    intervened = states != MISSING
    clashes = intervened & (cells != MISSING) & (cells != states)
    if clash := first_true(backend_of(clashes), clashes):
        raise ValueError(f"`do` and `given` disagree about node {batch.names.shown(clash[2])}")
    return seen._replace(cells=cells & states, intervened=intervened)  # MISSING has every bit set
