"""Data frames, whose columns are matched to nodes by their labels and never by their order.

Any frame will do whose columns Arrow can read: pandas, polars, Arrow's own, or a dict of columns.
"""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.base import MISSING
from gpubn.model.names import Names, finder, loosely
from gpubn.support.arrays import Ids, numbers, off_gpu
from gpubn.tables.prior import MAX_STATES

ID_COLUMN = "network"
"""In data from several networks, it holds each row's network."""

INTERVENED_COLUMN = "intervened"
"""In data from experiments, it names the node that was forced in each row, if any was."""

_READ_AS_MISSING = {"NA", "N/A", "n/a", "NaN", "nan", "None", "NULL", "null", "#N/A", "<NA>"}
"""Text that pandas and other readers of CSV turn into a missing value."""
_MAY_BE_LOST = (
    "which may have been read as a missing value: "
    "read the file with keep_default_na=False, or use Parquet"
)


def is_frame(data: Any) -> bool:
    # One kind of SciPy's sparse matrices is a dict too.
    columns_by_name = isinstance(data, Mapping) and not hasattr(data, "toarray")
    return columns_by_name or hasattr(data, "columns") or _has_fields(data)


def _has_fields(data: Any) -> bool:
    return isinstance(data, np.ndarray) and data.dtype.names is not None


def column_labels(frame: Any) -> list[Any]:
    if isinstance(frame, Mapping | np.ndarray):
        return list(frame.dtype.names or () if isinstance(frame, np.ndarray) else frame)
    return list(frame.column_names if hasattr(frame, "column_names") else frame.columns)


def node_for_label(names: Names, label: Any) -> int | None:
    """A label may carry the apostrophe that keeps a spreadsheet from running it as a formula."""
    found = names.find_node(str(label))
    return names.find_node(str(label).removeprefix("'")) if found is None else found


def _label_of(frame: Any, names: Names, heading: str) -> Any:
    """That of one of gpubn's own columns, or None. A node's name comes before a near match."""
    labels = column_labels(frame)
    if heading in labels:
        return None if heading in names.nodes else heading
    near = (label for label in labels if loosely(str(label)) == heading)
    return next((label for label in near if node_for_label(names, label) is None), None)


def has_labels(data: Any) -> bool:
    """Whether it is a frame, a dict or a pandas Series, whose order must not be relied on."""
    return is_frame(data) or (hasattr(data, "items") and not hasattr(data, "toarray"))


def is_null(value: Any) -> bool:
    """Whether it is None, or what pandas or a masked array gives for an empty cell."""
    nulls = (("pandas", "NA"), ("numpy.ma", "masked"))
    return value is None or any(
        value is getattr(sys.modules.get(module), name, None) for module, name in nulls
    )


def is_record(data: Any) -> bool:
    """Whether it has one value for each label, and not a column."""
    if not has_labels(data) or hasattr(data, "columns") or _has_fields(data):
        return False
    return not any(
        isinstance(value, list | tuple | range) or getattr(value, "shape", ())
        for _, value in data.items()
    )


def cells_of_each(
    items: Sequence[Any], names: Names, ids: Ids, every_node: bool
) -> NDArray[np.uint8]:
    """As `cells_of`, from a record for each row, or else a frame for each network."""
    if all(map(is_record, items)):
        labels = dict.fromkeys(label for item in items for label, _ in item.items())
        labels = labels or {names.nodes[0]: None}  # rows with nothing observed are still rows
        columns = {label: [item.get(label) for item in items] for label in labels}
        return cells_of(columns, names, ids, every_node)
    if not all(map(is_frame, items)):
        raise ValueError("a list of data must hold all frames, all records, or all plain arrays")
    own_ids = [ids[at : at + 1] if len(items) == len(ids) else ids for at in range(len(items))]
    each = [
        cells_of(item, names, own, every_node) for item, own in zip(items, own_ids, strict=True)
    ]
    return np.stack([cells.reshape(-1, len(names.nodes)) for cells in each])


def cells_of(frame: Any, names: Names, ids: Ids, every_node: bool) -> NDArray[np.uint8]:
    """State numbers, or MISSING: (rows, nodes), or (networks, rows, nodes) if rows name theirs.

    Unless `every_node` must have a column, those without one are MISSING throughout.
    """
    columns: dict[int, NDArray[np.uint8]] = {}
    owners = None
    labels, id_label = column_labels(frame), _label_of(frame, names, ID_COLUMN)
    for label in labels:
        holds_ids = id_label is not None and label == id_label
        node = None if holds_ids else node_for_label(names, label)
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


def has_interventions(data: Any, names: Names) -> bool:
    return is_frame(data) and _label_of(data, names, INTERVENED_COLUMN) is not None


def cells_and_interventions(
    frame: Any, names: Names, ids: Ids
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The cells of a frame that `has_interventions`, and its `do` as an array."""
    import pyarrow as pa

    apart = [_label_of(frame, names, heading) for heading in (INTERVENED_COLUMN, ID_COLUMN)]
    intervened_label, id_label = apart
    of_nodes = {label: frame[label] for label in column_labels(frame) if label not in apart}
    cells = cells_of(of_nodes, names, ids, every_node=True)
    forced = np.full_like(cells, MISSING)
    column = _one_array(frame[intervened_label])
    coded = column.cast(pa.string()).dictionary_encode()
    labels = coded.dictionary.to_pylist()
    declared = column.dictionary.to_pylist() if pa.types.is_dictionary(column.type) else []
    lost = _READ_AS_MISSING.intersection(names.nodes).difference(labels, declared)
    if coded.null_count and lost:
        raise ValueError(f"a node is named {min(lost)!r}, {_MAY_BE_LOST}")
    for code, label in enumerate(labels):
        if (node := node_for_label(names, label)) is None and label.strip():
            raise ValueError(f"the column {INTERVENED_COLUMN!r} holds {label!r}, which is no node")
        if node is not None:
            rows = coded.indices.fill_null(-1).to_numpy() == code
            forced[rows, node] = cells[rows, node]
            if (cells[rows, node] == MISSING).any():
                raise ValueError(
                    f"node {names.shown(node)} is missing in a row in which it was forced"
                )
    if id_label is None:
        return cells, forced
    owners = np.asarray(frame[id_label])
    return _by_network(cells, owners, numbers(ids)), _by_network(forced, owners, numbers(ids))


def _one_array(column: Any) -> Any:
    """As an Arrow array, in which NaN is a null."""
    import pyarrow as pa

    if isinstance(column, str):
        raise TypeError("it is one piece of text")
    if not isinstance(column, pa.Array):  # Arrow's raise if asked where their text is
        column = off_gpu(column)
    values = column if isinstance(column, pa.ChunkedArray) else pa.array(column, from_pandas=True)
    if pa.types.is_null(values.type):  # with no type, Arrow would code the null as a value
        values = values.cast(pa.string())
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def _by_network(
    cells: NDArray[np.uint8], owners: NDArray[Any], ids: NDArray[Any]
) -> NDArray[np.uint8]:
    with suppress(TypeError, ValueError):  # ids that were read as text
        owners = owners.astype(np.int64) if owners.dtype.kind in "OU" else owners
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
        values = _one_array(column)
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
            f"node {names.shown(node)} has a state named {min(lost)!r}, {_MAY_BE_LOST}"
        )
    if all(isinstance(value, str | bool) for value in distinct):
        states = [_named_state(value, names, node) for value in distinct]
    else:
        states = _numeric_states(distinct, names, node, pa.types.is_uint8(values.type))
    indices = coded.indices.cast(pa.int64()).fill_null(len(distinct))
    return np.array([*states, MISSING], np.uint8)[indices.to_numpy()]


def _named_state(value: str | bool, names: Names, node: int) -> int:
    own = names.of_states(node, MAX_STATES)
    if isinstance(value, bool) and [name.lower() for name in own].count(str(value).lower()) > 1:
        raise ValueError(
            _read_as_text(names, node, f"{value} could be more than one of its states")
        )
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
    for value in values if not from_gpubn else ():
        if numerals.get(value) == len(own):
            raise ValueError(
                _read_as_text(names, node, f"{value} could be more than one of its states")
            )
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
        doubt = f"the numbers could be its states' names ({', '.join(own)}) or their positions"
        raise ValueError(_read_as_text(names, node, doubt) + ", or positions as uint8")
    if not possible:
        wrong = next(value for value in values if value not in readings[-1])
        raise ValueError(
            f"the data gives node {names.shown(node)} the value {wrong}, "
            "which is not one of its states"
        )
    return list(possible.pop())


def _read_as_text(names: Names, node: int, doubt: str) -> str:
    return f"in the column of node {names.shown(node)}, {doubt}: give names as text (dtype=str)"
