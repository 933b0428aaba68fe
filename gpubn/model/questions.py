"""From a user's question, with its names, masks and frames, to `gpubn.analysis` and its arrays.

`Network` and `Networks` both answer through these. Call them inside `batch.selected()`.
"""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.analysis import queries, simulation
from gpubn.backends import backend_of, first_true
from gpubn.backends.base import MISSING
from gpubn.model import frames
from gpubn.model.batch import Batch
from gpubn.model.names import Node, State, typed_assignments
from gpubn.support.arrays import (
    Array,
    as_array,
    has_masked_cells,
    is_on_gpu,
    numbers,
    to_device,
    to_host,
)
from gpubn.support.keys import derive_key
from gpubn.support.values import Number, seed_or_fresh, whole_number

Nodes: TypeAlias = Node | Iterable[Node] | Array
"""One node, several, or a mask with a flag for each."""

Assignment: TypeAlias = Mapping[Any, State] | list[str]
"""A state for each of some nodes: a dict, or items as the commands take them, such as "3=0"."""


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
        listed = list(nodes)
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
    mask = np.zeros((1, batch.nodes), bool)
    for node in listed if isinstance(listed, list) else np.atleast_1d(to_host(listed)).tolist():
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


def assigned_states(batch: Batch, assignment: Assignment | None, keyword: str) -> NDArray[np.uint8]:
    """Each node's state, or MISSING."""
    pairs: Iterable[tuple[Any, Any]] = ()
    if hasattr(assignment, "items"):
        pairs = assignment.items()  # type: ignore[union-attr]
    elif assignment is not None:
        texts = assignment if isinstance(assignment, list | tuple) else [assignment]
        pairs = typed_assignments(texts, batch.names, keyword)
    states = np.full(batch.nodes, MISSING, np.uint8)
    for name, wanted in pairs:
        node = batch.names.node_number(name)
        state, shown = batch.names.state_number(node, wanted, keyword), batch.names.shown(node)
        if states[node] not in (MISSING, state):
            raise ValueError(f"`{keyword}` gives node {shown} two different states")
        if lacking := first_true(backend_of(batch.states), batch.states[:, node] <= state):
            raise ValueError(
                f"`{keyword}`: node {shown} of network {batch.ids[lacking[0]]} has no state {state}"
            )
        states[node] = state
    return states


def simulate(
    batch: Batch, rows: Number, seed: Number | None, do: Assignment | None, first_row: Number
) -> Array:
    first = whole_number("first_row", first_row, 0, simulation.MAX_ROWS)
    count = whole_number("rows", rows, 0, min(simulation.MAX_ROWS - first, 2**31))
    networks, fixed = batch.arrays(), assigned_states(batch, do, "do")
    # Other networks, or another intervention, get independent data from the same seed.
    key = derive_key("data", seed_or_fresh(seed), batch.origin.key, fixed.tobytes().hex())
    serials, wanted = numbers(batch.serials(), batch.xp), range(first, first + count)
    return simulation.simulate(networks, key, serials, wanted, batch.xp.asarray(fixed))


def _unmasked(data: Any) -> Any:
    """With MISSING in each masked cell, in a type wide enough to hold it."""
    if not isinstance(data, np.ndarray):
        return [_unmasked(item) if has_masked_cells(item) else item for item in data]
    return np.where(np.ma.getmaskarray(data), np.uint8(MISSING), np.ma.getdata(data))


def checked_cells(batch: Batch, data: Any) -> Array:
    """uint8 (count or 1, rows, nodes) on the batch's device: state numbers, or MISSING."""
    xp, count, nodes = batch.xp, len(batch), batch.nodes
    if frames.is_frame(data):
        data = frames.cells_of(data, batch.names, batch.ids)
    elif isinstance(data, list | tuple) and any(map(frames.has_labels, data)):
        data = frames.cells_of_each(data, batch.names, batch.ids)
    elif has_masked_cells(data):
        data = _unmasked(data)
    data = to_device(xp, data)
    if (
        data.ndim not in (2, 3)
        or data.shape[-1] != nodes
        or data.shape[:-2] not in ((), (1,), (count,))
    ):
        raise ValueError(
            f"data must have shape ({count}, rows, {nodes}) or (rows, {nodes}), not {data.shape}"
        )
    if data.dtype.kind not in "biuf":
        raise ValueError(
            f"an array of data must hold state numbers, not {data.dtype}: "
            "names of states go in a data frame, or a dict of columns"
        )
    data = data[None] if data.ndim == 2 else data
    with np.errstate(invalid="ignore"):
        cells = xp.ascontiguousarray(data.astype(np.uint8, copy=False))
    if not count or not data.size:
        return cells

    limits = batch.states.min(axis=0, keepdims=True) if len(data) == 1 else batch.states
    if wrong := first_true(backend_of(cells), (cells != data) | (cells >= limits[:, None])):
        value, node = to_host(data[wrong]), batch.names.shown(wrong[2])
        if value in (MISSING, -1) or np.isnan(value):
            raise ValueError(
                f"row {wrong[1]} has no value for node {node}: it is missing or masked"
            )
        whose = "every network" if len(data) < count else f"network {batch.ids[wrong[0]]}"
        raise ValueError(
            f"row {wrong[1]} gives node {node} the value {value}, "
            f"which is not one of its states in {whose}"
        )
    return cells


def log_prob(batch: Batch, data: Any) -> Array:
    return simulation.log_prob(batch.arrays(), checked_cells(batch, data))
