"""Every labelled container, as one kind of frame.

A pandas, polars or Arrow table, a dict of columns, a structured array, a dict, a Series or a named
tuple of single values, and a list of those all become a `Frame`. It keeps the values as they were
given, and says nothing of what they mean.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.inputs.vocabulary import plain_value, quoted
from gpubn.support.arrays import off_gpu

RowName: TypeAlias = Callable[[int], str]
"""It tells a user where a row is, such as "row 3" or "line 5"."""

_NO_LABEL = re.compile(r"\s*|Unnamed: \d+|\.\.\.\d+")
"""A column with no label has one like this, in a file or once pandas or R has read that."""


class Column(NamedTuple):
    """Each distinct value is held once, so that its meaning is worked out once."""

    label: Any
    values: Sequence[Any]
    """Some may be in no row, as a category may be."""
    codes: NDArray[np.integer[Any]]
    """These give, for each row, the position of its value."""

    def translated(
        self, meaning: Callable[[Any], Any], dtype: type[np.generic], row_name: RowName | None
    ) -> NDArray[Any]:
        """Return each row's meaning.

        If `meaning` raises ValueError, so does this, for the first row with such a value.
        """
        table, faults = np.zeros(len(self.values), dtype), {}
        for code, value in enumerate(self.values):
            try:
                table[code] = meaning(value)
            except ValueError as fault:
                faults[code] = fault
        for row in np.flatnonzero(np.isin(self.codes, list(faults)))[:1] if faults else ():
            where = "" if row_name is None else f" ({row_name(int(row))})"
            raise ValueError(f"{faults[self.codes[row]]}{where}")
        return table.take(self.codes)

    @property
    def has_label(self) -> bool:
        return not _NO_LABEL.fullmatch(str(self.label))


class Frame(NamedTuple):
    columns: list[Column]
    rows: int
    row_name: RowName | None = "row {}".format
    """It is None for a record, which has no axis of rows."""
    row_labels: Sequence[tuple[Any, Any]] = ()
    """These are the levels of a pandas index, each with its name and its cells."""


def is_record(data: Any) -> bool:
    """Say whether `data` holds one value for each label, as a dict or a pandas Series may."""
    if hasattr(data, "columns") or _has_fields(data) or not has_labels(data):
        return False
    return all(_is_one_value(value) for _, value in _labelled_items(data))


def are_records(data: Any) -> bool:
    return isinstance(data, list | tuple) and bool(data) and all(map(is_record, data))


def _is_one_value(value: Any) -> bool:
    if isinstance(value, str | bytes) or not isinstance(value, Sized):
        return True
    return getattr(value, "ndim", None) == 0


def has_labels(data: Any) -> bool:
    """Say whether the parts of `data` go by their labels, and never by their order."""
    if hasattr(data, "toarray"):  # one kind of SciPy's sparse matrices is a dict too
        return False
    return hasattr(data, "items") or hasattr(data, "columns") or bool(_field_names(data))


def _field_names(data: Any) -> tuple[str, ...]:
    if isinstance(data, tuple):
        return getattr(data, "_fields", ())
    return (data.dtype.names or ()) if isinstance(data, np.ndarray | np.void) else ()


def _has_fields(data: Any) -> bool:
    return bool(_field_names(data)) and getattr(data, "ndim", 0) > 0


def _labelled_items(data: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(data, tuple):
        return zip(_field_names(data), data, strict=True)
    if hasattr(data, "items"):
        return data.items()
    return ((label, data[label]) for label in _field_names(data) or data.columns)


def record_of(pairs: Iterable[tuple[Any, Any]]) -> Frame:
    """Return the frame that has these labels, each with one value."""
    codes = np.zeros(1, np.intp)
    return Frame([Column(label, [plain_value(value)], codes) for label, value in pairs], 1, None)


def frame_of(data: Any) -> Frame:
    """Return the frame in anything that `has_labels`, or in a list of records."""
    if not has_labels(data):
        return _frame_of_records(data)
    if is_record(data):
        return record_of(_labelled_items(data))
    if hasattr(data, "column_names"):
        return frame_of_arrow(data, 0, len(data))
    items = list(_labelled_items(data))
    columns = [column_of(label, cells) for label, cells in items]
    lengths = {len(column.codes) for column in columns}
    if len(lengths) > 1:
        raise ValueError("the columns differ in length")
    rows = lengths.pop() if lengths else len(data)
    return Frame(columns, rows, row_labels=_shared_index([cells for _, cells in items] or [data]))


def _shared_index(columns: list[Any]) -> list[tuple[Any, Any]]:
    """Return the levels of the index of those columns that are pandas'."""
    indexes = [cells.index for cells in columns if hasattr(cells, "iloc")]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ValueError(
            "the columns label their rows differently: put them in one DataFrame to match rows "
            "by label, or pass their values to match them by order"
        )
    return [
        (name, index.get_level_values(level))
        for index in indexes[:1]
        for level, name in enumerate(index.names)
    ]


def frame_of_arrow(table: Any, first: int, total: int) -> Frame:
    """Return the frame in an Arrow table, which holds some of `total` rows, from `first` on.

    If the table came from pandas, its metadata tells the index from the columns.
    """
    about = table.schema.pandas_metadata or {}
    levels = about.get("index_columns", ())
    numbered = [level.get("numpy_type") for level in about.get("column_indexes", ())] == ["int64"]
    columns, row_labels = [], []
    for label, cells in zip(table.schema.names, table.columns, strict=True):
        if label in levels or label.startswith("__index_level_"):
            row_labels.append((label, cells))
        else:
            columns.append(
                column_of(int(label) if numbered and label.isdecimal() else label, cells)
            )
    for level in levels:
        if isinstance(level, dict):  # a range is not stored, and goes stale if rows are taken out
            counted = range(level["start"], level["stop"], level["step"])
            if len(counted) == total:
                row_labels.append((level["name"], counted[first : first + len(table)]))
    return Frame(columns, len(table), lambda row: f"row {first + row}", row_labels)


def _frame_of_records(records: Sequence[Any]) -> Frame:
    """Return a frame with a row for each record. A label that a record lacks is None there."""
    rows = [
        record if isinstance(record, dict) else dict(_labelled_items(record)) for record in records
    ]
    labels = dict.fromkeys(label for row in rows for label in row)
    columns = [column_of(label, [row.get(label) for row in rows]) for label in labels]
    names = [record.name if hasattr(record, "iloc") else None for record in records]
    return Frame(columns, len(rows), row_labels=() if None in names else [(None, names)])


def column_of(label: Any, cells: Any) -> Column:
    import pyarrow as pa

    if not isinstance(cells, pa.Array | pa.ChunkedArray):  # those raise if asked where text is
        cells = off_gpu(cells)
    try:
        if isinstance(cells, str | bytes | Mapping | set):
            raise TypeError(f"it is a {type(cells).__name__}")
        with suppress(pa.ArrowException, TypeError, ValueError, OverflowError):
            return Column(label, *_coded_by_arrow(cells))
        cells = cells.to_pylist() if hasattr(cells, "to_pylist") else cells
        return Column(label, *_coded_one_by_one(cells))
    except TypeError as error:
        raise ValueError(
            f"the column {quoted(label)} must be a list of names or numbers ({error})"
        ) from None


def _coded_by_arrow(cells: Any) -> tuple[list[Any], NDArray[Any]]:
    """List a column's distinct values and each cell's code, quickly, if all are of one type."""
    import pyarrow as pa

    is_arrow = isinstance(cells, pa.Array | pa.ChunkedArray)
    array = cells if is_arrow else pa.array(cells, from_pandas=True)
    holds_objects = isinstance(cells, Sequence) or getattr(cells, "dtype", None) == np.object_
    is_number = pa.types.is_floating(array.type) or pa.types.is_integer(array.type)
    if holds_objects and is_number and {bool, np.bool_} & set(map(type, cells)):
        raise TypeError("Arrow would turn its booleans into numbers")
    if pa.types.is_null(array.type):  # with no type, Arrow would code the null as a value
        array = array.cast(pa.string())
    coded = array if pa.types.is_dictionary(array.type) else array.dictionary_encode()
    return values_and_codes(coded)


def values_and_codes(coded: Any) -> tuple[list[Any], NDArray[Any]]:
    """Return the parts of a `Column`, from an Arrow array of a dictionary type."""
    import pyarrow as pa

    coded = coded.combine_chunks() if isinstance(coded, pa.ChunkedArray) else coded
    values, codes = coded.dictionary.to_pylist(), coded.indices
    if codes.null_count:
        codes = codes.cast(pa.int32()).fill_null(len(values))
        values.append(None)
    return list(map(plain_value, values)), np.from_dlpack(codes)


def _coded_one_by_one(cells: Iterable[Any]) -> tuple[list[Any], NDArray[Any]]:
    """Tell cells apart by type and text, since True equals 1, and NaN does not equal itself."""
    found: dict[tuple[type, str], tuple[int, Any]] = {}
    codes = []
    for cell in map(plain_value, cells):
        if not _is_one_value(cell):
            raise TypeError(f"it holds a {type(cell).__name__}")
        codes.append(found.setdefault((type(cell), str(cell)), (len(found), cell))[0])
    return [cell for _, cell in found.values()], np.array(codes, np.intp)
