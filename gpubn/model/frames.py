"""Data frames, whose columns are matched to nodes by their labels and never by their order.

Any frame will do whose columns Arrow can read: pandas, polars, Arrow's own, or a dict of columns.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.base import MISSING
from gpubn.model.names import Names, default_node_names, finder
from gpubn.support.arrays import Ids, numbers
from gpubn.tables.prior import MAX_STATES

ID_COLUMN = "network"
"""In data from several networks, it holds each row's network."""

_READ_AS_MISSING = {"NA", "N/A", "n/a", "NaN", "nan", "None", "NULL", "null", "#N/A", "<NA>"}
"""Text that pandas and other readers of CSV turn into a missing value."""


def is_frame(data: Any) -> bool:
    # One kind of SciPy's sparse matrices is a dict too.
    columns_by_name = isinstance(data, Mapping) and not hasattr(data, "toarray")
    return columns_by_name or hasattr(data, "columns") or _has_fields(data)


def _has_fields(data: Any) -> bool:
    return isinstance(data, np.ndarray) and data.dtype.names is not None


def _labels(frame: Any) -> list[Any]:
    if isinstance(frame, Mapping | np.ndarray):
        return list(frame.dtype.names or () if isinstance(frame, np.ndarray) else frame)
    return list(frame.column_names if hasattr(frame, "column_names") else frame.columns)


def _find_node(names: Names, label: Any) -> int | None:
    """A label may carry the apostrophe that keeps a spreadsheet from running it as a formula."""
    found = names.find_node(str(label))
    return names.find_node(str(label).removeprefix("'")) if found is None else found


def cells_of(frame: Any, names: Names, ids: Ids, every_node: bool) -> NDArray[np.uint8]:
    """State numbers, or MISSING: (rows, nodes), or (networks, rows, nodes) if rows name theirs.

    Unless `every_node` must have a column, those without one are MISSING throughout.
    """
    columns: dict[int, NDArray[np.uint8]] = {}
    owners = None
    labels = _labels(frame)
    for label in labels:
        holds_ids = label == ID_COLUMN and ID_COLUMN not in names.nodes
        node = None if holds_ids else _find_node(names, label)
        if node is None and not holds_ids:
            raise ValueError(
                f"the column {label!r} names no node, and columns are matched by name: drop or "
                "rename it, or pass a plain array with the nodes in order"
            )
        if node in columns or labels.count(label) > 1:
            raise ValueError(f"the data has two columns for {label!r}")
        if node is None:
            owners = np.asarray(frame[label])
        else:
            columns[node] = _states_in(frame[label], names, node)
    absent = [node for node in range(len(names.nodes)) if node not in columns]
    if absent and (every_node or not columns):
        raise ValueError(
            f"the data has no column for node {names.shown(absent[0])}: "
            "if it is not observed, give it a column of missing values"
        )
    rows, *others = set(map(len, columns.values()))
    if others:
        raise ValueError("the data's columns differ in length")
    cells = np.full((rows, len(names.nodes)), MISSING, np.uint8)
    for node, states in columns.items():
        cells[:, node] = states
    return cells if owners is None else _by_network(cells, owners, numbers(ids))


def _by_network(
    cells: NDArray[np.uint8], owners: NDArray[Any], ids: NDArray[Any]
) -> NDArray[np.uint8]:
    order, each = owners.argsort(kind="stable"), len(owners) // max(1, len(ids))
    if not np.array_equal(owners[order], np.repeat(np.sort(ids), each)):
        raise ValueError(
            f"the column {ID_COLUMN!r} must give each of these networks, and no other, the same "
            "number of rows; to score every row under every network, drop that column"
        )
    return cells[order.reshape(len(ids), each)[ids.argsort().argsort()]]


def _states_in(column: Any, names: Names, node: int) -> NDArray[np.uint8]:
    """Each distinct value is looked up once."""
    import pyarrow as pa

    try:
        values = (
            column if isinstance(column, pa.ChunkedArray) else pa.array(column, from_pandas=True)
        )
        values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
        declared = values.dictionary.to_pylist() if pa.types.is_dictionary(values.type) else []
        coded = (values.dictionary_decode() if declared else values).dictionary_encode()
    except (pa.ArrowException, TypeError) as error:
        raise ValueError(
            f"the column of node {names.shown(node)} must be a list of state names, or of state "
            f"numbers ({error})"
        ) from None
    distinct, own = coded.dictionary.to_pylist(), names.of_states(node, MAX_STATES)
    lost = _READ_AS_MISSING.intersection(own).difference(distinct, declared)
    if coded.null_count and lost:
        raise ValueError(
            f"node {names.shown(node)} has a state named {min(lost)!r}, which may have been read "
            "as a missing value: read the file with keep_default_na=False, or use Parquet"
        )
    if all(isinstance(value, str | bool) for value in distinct):
        states = [_named_state(value, names, node) for value in distinct]
    else:
        states = _numeric_states(distinct, names, node, pa.types.is_uint8(values.type))
    indices = coded.indices.cast(pa.int64()).fill_null(len(distinct))
    return np.array([*states, MISSING], np.uint8)[indices.to_numpy()]


def _named_state(value: str | bool, names: Names, node: int) -> int:
    own = names.of_states(node, MAX_STATES)
    for text in (str(value), str(value).removeprefix("'")):
        if (found := finder(own).find(text)) is not None:
            return found
    if isinstance(value, bool) and names.states is None:
        return int(value)
    return MISSING if value == "" else names.state_number(node, value, "data")


def _numeric_states(values: list[Any], names: Names, node: int, from_gpubn: bool) -> list[int]:
    """Numbers may be state numbers, or names such as "1" and "2" that a reader took for numbers."""
    own = names.of_states(node, MAX_STATES)
    numerals: dict[Any, int] = {}
    for state, name in enumerate(own):
        with suppress(ValueError):
            numerals[float(name)] = len(own) if float(name) in numerals else state
    missing = {-1: MISSING, MISSING: MISSING}
    readings = [missing | {state: state for state in range(len(own))}]
    if numerals and not from_gpubn:
        readings.append(missing | {value: at for value, at in numerals.items() if at < len(own)})
    possible = {
        tuple(reading[value] for value in values)
        for reading in readings
        if all(value in reading for value in values)
    }
    if len(possible) > 1:
        raise ValueError(
            f"the numbers in the column of node {names.shown(node)} could be its states' names "
            f"({', '.join(own)}) or their positions: give names as text (dtype=str), or positions "
            "as uint8"
        )
    if not possible:
        wrong = next(value for value in values if value not in readings[-1])
        raise ValueError(
            f"the data gives node {names.shown(node)} the value {wrong}, "
            "which is not one of its states"
        )
    return list(possible.pop())


def adjacency_of(frame: Any, names: Names | None) -> tuple[NDArray[Any], Names]:
    """The matrix in the order of `names`, or else of the frame's own, which it then gives too."""
    labels = _labels(frame)
    columns = [np.asarray(frame[label]) for label in labels]
    row_labels = list(getattr(frame, "index", ()))
    if columns and len(columns) == len(columns[0]) + 1:  # as read from a CSV file with row names
        row_labels, labels, columns = columns[0].tolist(), labels[1:], columns[1:]
    if not columns or any(column.shape != (len(columns),) for column in columns):
        raise ValueError("a frame of arcs must have a row and a column for each node")

    own = Names.of(labels)
    ordinary = (set(default_node_names(len(labels))), set(map(str, range(len(labels)))))
    if set(own.nodes) in ordinary:
        own = Names.default(len(labels))
    # Rows with no labels of their own are in the nodes' order. pandas numbers such rows.
    unlabelled = row_labels in ([], list(range(len(labels))))
    if own.are_default or not unlabelled or list(range(len(labels))) == labels:
        row_order = _order(row_labels or range(len(labels)), own, "row")
    else:
        row_order = np.arange(len(labels))
    with suppress(TypeError, ValueError):  # anything else is refused with the values
        columns = [column.astype(float) if column.dtype == object else column for column in columns]
    matrix = np.stack(columns, axis=1)[np.ix_(row_order, _order(labels, own, "column"))]
    if names is None or own.are_default:
        return matrix, names or own
    order = _order(own.nodes, names, "column")
    return matrix[np.ix_(order, order)], names


def _order(labels: Any, names: Names, noun: str) -> NDArray[np.int64]:
    """Where each node stands among the labels."""
    found = [_find_node(names, label) for label in labels]
    if None in found:
        raise ValueError(
            f"the frame's {noun} {list(labels)[found.index(None)]!r} names none of its nodes: "
            "label rows and columns alike, or pass a plain array"
        )
    if len(set(found)) != len(names.nodes):
        raise ValueError(f"the frame must have exactly one {noun} for each node")
    return np.argsort(np.array(found))
