"""Adjacency matrices with labels, whose rows and columns may each come in any order."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.inputs.frames import Column, Frame, column_of
from gpubn.inputs.names import Names, default_node_names
from gpubn.inputs.vocabulary import is_blank, number_in, quoted, spelling
from gpubn.support.arrays import Ints

_BLANK, _OTHER = -1, -2


def adjacency_of(frame: Frame, names: Names | None) -> tuple[NDArray[np.bool_], Names]:
    """Return the matrix in the order of `names`, or else of the frame's own, and those names.

    The rows' labels are in a first column, or else in the index. Rows with no labels, or that are
    merely numbered in turn, are in the order of the frame's columns.
    """
    columns = frame.columns
    cells = np.zeros((len(columns), frame.rows), np.int8)
    for at, column in enumerate(columns):
        cells[at] = column.translated(_cell, np.int8, None)
    # A spreadsheet may leave empty columns and rows around the matrix.
    filled = cells != _BLANK
    kept = [at for at, column in enumerate(columns) if column.has_label or filled[at].any()]
    rows = np.flatnonzero(filled.any(axis=0)).tolist()
    has_spare = len(kept) == len(rows) + 1
    if has_spare and all(_cell(columns[at].label) >= 0 for at in kept):
        # A file with no header, whose first row was taken for one, is a plain array.
        plain = np.array([[_cell(columns[at].label), *cells[at, rows]] for at in kept]).T
        if (plain >= 0).all():
            return plain == 1, names or Names.default(len(plain))
    # A labelled column of nothing but 0 and 1 is a node's, so then a row is lacking.
    if has_spare and columns[kept[0]].has_label and (cells[kept[0], rows] >= 0).all():
        has_spare = False
    first = columns[kept.pop(0)] if has_spare else None
    if frame.row_name is None or not kept or len(kept) != len(rows):
        raise ValueError("a frame of arcs must have a row and a column for each node")

    labels = [columns[at].label for at in kept]
    index = None
    if first is not None:
        index = _row_names(_values(first, rows), labels)
    elif frame.row_labels:
        index = _values(column_of(*frame.row_labels[-1]), rows)
        # pandas numbers rows that have no labels, unless the columns have those very numbers.
        if index != rows:
            index = _row_names(index, labels)
        elif set(index) != set(labels):
            index = None
    known_as = _names_behind(labels, names)
    column_order = _order(labels, known_as, "column")
    row_order = column_order if index is None else _order(index, known_as, "row")

    matrix = cells[kept].take(rows, axis=1).T
    for row, at in np.argwhere(matrix < 0)[:1]:
        column = columns[kept[at]]
        value, where = column.values[column.codes[rows[row]]], frame.row_name(rows[row])
        raise ValueError(
            f"the column {quoted(column.label)} has {quoted(value)}, not 0 or 1 ({where})"
        )
    return matrix[np.ix_(row_order, column_order)] == 1, names or known_as


def _cell(value: Any) -> int:
    number = number_in(value)
    return int(number == 1) if number in (0, 1) else _BLANK if is_blank(value) else _OTHER


def _values(column: Column, rows: list[int]) -> list[Any]:
    return [column.values[code] for code in column.codes[rows]]


def _row_names(values: list[Any], labels: list[Any]) -> list[Any] | None:
    """Return a first column's values, unless they only count the rows, as pandas and R do."""
    spelled = list(map(spelling, values))
    counts = any(spelled == list(range(first, first + len(values))) for first in (0, 1))
    return None if counts and set(spelled) != set(map(spelling, labels)) else values


def order_of(labels: Sequence[Any], names: Names | None) -> tuple[Ints, Names]:
    """Return where each node stands among the labels, and the names: `names`, or their own."""
    known_as = _names_behind(labels, names)
    return _order(labels, known_as, "label"), names or known_as


def _names_behind(labels: Sequence[Any], names: Names | None) -> Names:
    """Return what the labels refer to: `names`, the nodes' numbers, or names of their own."""
    # A CSV file has an apostrophe before a name that a spreadsheet would take for a formula.
    own = Names.of(re.sub(r"^'(?=[=+\-@\t\r])", "", str(label)) for label in labels)
    if names is not None and set(names.nodes) == set(own.nodes):
        return names
    nodes = len(labels)
    numbered = names is None and set(map(spelling, labels)) == set(range(nodes))
    if numbered or set(own.nodes) == set(default_node_names(nodes)):
        return Names.default(nodes)
    return names or own


def _order(labels: Sequence[Any], names: Names, noun: str) -> Ints:
    found = [names.find_node(label) for label in labels]
    if None in found:
        raise ValueError(
            f"the {noun} {quoted(labels[found.index(None)])} names none of the nodes: "
            "label rows and columns alike, or pass a plain array"
        )
    for node, count in enumerate(np.bincount(np.array(found), minlength=len(names.nodes))):
        if count != 1:
            raise ValueError(
                f"there must be exactly one {noun} for each node, even one with no arcs, "
                f"and node {names.shown(node)} has {count or 'none'}"
            )
    return np.argsort(np.array(found))
