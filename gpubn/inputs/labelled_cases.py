"""From a frame to positions of states. Columns go by their labels, and never by their order."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.base import MISSING
from gpubn.inputs.frames import Column, Frame, RowName, column_of, frame_of
from gpubn.inputs.names import Names
from gpubn.inputs.vocabulary import (
    BLANK_WORDS,
    is_blank,
    is_null,
    listed,
    loosely,
    number_in,
    quoted,
)
from gpubn.support.arrays import Array, Ids, Ints, numbers, slices

ID_COLUMN = "network"
"""In data from several networks, it holds each row's network."""

INTERVENED_COLUMN = "intervened"
"""In data from experiments, it names the node that was forced in each row, if any was."""

_CELLS_TURNED_AT_ONCE = 2**17
_NO_NODE = -1


class Cells(NamedTuple):
    """These are cases whose labels are resolved, and whose positions are still to be checked."""

    states: Array
    """These are (count or 1, rows, nodes)."""
    has_rows: bool
    forced: NDArray[np.uint8] | None = None
    """These are the cells that were forced, if there is a column for that."""


def frame_of_cases(data: Any, names: Names) -> Frame:
    """Return the frame in `data`, unless pandas may have destroyed names in it.

    `pandas.read_csv` turns the text None or NA into NaN. Child and Insurance both have a state
    named None, and every case with it would pass for one in which that node was not observed.
    """
    frame = frame_of(data)
    if frame.row_name is None or not hasattr(data, "iloc"):
        return frame
    for at, column in enumerate(frame.columns):
        node = names.find_node(column.label) if column.has_label else None
        if node is not None:
            whose, own = f"node {names.shown(node)} has a state", names.of_states(node, 0)
        else:
            whose, own = "a node is", names.nodes if column.label == INTERVENED_COLUMN else ()
        texts = (value for value in column.values if isinstance(value, str))
        lost = {*BLANK_WORDS, "None"}.intersection(own).difference(texts)
        if lost and _has_nan(data.iloc[:, at]):
            raise ValueError(
                f"{whose} named {min(lost)!r}, which pandas may have read as NaN: pass the file's "
                "path, or read it with keep_default_na=False. If those cells are truly missing, "
                'put "" in them'
            )
    return frame


def _has_nan(cells: Any) -> bool:
    """Say whether a column has NaN. None does not count, since no reader of text leaves one."""
    return any(cell is not None for cell in cells[cells.isna()])


def cells_in(parts: Iterable[Frame], names: Names, ids: Ids, keyword: str) -> Cells:
    """Read the parts of one table. Rows that name their networks go to those, and others to all."""
    read = []
    for frame in parts:
        read.append(_rows_of(frame, names, keyword))
    states, forced, owners = (
        field[0] if len(field) == 1 or field[0] is None else np.concatenate(field)
        for field in zip(*read, strict=True)
    )
    if forced is not None and keyword != "data":
        raise ValueError(
            f"`{keyword}` has a column {INTERVENED_COLUMN!r}, which only log_prob reads: drop it"
        )
    arrangement = None if owners is None else _rows_of_each(owners, numbers(ids))
    has_rows = frame.row_name is not None
    return Cells(states[arrangement], has_rows, None if forced is None else forced[arrangement])


def _rows_of(
    frame: Frame, names: Names, keyword: str
) -> tuple[NDArray[np.uint8], NDArray[np.uint8] | None, Ints | None]:
    """Return the states, (rows, nodes), and any forced cells and ids of networks that it has.

    A node that has no column is not observed.
    """
    by_node = np.full((len(names.nodes), frame.rows), MISSING, np.uint8)
    seen: set[int] = set()
    others: dict[str, Column] = {}
    indexed = [
        column_of(label, cells)
        for label, cells in frame.row_labels
        if label is not None
        and (_heading_of(label, frame, names) or names.find_node(label) is not None)
    ]
    for column in (*frame.columns, *indexed):
        heading = _heading_of(column.label, frame, names)
        if heading is not None:
            if others.setdefault(heading, column) is not column:
                raise ValueError(f"`{keyword}` has two columns for {heading!r}")
            continue
        node = names.find_node(column.label)
        if node is None:
            _check_margin(column, frame, names, comes_first=not (seen or others))
            continue
        states = column.translated(partial(_state, names, node, keyword), np.uint8, frame.row_name)
        if node in seen:
            earlier = by_node[node]
            if ((earlier != states) & (earlier != MISSING) & (states != MISSING)).any():
                where = "" if frame.row_name is None else ", in two columns"
                raise ValueError(
                    f"`{keyword}` gives node {names.shown(node)} two different states{where}"
                )
            states &= earlier  # MISSING has every bit set
        by_node[node] = states
        seen.add(node)

    cells = np.empty((frame.rows, len(names.nodes)), np.uint8)
    for part in slices(frame.rows, len(names.nodes), _CELLS_TURNED_AT_ONCE):  # within the cache
        cells[part] = by_node[:, part].T
    intervened, ids = others.get(INTERVENED_COLUMN), others.get(ID_COLUMN)
    return (
        cells,
        None if intervened is None else _forced(cells, intervened, names, frame.row_name),
        None if ids is None else ids.translated(_network_id, np.int64, frame.row_name),
    )


def _check_margin(column: Column, frame: Frame, names: Names, comes_first: bool) -> None:
    """A column of no node must number the rows, as R and pandas do, or be a spreadsheet's blank."""
    label = column.label
    if frame.row_name is None:
        raise ValueError(names.no_node(label))
    if column.has_label:
        raise ValueError(
            f"the column {quoted(label)} names no node ({names.hint_for(label)}), and columns are "
            "matched by name: drop or rename it, or pass a plain array with the nodes in order"
        )
    if not comes_first:
        column.translated(_check_blank, np.bool_, frame.row_name)


def _check_blank(value: Any) -> None:
    if not is_blank(value):
        raise ValueError(f"a column with no label holds {quoted(value)}: name its node")


def _heading_of(label: Any, frame: Frame, names: Names) -> str | None:
    """Return which of gpubn's own columns this is, if any. A node's name comes first."""
    heading = loosely(str(label))
    if heading not in (ID_COLUMN, INTERVENED_COLUMN) or label in names.nodes:
        return None
    if names.find_node(label) is None:
        return heading
    # A node is named Network, say: the label is its own unless another column has that name.
    own_name = names.nodes[names.labelled(label)]
    return heading if any(column.label == own_name for column in frame.columns) else None


def _state(names: Names, node: int, keyword: str, value: Any) -> int:
    vocabulary = names.state_vocabulary(node)
    try:
        found = vocabulary.state(value)
    except ValueError as doubt:
        raise ValueError(f"`{keyword}`: for node {names.shown(node)}, {doubt}") from None
    if found is None:
        hint = "give its number" if names.states is None else f"it has {listed(vocabulary.names)}"
        raise ValueError(
            f"`{keyword}`: node {names.shown(node)} has no state {quoted(value)}: {hint}"
        )
    return found


def _network_id(value: Any) -> int:
    number = number_in(value)
    if number is None or not 0 <= number < 2**63 or number != int(number):
        raise ValueError(f"the column {ID_COLUMN!r} holds {quoted(value)}, which is no id")
    return int(number)


def _forced_node(names: Names, value: Any) -> int:
    with suppress(ValueError):
        return _NO_NODE if is_null(value) else names.labelled(value)
    if is_blank(value):
        return _NO_NODE
    raise ValueError(f"the column {INTERVENED_COLUMN!r} holds {quoted(value)}, which is no node")


def _forced(
    cells: NDArray[np.uint8], column: Column, names: Names, row_name: RowName | None
) -> NDArray[np.uint8]:
    nodes = column.translated(partial(_forced_node, names), np.int32, row_name)
    rows = np.flatnonzero(nodes != _NO_NODE)
    forced = np.full_like(cells, MISSING)
    forced[rows, nodes[rows]] = states = cells[rows, nodes[rows]]
    for node in nodes[rows[states == MISSING]][:1]:
        raise ValueError(f"node {names.shown(node)} is missing in a row in which it was forced")
    return forced


def _rows_of_each(owners: Ints, ids: Ints) -> Ints:
    order, each = owners.argsort(kind="stable"), len(owners) // max(1, len(ids))
    if not np.array_equal(owners[order], np.repeat(np.sort(ids), each)):
        raise ValueError(
            f"the column {ID_COLUMN!r} must give each of these networks, and no other, the same "
            "number of rows; to score every row under every network, drop that column"
        )
    return order.reshape(len(ids), each)[ids.argsort().argsort()]
