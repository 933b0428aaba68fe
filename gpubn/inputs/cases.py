"""Evidence, data and interventions, in whatever form a user has them, as checked uint8 cells.

A plain array holds positions. Anything labelled becomes a frame, and is read by the rule in
`gpubn.inputs.vocabulary`.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.backends import backend_of, first_true
from gpubn.backends.base import MISSING
from gpubn.inputs import frames
from gpubn.inputs.labelled_cases import Cells, cells_in, frame_of_cases
from gpubn.inputs.likelihoods import looks_like_weights
from gpubn.inputs.plain_cases import as_bytes, numbers_of
from gpubn.inputs.records import record_of_texts, simple_record
from gpubn.inputs.table_files import frames_in, is_path, naming
from gpubn.support.arrays import Array, to_device, to_host

if TYPE_CHECKING:
    from gpubn.model.batch import Batch

Assignment: TypeAlias = dict[Any, Any] | list[str]
"""An assignment gives some nodes a state each, as a dict or as items such as "3=0"."""

Given: TypeAlias = Any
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


def data_from(batch: "Batch", data: Any) -> Cases:
    """Return cases that are to be scored. Only these may say which node each row forced."""
    if data is None or (isinstance(data, list | tuple) and not data):
        raise ValueError(f"`data` must hold rows, or be a dict of nodes and states, not {data!r}")
    return _checked(batch, _cells(batch, data, "data"), "data")


def evidence_from(batch: "Batch", given: Given | None, keyword: str = "given") -> Cases:
    """Return the cases in `given`. None is one case in which nothing is observed."""
    if given is None:
        return Cases(batch.xp.full((1, 1, batch.nodes), MISSING, np.uint8), False, False)
    return _checked(batch, _cells(batch, given, keyword), keyword)


def evidence_in_parts(batch: "Batch", given: Given, keyword: str) -> Iterator[NDArray[np.uint8]]:
    """Yield (rows, nodes) for one network on the host: at once, or from a file in bounded parts."""
    if not is_path(given):
        yield evidence_from(batch, given, keyword).states[0]
        return
    # Once the states are listed, one that a node lacks is refused with its line in the file.
    states = tuple(map(tuple, batch.names.state_lists(batch.states[0].tolist())))
    names = replace(batch.names, states=states)
    with naming(given):
        for frame in frames_in(given, names):
            yield cells_in([frame], names, batch.ids, keyword).states[0]


def assigned_states(batch: "Batch", assignment: Given | None, keyword: str) -> NDArray[np.uint8]:
    """Return each node's state, or MISSING, on the host. It must be the same for every row."""
    if assignment is None:
        return np.full(batch.nodes, MISSING, np.uint8)
    cases = evidence_from(batch, assignment, keyword)
    if cases.has_rows:
        raise ValueError(f"here `{keyword}` must be a dict, the same for every row")
    return to_host(cases.states)[0, 0]


def forced_cells(batch: "Batch", do: Given | None, rows: int) -> Array | None:
    """Return uint8 (count or 1, rows or 1, nodes), with MISSING in the free cells; or None."""
    if do is None:
        return None
    forced, _, has_rows, _ = evidence_from(batch, do, "do")
    if forced.shape[1] not in (1, rows):
        raise ValueError(
            f"`do` has {forced.shape[1]:,} rows, and the data has {rows:,}: "
            "give it one for each, or one for all"
        )
    return forced if has_rows or (to_host(forced) != MISSING).any() else None


def _cells(batch: "Batch", data: Any, keyword: str) -> Cells:
    """Read cases of any form. No other function asks what kind of container they are in."""
    names, items = batch.names, data if isinstance(data, list | tuple) else [data]
    if (states := simple_record(data, names)) is not None:
        return Cells(states, has_rows=False)
    if is_path(data):
        with naming(data):
            return cells_in(frames_in(data, names), names, batch.ids, keyword)
    if frames.has_labels(data) or frames.are_records(data):
        try:
            return cells_in([frame_of_cases(data, names)], names, batch.ids, keyword)
        except ValueError as fault:
            if keyword == "do" or not looks_like_weights(data):
                raise
            raise ValueError(
                f"{fault}. If the fractions are soft evidence, they go in `likelihoods`, as "
                "in marginals(likelihoods={node: weights})"
            ) from None
    if all(isinstance(item, str) for item in items):
        return cells_in([record_of_texts(items, names, keyword)], names, batch.ids, keyword)
    if not any(map(frames.has_labels, items)):
        array = numbers_of(data, names, len(batch), keyword)
        return Cells(array[(None,) * (3 - array.ndim)], has_rows=array.ndim > 1)
    if not all(map(frames.has_labels, items)) or any(map(frames.is_record, items)):
        raise ValueError("a list of data must hold all frames, all records, or all plain arrays")
    if len(items) == 1:
        return _cells(batch, items[0], keyword)
    return _frame_for_each_network(batch, [frame_of_cases(item, names) for item in items], keyword)


def _frame_for_each_network(batch: "Batch", each: list[frames.Frame], keyword: str) -> Cells:
    if len(each) != len(batch):
        raise ValueError(f"there are {len(batch):,} networks, and {len(each):,} frames")
    if len({frame.rows for frame in each}) > 1:
        raise ValueError("each network's frame must have the same number of rows")
    found = [
        cells_in([frame], batch.names, batch.ids[at : at + 1], keyword)
        for at, frame in enumerate(each)
    ]
    states = np.concatenate([one.states for one in found])
    if all(one.forced is None for one in found):
        return Cells(states, True)
    free = np.full_like(states[:1], MISSING)
    forced = np.concatenate([free if one.forced is None else one.forced for one in found])
    return Cells(states, True, forced)


def _checked(batch: "Batch", found: Cells, keyword: str) -> Cases:
    """Refuse any position that is no state of its node, and bring the cells to the batch."""
    xp = batch.xp if found.has_rows else np  # one case is checked sooner on the host
    cells, altered = as_bytes(found.states)
    cells, complete = xp.ascontiguousarray(to_device(xp, cells)), True
    if len(batch) and cells.size:
        limits = batch.states.min(axis=0, keepdims=True) if len(cells) == 1 else batch.states
        backend, limits = backend_of(cells), to_device(xp, limits)
        findings = backend.analysis.check_cells(cells, limits)
        if altered or findings.any_wrong:
            lacking = first_true(backend, (cells >= limits[:, None]) & (cells != MISSING))
            first = min(cell for cell in (lacking, altered) if cell)
            raise ValueError(f"`{keyword}`: {_no_state(batch, found, *first)}")
        complete = not findings.any_missing
    forced = None if found.forced is None else to_device(batch.xp, found.forced)
    return Cases(to_device(batch.xp, cells), complete, found.has_rows, forced)


def _no_state(batch: "Batch", found: Cells, place: int, row: int, node: int) -> str:
    value = to_host(found.states[place, row, node])
    if len(found.states) == 1:  # the networks share the cell, and the one with fewest lacks it
        place = int(to_host(batch.states[:, node]).argmin())
    where = f" (row {row})" if found.has_rows else ""
    return f"node {batch.names.shown(node)} of {batch.shown(place)} has no state {value}{where}"
