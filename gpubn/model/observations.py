"""States as users give them, in dicts, arrays and frames, as checked uint8 cells."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.backends import backend_of, first_true
from gpubn.backends.base import MISSING
from gpubn.model import frames
from gpubn.model.batch import Batch
from gpubn.model.names import State, typed_assignments
from gpubn.support.arrays import Array, as_array, has_masked_cells, to_device, to_host

Assignment: TypeAlias = Mapping[Any, State] | list[str]
"""A state for each of some nodes: a dict, or items as the commands take them, such as "3=0"."""

Given: TypeAlias = Assignment | Array
"""Evidence: an assignment, or an array or a frame like data, with MISSING where it has none."""


class Cells(NamedTuple):
    states: Array
    """uint8 (count or 1, rows, nodes), on the batch's device: state numbers, or MISSING."""
    complete: bool
    """Whether none is MISSING."""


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
        if keyword == "given" and _is_unobserved(wanted):
            continue
        state, shown = batch.names.state_number(node, wanted, keyword), batch.names.shown(node)
        if states[node] not in (MISSING, state):
            raise ValueError(f"`{keyword}` gives node {shown} two different states")
        if lacking := first_true(backend_of(batch.states), batch.states[:, node] <= state):
            raise ValueError(
                f"`{keyword}`: node {shown} of network {batch.ids[lacking[0]]} has no state {state}"
            )
        states[node] = state
    return states


def _is_unobserved(state: Any) -> bool:
    return state is None or (
        isinstance(state, Real) and (state in (MISSING, -1) or math.isnan(state))
    )


def _unmasked(data: Any) -> Any:
    """With MISSING in each masked cell, in a type wide enough to hold it."""
    if not isinstance(data, np.ndarray):
        return [_unmasked(item) if has_masked_cells(item) else item for item in data]
    return np.where(np.ma.getmaskarray(data), np.uint8(MISSING), np.ma.getdata(data))


def checked_cells(batch: Batch, data: Any, keyword: str = "data") -> Cells:
    xp, count, nodes = batch.xp, len(batch), batch.nodes
    if frames.is_frame(data):
        data = frames.cells_of(data, batch.names, batch.ids, every_node=keyword == "data")
    elif _is_list_with_labels(data):
        data = frames.cells_of_each(data, batch.names, batch.ids, every_node=keyword == "data")
    elif has_masked_cells(data):
        data = _unmasked(data)
    data = to_device(xp, data)
    if (
        data.ndim not in (2, 3)
        or data.shape[-1] != nodes
        or data.shape[:-2] not in ((), (1,), (count,))
    ):
        raise ValueError(
            f"`{keyword}` must have shape ({count}, rows, {nodes}) or (rows, {nodes}), "
            f"not {data.shape}"
        )
    if data.dtype.kind not in "biuf":
        raise ValueError(
            f"as an array, `{keyword}` must hold state numbers, not {data.dtype}: "
            "names of states go in a data frame, or a dict of columns"
        )
    data = data[None] if data.ndim == 2 else data
    with np.errstate(invalid="ignore"):
        cells = xp.ascontiguousarray(data.astype(np.uint8, copy=False))
    if not count or not data.size:
        return Cells(cells, complete=True)

    limits = batch.states.min(axis=0, keepdims=True) if len(data) == 1 else batch.states
    backend, no_state = backend_of(cells), (cells != data) | (cells >= limits[:, None])
    if not first_true(backend, no_state):
        return Cells(cells, complete=True)
    missing = _is_missing(data, cells)
    if wrong := first_true(backend, no_state & ~missing):
        whose = "every network" if len(data) < count else f"network {batch.ids[wrong[0]]}"
        raise ValueError(
            f"row {wrong[1]} gives node {batch.names.shown(wrong[2])} the value "
            f"{to_host(data[wrong])}, which is not one of its states in {whose}"
        )
    filled = cells | missing.view(np.uint8) * np.uint8(MISSING)
    return Cells(xp.ascontiguousarray(filled), complete=False)


def _is_list_with_labels(data: Any) -> bool:
    return isinstance(data, list | tuple) and any(map(frames.has_labels, data))


def _is_missing(data: Array, cells: Array) -> Array:
    """MISSING, NaN (which differs from itself) or -1."""
    missing = (cells == MISSING) & (cells == data) | (data != data)
    return missing | (data == -1) if data.dtype.kind in "if" else missing


def evidence_of(batch: Batch, given: Given | None) -> tuple[Array, bool]:
    """As `Cells.states`; and whether it came with rows, so that the answer has that axis too."""
    if is_assignment(given):
        return batch.xp.asarray(assigned_states(batch, given, "given")[None, None]), False
    if not (frames.is_frame(given) or _is_list_with_labels(given)):
        given = as_array(_unmasked(given) if has_masked_cells(given) else given)
        if given.ndim == 1:
            return checked_cells(batch, given[None], "given").states, False
    return checked_cells(batch, given, "given").states, True


def is_assignment(given: Any) -> bool:
    """A dict of states is one, and a dict of columns is a frame."""
    if frames.has_labels(given):
        return frames.is_record(given)
    texts = given if isinstance(given, list | tuple) else [given]
    return given is None or all(isinstance(item, str) for item in texts)
