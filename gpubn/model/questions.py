"""From a user's question, with its names, masks and frames, to `gpubn.analysis` and its arrays.

`Network` and `Networks` both answer through these. Call them inside `batch.selected()`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.analysis import inference, queries, simulation
from gpubn.analysis.intervention_groups import intervention_groups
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
from gpubn.inputs.names import Node
from gpubn.inputs.node_sets import Nodes, node_mask
from gpubn.model.batch import Batch
from gpubn.random.keys import derive_key
from gpubn.support.arrays import Array, Bools, numbers, to_device, to_host
from gpubn.support.values import Number, format_bytes, seed_or_fresh, whole_number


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


def simulate(
    batch: Batch,
    rows: Number,
    seed: Number | None,
    do: Given | None,
    first_row: Number,
    given: Given | None = None,
) -> Array:
    first = whole_number("first_row", first_row, 0, simulation.MAX_ROWS)
    count = whole_number("rows", rows, 0, min(simulation.MAX_ROWS - first, 2**31))
    networks, forced = batch.arrays(), forced_cells(batch, do, count)
    serials, wanted = numbers(batch.serials(), batch.xp), range(first, first + count)
    # Other networks get independent data from the same seed.
    key = derive_key("data", seed_or_fresh(seed), batch.origin.key)
    cases = None if given is None else evidence_from(batch, given)
    if cases is None or not (cases.has_rows or (to_host(cases.states) != MISSING).any()):
        return simulation.simulate(networks, key, serials, wanted, forced)

    if forced is not None and forced.shape[:2] != (1, 1):
        raise ValueError("with `given`, `do` must be the same for every row and every network")
    fixed = assigned_states(batch, None, "do") if forced is None else to_host(forced)[0, 0]
    key = derive_key(key, fixed.tobytes().hex())  # and so does another intervention

    def draw(evidence: Array, intervened: Bools | None) -> Array:
        return inference.posterior_draws(networks, evidence, key, serials, wanted, intervened)

    return _infer(batch, cases, fixed, draw, (count, batch.nodes), np.uint8)


def log_prob(batch: Batch, data: Any, do: Given | None = None) -> Array:
    cases = data_from(batch, data)
    if cases.forced is None:
        forced = forced_cells(batch, do, cases.states.shape[1])
    else:  # `do` holds in every row, as it does in the file that `simulate_to` writes
        held = batch.xp.asarray(assigned_states(batch, do, "do"))
        forced = batch.xp.where(held == MISSING, cases.forced, held)
    scores = _log_prob(batch, cases, forced)
    return scores if cases.has_rows else scores[:, 0]


def _log_prob(batch: Batch, data: Cases, forced: Array | None) -> Array:
    cells = data.states
    if data.complete:
        return simulation.log_prob(batch.arrays(), cells, forced)
    if forced is None:
        return _log_evidence(batch, cells, None)

    # Rows that `do` completes need no inference. The others get a stand-in score for now.
    xp = batch.xp
    cells = xp.where(cells == MISSING, forced, cells)
    unknown = cells == MISSING
    scores = simulation.log_prob(batch.arrays(), xp.ascontiguousarray(cells * ~unknown), forced)
    contradicted = to_host(((forced != MISSING) & (forced != cells)).max(axis=2))
    wanted = np.broadcast_to(to_host(unknown.max(axis=2)) & ~contradicted, scores.shape)
    cells = xp.broadcast_to(cells, (*scores.shape, batch.nodes))
    for intervened, networks, rows in intervention_groups(to_host(forced != MISSING), wanted):
        cases = to_device(xp, networks[:, None]), to_device(xp, rows)
        some = batch if len(networks) == len(batch) else batch[networks]
        scores[cases] = _log_evidence(some, xp.ascontiguousarray(cells[cases]), intervened)
    return scores


def _log_evidence(batch: Batch, cells: Array, intervened: Bools | None) -> Array:
    with _explained(batch, has_rows=True):
        return inference.log_evidence(batch.arrays(), cells, intervened)


def marginals(batch: Batch, given: Given | None, do: Assignment | None) -> Array:
    networks = batch.arrays()
    most = int(batch.states.max()) if len(batch) else batch.origin.prior.most_states

    def work(evidence: Array, intervened: Bools | None) -> Array:
        return inference.marginals(networks, evidence, most, intervened)

    fixed = assigned_states(batch, do, "do")
    return _infer(batch, evidence_from(batch, given), fixed, work, (batch.nodes, most), np.float32)


def most_probable(batch: Batch, given: Given | None, do: Assignment | None) -> Array:
    work, fixed = partial(inference.most_probable, batch.arrays()), assigned_states(batch, do, "do")
    return _infer(batch, evidence_from(batch, given), fixed, work, (batch.nodes,), np.uint8)


def check_width(batch: Batch) -> None:
    """Raises ValueError if a network is too wide for exact inference."""
    with _explained(batch, has_rows=False):
        inference.check_width(batch.arrays())


def _infer(
    batch: Batch,
    given: Cases,
    fixed: NDArray[np.uint8],
    work: Callable[[Array, Bools | None], Array],
    shape_each: tuple[int, ...],
    dtype: type[np.generic],
) -> Array:
    """Run a query of `gpubn.analysis.inference`. One row's answer has that shape and type."""
    evidence, has_rows, backend = given.states, given.has_rows, backend_of(batch.states)
    shape = (len(batch), evidence.shape[1], *shape_each)
    intervened = fixed != MISSING
    if intervened.any():
        forced, states = batch.xp.asarray(intervened), batch.xp.asarray(fixed)
        if clash := first_true(backend, forced & (evidence != MISSING) & (evidence != states)):
            raise ValueError(f"`do` and `given` disagree about node {batch.names.shown(clash[2])}")
        evidence = evidence & states  # MISSING has every bit set
    with _explained(batch, has_rows):
        answer = (
            work(evidence, intervened if intervened.any() else None)
            if all(shape)
            else batch.xp.zeros(shape, dtype)
        )
    return answer if has_rows else answer[:, 0]


@contextmanager
def _explained(batch: Batch, has_rows: bool) -> Iterator[None]:
    """Turns the errors of inference, which know only places, into messages for the user."""
    try:
        yield
    except inference.ImpossibleEvidenceError as error:
        raise ValueError(
            f"the evidence{f' in row {error.row}' * has_rows} is impossible in "
            f"{batch.shown(error.network)}: its probability is 0"
        ) from None
    except inference.TooWideError as error:
        raise ValueError(
            f"{batch.shown(error.network)} is too wide for exact inference: at width "
            f"{error.width:,} it needs {format_bytes(error.needed_bytes)}, and "
            f"{format_bytes(error.free_bytes)} can be used; draw narrower networks with "
            "max_width (--max-width)"
        ) from None
