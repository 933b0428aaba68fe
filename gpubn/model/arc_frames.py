"""An adjacency matrix in a data frame, whose rows and columns may each come in any order."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.model.frames import column_labels, node_for_label
from gpubn.model.names import Names, default_node_names
from gpubn.support.arrays import Ints


def adjacency_of(frame: Any, names: Names | None) -> tuple[NDArray[Any], Names]:
    """The matrix in the order of `names`, or else of the frame's own, which it then gives too."""
    labels = column_labels(frame)
    columns = [np.asarray(frame[label]) for label in labels]
    row_labels = list(getattr(frame, "index", range(len(columns))))
    if columns and columns[0].shape == (len(columns) - 1,):  # a CSV file's column of row names
        row_labels, labels, columns = columns[0].tolist(), labels[1:], columns[1:]
    if not columns or any(column.shape != (len(columns),) for column in columns):
        raise ValueError("a frame of arcs must have a row and a column for each node")

    known_as = _names_behind(labels, names)
    column_order, in_turn = _order(labels, known_as, "column"), list(range(len(labels)))
    # pandas numbers rows that have no labels of their own. Those are in the nodes' order.
    if row_labels != in_turn or not all(isinstance(label, str) for label in labels):
        row_order = _order(row_labels, known_as, "row")
    elif names is None and all(map(str.isdecimal, labels)) and column_order.tolist() != in_turn:
        raise ValueError(
            "the frame's columns are numbered out of turn, and its rows have no labels to match: "
            "label them, or pass `names` in the rows' order"
        )
    else:
        row_order = np.array(in_turn)
    with suppress(TypeError, ValueError):  # anything else is refused with the values
        columns = [column.astype(float) if column.dtype == object else column for column in columns]
    return np.stack(columns, axis=1)[np.ix_(row_order, column_order)], names or known_as


def reordered(
    matrix: NDArray[Any], labels: list[Any], names: Names | None
) -> tuple[NDArray[Any], Names]:
    """As `adjacency_of`, for matrices whose rows and columns both have these labels."""
    known_as = _names_behind(labels, names)
    order = _order(labels, known_as, "label")
    return matrix[..., order[:, None], order], names or known_as


def _names_behind(labels: list[Any], names: Names | None) -> Names:
    """What the labels refer to: the user's `names`, nodes' numbers, or names of their own."""
    # A CSV file has an apostrophe before a name that a spreadsheet would take for a formula.
    own = Names.of(re.sub(r"^'(?=[=+\-@\t\r])", "", str(label)) for label in labels)
    if names is not None and set(names.nodes) == set(own.nodes):
        return names
    numberings = set(default_node_names(len(labels))), set(map(str, range(len(labels))))
    return Names.default(len(labels)) if set(own.nodes) in numberings else names or own


def _order(labels: Sequence[Any], names: Names, noun: str) -> Ints:
    """Where each node stands among the labels."""
    found = [node_for_label(names, label) for label in labels]
    if None in found:
        raise ValueError(
            f"the {noun} {labels[found.index(None)]!r} names none of the nodes: "
            "label rows and columns alike, or pass a plain array"
        )
    if absent := set(range(len(names.nodes))).difference(found):
        raise ValueError(
            f"there must be exactly one {noun} for each node, even one with no arcs, "
            f"and node {names.shown(min(absent))} has none"
        )
    return np.argsort(np.array(found))
