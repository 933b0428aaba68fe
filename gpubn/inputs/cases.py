"""Evidence, data and interventions, in whatever form a user has them, as checked uint8 cells.

A plain array holds positions. Anything labelled becomes a frame, and is read by the rule in
`gpubn.inputs.vocabulary`.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.backends import backend_of, first_true
from gpubn.backends.base import MISSING
from gpubn.inputs import frames
from gpubn.inputs.assignments import record_of_texts
from gpubn.inputs.batch_like import BatchLike
from gpubn.inputs.labelled_cases import INTERVENED_COLUMN, by_network, rows_of
from gpubn.inputs.likelihoods import looks_like_weights
from gpubn.inputs.lost_names import check_for_lost_names
from gpubn.inputs.names import Names, State
from gpubn.inputs.plain_cases import as_bytes, numbers_of
from gpubn.inputs.simple_records import simple_record
from gpubn.inputs.table_files import frames_in, is_path, naming
from gpubn.support.arrays import Array, Ids, to_device, to_host

Assignment: TypeAlias = Mapping[Any, State] | list[str]
"""An assignment gives some nodes a state each, as a dict or as items such as "3=0"."""

Given: TypeAlias = Assignment | Array
"""Evidence is an assignment; or an array, a frame or a file's path like data, with gaps."""


class Cases(NamedTuple):
    states: Array
    """This uint8 (count or 1, rows, nodes) is on the batch's device, with MISSING for gaps."""
    complete: bool
    """This is true if no cell is MISSING."""
    has_rows: bool
    """If they came with an axis of rows, the answer has that axis too."""
    forced: Array | None = None
    """This is like `states`, if the data has a column naming the node forced in each row."""


class _Numbers(NamedTuple):
    """These are cases whose labels are resolved, and whose positions are still to be checked."""

    states: Array
    has_rows: bool
    forced: NDArray[np.uint8] | None = None


def data_from(batch: BatchLike, data: Any) -> Cases:
    """Return cases that are to be scored. Only these may say which node each row forced."""
    if data is None or (isinstance(data, list | tuple) and not data):
        raise ValueError(f"`data` must hold rows, or be a dict of nodes and states, not {data!r}")
    return _on_device(batch, _numbers(batch, data, "data"), "data")


def evidence_from(batch: BatchLike, given: Given | None, keyword: str = "given") -> Cases:
    """Return the cases in `given`. None is one case in which nothing is observed."""
    return _on_device(batch, _evidence(batch, given, keyword), keyword)


def evidence_in_parts(batch: BatchLike, given: Given, keyword: str) -> Iterator[Array]:
    """Yield `Cases.states` for one network: all at once, or from a file in bounded parts."""
    if not is_path(given):
        yield evidence_from(batch, given, keyword).states
        return
    path: Any = given
    with naming(path):
        for frame in frames_in(path, batch.names):
            found = _unforced(_labelled([frame], batch.names, batch.ids, keyword), keyword)
            yield _on_device(batch, found, keyword).states


def assigned_states(batch: BatchLike, assignment: Given | None, keyword: str) -> NDArray[np.uint8]:
    """Return each node's state, or MISSING, on the host. It must be the same for every row."""
    if assignment is None:
        return np.full(batch.nodes, MISSING, np.uint8)
    found = _evidence(batch, assignment, keyword)
    if found.has_rows:
        raise ValueError(f"here `{keyword}` must be a dict, the same for every row")
    return _checked_case(batch, found.states, keyword)


def forced_cells(batch: BatchLike, do: Given | None, rows: int) -> Array | None:
    """Return uint8 (count or 1, rows or 1, nodes), with MISSING in the free cells; or None."""
    found = _evidence(batch, do, "do")
    if not found.has_rows:
        states = _checked_case(batch, found.states, "do")
        return None if (states == MISSING).all() else batch.xp.asarray(states[None, None])
    forced = _on_device(batch, found, "do").states
    if forced.shape[1] not in (1, rows):
        raise ValueError(
            f"`do` has {forced.shape[1]:,} rows, and the data has {rows:,}: "
            "give it one for each, or one for all"
        )
    return forced


def _evidence(batch: BatchLike, given: Given | None, keyword: str) -> _Numbers:
    return _unforced(_numbers(batch, {} if given is None else given, keyword), keyword)


def _unforced(found: _Numbers, keyword: str) -> _Numbers:
    if found.forced is not None:
        raise ValueError(
            f"`{keyword}` has a column {INTERVENED_COLUMN!r}, which only log_prob reads: drop it"
        )
    return found


def _numbers(batch: BatchLike, data: Any, keyword: str) -> _Numbers:
    """No other function asks what kind of container the cases are in."""
    names, items = batch.names, data if isinstance(data, list | tuple) else [data]
    if (cells := simple_record(data, names)) is not None:
        return _Numbers(cells, has_rows=False)
    if is_path(data):
        with naming(data):
            return _labelled(frames_in(data, names), names, batch.ids, keyword)
    if frames.has_labels(data):
        try:
            return _labelled([_frame_of(data, names)], names, batch.ids, keyword)
        except ValueError as fault:
            if keyword == "do" or not looks_like_weights(data, names):
                raise
            raise ValueError(
                f"{fault}. A list of fractions is soft evidence, which goes in `likelihoods`, as "
                "in marginals(likelihoods={node: weights})"
            ) from None
    if all(isinstance(item, str) for item in items):
        return _labelled([record_of_texts(items, names, keyword)], names, batch.ids, keyword)
    if not any(map(frames.has_labels, items)):
        array = numbers_of(batch, data, keyword)
        return _Numbers(array[(None,) * (3 - array.ndim)], has_rows=array.ndim > 1)
    if frames.are_records(items):
        return _labelled([frames.frame_of_records(items)], names, batch.ids, keyword)
    if not all(map(frames.has_labels, items)) or any(map(frames.is_record, items)):
        raise ValueError("a list of data must hold all frames, all records, or all plain arrays")
    return _frame_for_each_network(batch, [_frame_of(item, names) for item in items], keyword)


def _frame_of(data: Any, names: Names) -> frames.Frame:
    frame = frames.frame_of(data)
    check_for_lost_names(data, frame, names)
    return frame


def _labelled(parts: Iterable[frames.Frame], names: Names, ids: Ids, keyword: str) -> _Numbers:
    rows, has_rows = [], True
    for part in parts:
        rows.append(rows_of(part, names, keyword))
        has_rows = part.row_name is not None
    states, forced = by_network(rows, ids)
    return _Numbers(states, has_rows, forced)


def _frame_for_each_network(batch: BatchLike, each: list[frames.Frame], keyword: str) -> _Numbers:
    if len(each) not in (1, len(batch)):
        raise ValueError(f"there are {len(batch):,} networks, and {len(each):,} frames")
    if len(each) == 1:
        return _labelled(each, batch.names, batch.ids, keyword)
    if len({frame.rows for frame in each}) > 1:
        raise ValueError("each network's frame must have the same number of rows")
    found = [
        _labelled([frame], batch.names, batch.ids[at : at + 1], keyword)
        for at, frame in enumerate(each)
    ]
    states = np.concatenate([one.states for one in found])
    if all(one.forced is None for one in found):
        return _Numbers(states, True)
    free = np.full_like(states[:1], MISSING)
    forced = np.concatenate([free if one.forced is None else one.forced for one in found])
    return _Numbers(states, True, forced)


def _on_device(batch: BatchLike, found: _Numbers, keyword: str) -> Cases:
    xp, forced = batch.xp, None if found.forced is None else to_device(batch.xp, found.forced)
    if found.has_rows:
        return Cases(*_checked_rows(batch, found.states, keyword), True, forced)
    states = _checked_case(batch, found.states, keyword)
    return Cases(xp.asarray(states[None, None]), MISSING not in states, False, forced)


def _checked_case(batch: BatchLike, data: Array, keyword: str) -> NDArray[np.uint8]:
    """Check one case on the host, which is quicker than a GPU is for so few cells."""
    values = to_host(data)[0, 0]
    states, altered = as_bytes(values)
    for node in altered:
        raise ValueError(f"`{keyword}`: node {batch.names.shown(node)} has no state {values[node]}")
    if len(batch) and (states != MISSING).any():
        fewest = to_host(batch.states.min(axis=0))
        for node in np.flatnonzero((states >= fewest) & (states != MISSING)).tolist()[:1]:
            state = int(states[node])
            [lacking] = first_true(backend_of(batch.states), batch.states[:, node] <= state)
            raise ValueError(
                f"`{keyword}`: node {batch.names.shown(node)} of {batch.shown(lacking)} "
                f"has no state {state}"
            )
    return states


def _checked_rows(batch: BatchLike, data: Array, keyword: str) -> tuple[Array, bool]:
    """Return the cells on the batch's device, and whether none is MISSING."""
    cells, altered = as_bytes(data)
    cells = batch.xp.ascontiguousarray(to_device(batch.xp, cells))
    if not len(batch) or not data.size:
        return cells, True

    backend = backend_of(cells)
    limits = batch.states.min(axis=0, keepdims=True) if len(data) == 1 else batch.states
    found = backend.analysis.data.survey(cells, limits)
    if not found.any_wrong and not altered:
        return cells, not found.any_missing

    no_state = first_true(backend, (cells >= limits[:, None]) & (cells != MISSING))
    wrong = min(found for found in (no_state, altered) if found)
    whose = "every network" if len(data) < len(batch) else batch.shown(wrong[0])
    raise ValueError(
        f"row {wrong[1]}{' of `do`' * (keyword == 'do')} gives node {batch.names.shown(wrong[2])} "
        f"the value {to_host(data[wrong])}, which is not one of its states in {whose}"
    )
