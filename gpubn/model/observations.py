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
from gpubn.support.arrays import (
    Array,
    as_array,
    device_of,
    has_masked_cells,
    off_gpu,
    to_device,
    to_host,
)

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
    states, fewest = np.full(batch.nodes, MISSING, np.uint8), None
    for name, wanted in pairs:
        node, wanted = batch.names.node_number(name), off_gpu(wanted)
        if keyword == "given" and _is_unobserved(wanted):
            continue
        state, shown = batch.names.state_number(node, wanted, keyword), batch.names.shown(node)
        if states[node] not in (MISSING, state):
            raise ValueError(f"`{keyword}` gives node {shown} two different states")
        if fewest is None and len(batch):  # once, as on a GPU each look is a wait
            fewest = to_host(batch.states.min(axis=0))
        if fewest is not None and state >= fewest[node]:
            [lacking] = first_true(backend_of(batch.states), batch.states[:, node] <= state)
            raise ValueError(
                f"`{keyword}`: node {shown} of network {batch.ids[lacking]} has no state {state}"
            )
        states[node] = state
    return states


def _is_unobserved(state: Any) -> bool:
    return frames.is_null(state) or (
        isinstance(state, Real) and (state in (MISSING, -1) or math.isnan(state))
    )


def _unmasked(data: Any) -> Any:
    """With MISSING in each masked cell, in a type wide enough to hold it."""
    if not isinstance(data, np.ndarray):
        return [_unmasked(item) if has_masked_cells(item) else item for item in data]
    return np.where(np.ma.getmaskarray(data), np.uint8(MISSING), np.ma.getdata(data))


def _without_nulls(data: NDArray[np.object_]) -> NDArray[Any]:
    """Lists with None in them, and pandas' nullable columns, make arrays of objects."""
    cells = [np.nan if frames.is_null(cell) else cell for cell in data.flat]
    numeric = all(isinstance(cell, Real) for cell in cells)
    return np.array(cells).reshape(data.shape) if numeric else data


def checked_cells(batch: Batch, data: Any, keyword: str = "data") -> Cells:
    count, nodes = len(batch), batch.nodes
    if frames.is_frame(data):
        data = frames.cells_of(data, batch.names, batch.ids, every_node=keyword == "data")
    elif _is_list_with_labels(data):
        data = frames.cells_of_each(data, batch.names, batch.ids, every_node=keyword == "data")
    elif has_masked_cells(data):
        data = _unmasked(data)
    data = as_array(data)
    data = _without_nulls(data) if data.dtype == object else data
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
    return _as_states(batch, data[None] if data.ndim == 2 else data, keyword)


def _as_states(batch: Batch, data: Array, keyword: str) -> Cells:
    with device_of(data):  # a GPU lacks some of the host's types, and rounds others
        cells, altered = _as_bytes(data)
    cells = batch.xp.ascontiguousarray(to_device(batch.xp, cells))
    if not len(batch) or not data.size:
        return Cells(cells, complete=True)

    backend = backend_of(cells)
    limits = batch.states.min(axis=0, keepdims=True) if len(data) == 1 else batch.states
    found = backend.analysis.data.survey(cells, limits)
    if not found.any_wrong and not altered:
        return Cells(cells, complete=not found.any_missing)

    no_state = first_true(backend, (cells >= limits[:, None]) & (cells != MISSING))
    wrong = min(place for place in (no_state, altered) if place)
    whose = "every network" if len(data) < len(batch) else f"network {batch.ids[wrong[0]]}"
    raise ValueError(
        f"row {wrong[1]}{' of `do`' * (keyword == 'do')} gives node {batch.names.shown(wrong[2])} "
        f"the value {to_host(data[wrong])}, which is not one of its states in {whose}"
    )


def _as_bytes(data: Array) -> tuple[Array, tuple[int, ...]]:
    """The numbers as uint8, with MISSING for -1 and NaN; and the first that this alters, if any."""
    with np.errstate(invalid="ignore"):
        cells = data.astype(np.uint8, copy=False)
    if data.dtype in (np.uint8, np.bool_):
        return cells, ()
    backend, altered = backend_of(data), cells != data
    if data.dtype.kind == "f" and first_true(backend, altered):
        unknown = (data != data) | (data == -1)  # only NaN differs from itself
        cells |= unknown.view(np.uint8) * np.uint8(MISSING)
        altered = altered & ~unknown
    elif data.dtype.kind == "i":
        altered = altered & (data != -1)  # which has wrapped round to MISSING
    return cells, first_true(backend, altered)


def _is_list_with_labels(data: Any) -> bool:
    return isinstance(data, list | tuple) and any(map(frames.has_labels, data))


def evidence_of(batch: Batch, given: Given | None, keyword: str = "given") -> tuple[Array, bool]:
    """As `Cells.states`; and whether it came with rows, so that the answer has that axis too."""
    if is_assignment(given):
        return batch.xp.asarray(assigned_states(batch, given, keyword)[None, None]), False
    if not (frames.is_frame(given) or _is_list_with_labels(given)):
        given = as_array(_unmasked(given) if has_masked_cells(given) else given)
        if given.shape == (batch.nodes,):
            return checked_cells(batch, given[None], keyword).states, False
        if given.ndim < 2:
            raise ValueError(
                f"`{keyword}` must be a dict of nodes and states, or an array whose last axis has "
                f"all {batch.nodes} nodes, not one of shape {given.shape}"
            )
    return checked_cells(batch, given, keyword).states, True


def forced_cells(batch: Batch, do: Given | None, rows: int) -> Array | None:
    """uint8 (count or 1, rows or 1, nodes), with MISSING in the free cells; or None for no `do`."""
    if is_assignment(do):
        states = assigned_states(batch, do, "do")
        return None if (states == MISSING).all() else batch.xp.asarray(states[None, None])
    forced, _ = evidence_of(batch, do, "do")
    if forced.shape[1] not in (1, rows):
        raise ValueError(
            f"`do` has {forced.shape[1]:,} rows, and the data has {rows:,}: "
            "give it one for each, or one for all"
        )
    return forced


def is_assignment(given: Any) -> bool:
    """A dict of states is one, and a dict of columns is a frame."""
    if frames.has_labels(given):
        return frames.is_record(given)
    texts = given if isinstance(given, list | tuple) else [given]
    return given is None or all(isinstance(item, str) for item in texts)
