"""Adjacency matrices with labels, whose rows and columns may each come in any order."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.inputs.frames import Frame
from gpubn.inputs.names import Names, default_node_names
from gpubn.inputs.vocabulary import number_in, quoted, spelling
from gpubn.support.arrays import Ints


def adjacency_of(
    frame: Frame, index: Sequence[Any] | None, names: Names | None
) -> tuple[NDArray[np.bool_], Names]:
    """Return the matrix in the order of `names`, or else of the frame's own, and those names.

    The rows' labels are in a first column, or else in `index`. Rows with no labels, or that are
    merely numbered in turn, are in the order of the frame's columns.
    """
    columns = frame.columns
    has_row_names = len(columns) == frame.rows + 1
    if has_row_names:
        first, *columns = columns
    if frame.first_row is None or not columns or len(columns) != frame.rows:
        raise ValueError("a frame of arcs must have a row and a column for each node")
    labels = [column.label for column in columns]
    if has_row_names:  # pandas numbers rows from 0, and R from 1
        index = first.cells()
        spelled = list(map(spelling, index))
        numbered = spelled in (list(range(frame.rows)), list(range(1, frame.rows + 1)))
        index = None if numbered and set(spelled) != set(map(spelling, labels)) else index
    elif index == list(range(frame.rows)) and set(index) != set(labels):
        index = None

    known_as = _names_behind(labels, names)
    column_order = _order(labels, known_as, "column")
    row_order = column_order if index is None else _order(index, known_as, "row")
    arcs = [column.translated(partial(_is_arc, column.label), np.bool_) for column in columns]
    return np.stack(arcs, axis=1)[np.ix_(row_order, column_order)], names or known_as


def _is_arc(label: Any, value: Any) -> bool:
    number = number_in(value)
    if number not in (0, 1):
        raise ValueError(f"the column {quoted(label)} has {quoted(value)}, not 0 or 1")
    return number == 1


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
    if absent := set(range(len(names.nodes))).difference(found):
        raise ValueError(
            f"there must be exactly one {noun} for each node, even one with no arcs, "
            f"and node {names.shown(min(absent))} has none"
        )
    if len(found) > len(names.nodes):
        twice = next(node for node in found if node is not None and found.count(node) > 1)
        raise ValueError(f"node {names.shown(twice)} has two {noun}s")
    return np.argsort(np.array(found))
