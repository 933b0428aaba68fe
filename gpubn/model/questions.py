"""From a user's question, with its names, masks and frames, to `gpubn.analysis` and its arrays.

`Network` and `Networks` both answer through these. Call them inside `batch.selected()`.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.analysis import inference, queries, simulation
from gpubn.analysis.intervention_groups import intervention_groups
from gpubn.backends import backend_of, first_true
from gpubn.backends.base import MISSING
from gpubn.model import frames
from gpubn.model.batch import Batch
from gpubn.model.names import Node
from gpubn.model.observations import (
    Assignment,
    Given,
    assigned_states,
    checked_cells,
    evidence_of,
    forced_cells,
    is_assignment,
)
from gpubn.random.keys import derive_key
from gpubn.support.arrays import (
    Array,
    Bools,
    as_array,
    is_on_gpu,
    numbers,
    off_gpu,
    to_device,
    to_host,
)
from gpubn.support.values import Number, format_bytes, seed_or_fresh, whole_number

Nodes: TypeAlias = Node | Iterable[Node] | Array
"""One node, several, or a mask with a flag for each."""


def node_mask(batch: Batch, nodes: Nodes, keyword: str) -> Array:
    """bool (1, nodes) or, from a mask for each network, (count, nodes). It may be on the host."""
    if frames.is_frame(nodes):
        raise ValueError(f"`{keyword}` takes nodes or a mask, without their states")
    listed: Any = nodes
    if frames.has_labels(nodes) and listed.dtype == bool:  # a pandas Series goes by its labels
        listed = [str(label) for label, chosen in listed.items() if chosen]
    elif is_on_gpu(nodes) or hasattr(nodes, "shape"):
        listed = as_array(nodes)
    elif isinstance(nodes, Iterable) and not isinstance(nodes, str):
        listed = list(map(off_gpu, nodes))
        if listed and all(np.asarray(item).dtype == bool for item in listed):
            listed = np.array(listed)
    else:
        listed = [nodes]
    if not isinstance(listed, list) and listed.dtype == bool:
        if listed.shape not in [(batch.nodes,), (1, batch.nodes), (len(batch), batch.nodes)]:
            raise ValueError(
                f"as a mask, `{keyword}` must have shape ({batch.nodes},) or "
                f"({len(batch)}, {batch.nodes}), not {listed.shape}"
            )
        return listed.reshape(-1, batch.nodes)
    listed = listed if isinstance(listed, list) else np.atleast_1d(to_host(listed)).tolist()
    if len(listed) == batch.nodes > 2 and all(node in (0, 1) for node in listed):
        raise ValueError(
            f"`{keyword}` looks like a mask of 0 and 1: a mask must hold True and False"
        )
    mask = np.zeros((1, batch.nodes), bool)
    for node in listed:
        mask[0, batch.names.node_number(node)] = True
    return mask


def chosen_nodes(batch: Batch, nodes: Nodes | None) -> tuple[int, ...] | None:
    """In ascending order, or None for all of them."""
    if nodes is None:
        return None
    mask = to_host(node_mask(batch, nodes, "nodes"))
    if len(mask) != 1:
        raise ValueError("`nodes` must be the same for every network")
    return None if mask.all() else tuple(np.flatnonzero(mask).tolist())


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
    evidence, has_rows = evidence_of(batch, given) if given is not None else (None, False)
    if evidence is None or not (has_rows or first_true(backend_of(evidence), evidence != MISSING)):
        return simulation.simulate(networks, key, serials, wanted, forced)

    if forced is not None and forced.shape[:2] != (1, 1):
        raise ValueError("with `given`, `do` must be the same for every row and every network")
    fixed = assigned_states(batch, None, "do") if forced is None else to_host(forced)[0, 0]
    key = derive_key(key, fixed.tobytes().hex())  # and so does another intervention

    def draw(evidence: Array, intervened: Bools | None) -> Array:
        return inference.posterior_draws(networks, evidence, key, serials, wanted, intervened)

    return _infer(batch, (evidence, has_rows), fixed, draw, (count, batch.nodes), np.uint8)


def log_prob(batch: Batch, data: Any, do: Given | None = None) -> Array:
    if frames.is_record(data):  # evidence, as `marginals` takes it: the answer has no rows
        return log_prob(batch, assigned_states(batch, data, "given")[None], do)[:, 0]
    if frames.has_interventions(data, batch.names):
        if not is_assignment(do):
            raise ValueError("the data has a column 'intervened', so drop that or leave `do` out")
        held = assigned_states(batch, do, "do")  # in every row, as `simulate_to` holds them
        data, by_row = frames.cells_and_interventions(data, batch.names, batch.ids)
        do = np.where(held == MISSING, by_row, held)
    cells, complete = checked_cells(batch, data)
    forced = forced_cells(batch, do, cells.shape[1])
    if complete:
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
    return _infer(batch, evidence_of(batch, given), fixed, work, (batch.nodes, most), np.float32)


def most_probable(batch: Batch, given: Given | None, do: Assignment | None) -> Array:
    work, fixed = partial(inference.most_probable, batch.arrays()), assigned_states(batch, do, "do")
    return _infer(batch, evidence_of(batch, given), fixed, work, (batch.nodes,), np.uint8)


def check_width(batch: Batch) -> None:
    """Raises ValueError if a network is too wide for exact inference."""
    with _explained(batch, has_rows=False):
        inference.check_width(batch.arrays())


def _infer(
    batch: Batch,
    given: tuple[Array, bool],
    fixed: NDArray[np.uint8],
    work: Callable[[Array, Bools | None], Array],
    shape_each: tuple[int, ...],
    dtype: type[np.generic],
) -> Array:
    """Run a query of `gpubn.analysis.inference`. One row's answer has that shape and type."""
    (evidence, has_rows), backend = given, backend_of(batch.states)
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
