"""Simulated data as one CSV or Parquet file: a column for each node, and a row for each draw.

A cell holds its state's name if the states have names of their own, and otherwise its number.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from numpy.typing import NDArray

from gpubn.formats.written_names import csv_cells
from gpubn.inputs.labelled_cases import ID_COLUMN
from gpubn.inputs.names import Names
from gpubn.support.arrays import Ids, gathered, numbers, slices
from gpubn.support.arrow import as_arrow
from gpubn.support.claims import new_file
from gpubn.support.disk import check_disk
from gpubn.support.files import Inputs
from gpubn.support.progress import Progress
from gpubn.tables.prior import MAX_STATES

Piece: TypeAlias = tuple[Ids, NDArray[np.unsignedinteger[Any]]]
"""A piece is some networks' ids, and their cells as (networks, rows, columns)."""

_GROUP_CELLS = 2**24
_TEXT_BYTES_AT_ONCE = 2**20


class Column(NamedTuple):
    """A cell with a number past those of its labels, such as MISSING, is left blank."""

    name: str
    labels: tuple[str, ...] | None = None
    """A column with no labels holds numbers below MAX_STATES."""
    has_blanks: bool = False

    @property
    def size(self) -> int:
        return MAX_STATES if self.labels is None else len(self.labels)


def columns_of(names: Names, has_blanks: bool = False) -> list[Column]:
    """Return a column for each node."""
    labels = names.states or [None] * len(names.nodes)
    return [Column(*each, has_blanks) for each in zip(names.nodes, labels, strict=True)]


def check_room_for_data(path: Path, networks: int, cells_each: int) -> None:
    """Refuse data that cannot fit. A cell takes at least two bytes, or in Parquet a bit."""
    check_disk(path, networks, cells_each * (2 if path.suffix.lower() == ".csv" else 1 / 8))


def write_data(
    pieces: Iterable[Piece],
    path: Path,
    columns: list[Column],
    with_ids: bool,
    overwrite: bool,
    progress: Progress,
    inputs: Inputs = (),
) -> None:
    """Write data as CSV or Parquet. `with_ids` adds a first column, for each row's network."""
    ending = path.suffix.lower()
    if ending not in (".csv", ".parquet"):
        raise ValueError(f"a data file's name must end in .csv or .parquet, and {path} does not")
    if with_ids and ID_COLUMN in [column.name for column in columns]:
        raise ValueError(
            f"a node is named {ID_COLUMN!r}, as is the column for each row's network: "
            "pick one network with `index`, or rename the node"
        )
    data_file = (_CsvFile if ending == ".csv" else _ParquetFile)(columns, with_ids)
    with new_file(path, overwrite, inputs) as draft, draft.open("wb") as file:
        data_file.write(_reported(pieces, progress), file)


def _reported(pieces: Iterable[Piece], progress: Progress) -> Iterator[Piece]:
    for ids, data in pieces:
        yield ids, data
        progress(data.shape[0] * data.shape[1])


class _CsvFile:
    """Every cell that can occur is spelled once, with the comma or line break that follows it.

    Arrow then picks them out in the data's order, and what it has laid end to end is the text.
    """

    def __init__(self, columns: list[Column], with_ids: bool) -> None:
        self._with_ids = with_ids
        headings = [ID_COLUMN] * with_ids + [column.name for column in columns]
        self._header = ",".join(csv_cells(headings)) + "\n"
        ends = "," * (len(columns) - 1) + "\n"
        kinds = [(column.labels, end) for column, end in zip(columns, ends, strict=True)]
        self._cells: list[str] = []
        first_of = {}
        for labels, end in dict.fromkeys(kinds):
            first_of[labels, end] = len(self._cells)
            spelled = map(str, range(MAX_STATES)) if labels is None else csv_cells(labels)
            self._cells += [cell + end for cell in (*spelled, "")]
        self._firsts = np.array([first_of[kind] for kind in kinds])
        # It starts a row of blanks, which readers would otherwise skip as an empty one.
        self._cells.append('""' + ends[0])
        has_blanks = any(column.has_blanks for column in columns)
        self._blanks = (
            np.array([column.size for column in columns], np.uint16) if has_blanks else None
        )
        self._widest_row = len(columns) * max(map(len, self._cells))

    def write(self, pieces: Iterable[Piece], file: BinaryIO) -> None:
        file.write(self._header.encode())
        cells = _as_strings(self._cells)
        for ids, data in pieces:
            each, rows = data.shape[1], data.reshape(-1, data.shape[2])
            rows = rows if self._blanks is None else np.minimum(rows, self._blanks)
            choices = cells
            if self._with_ids:
                labels = _as_strings([f"{network}," for network in numbers(ids).tolist()])
                choices = pa.concat_arrays([cells, labels])
            for part in slices(len(rows), self._widest_row, _TEXT_BYTES_AT_ONCE):
                picks = rows[part] + self._firsts
                if self._with_ids:
                    owners = len(cells) + np.arange(part.start, part.stop) // each
                    picks = np.column_stack([owners, picks])
                elif self._blanks is not None:
                    picks[(rows[part] == self._blanks).all(axis=1), 0] = len(cells) - 1
                _, offsets, text = choices.take(as_arrow(pa.int64(), picks.size, picks)).buffers()
                file.write(text[: int(np.frombuffer(offsets, np.int32)[picks.size])])


class _ParquetFile:
    """Named states are a dictionary column. It lists them all, even one that no row has."""

    def __init__(self, columns: list[Column], with_ids: bool) -> None:
        self._with_ids, self._columns = with_ids, columns
        self._dictionaries = [column.labels and _as_strings(column.labels) for column in columns]
        # Signed, because not every reader takes a dictionary's indices unsigned.
        named = pa.dictionary(pa.int16(), pa.string())
        fields = [
            pa.field(column.name, named if column.labels else pa.uint8(), column.has_blanks)
            for column in columns
        ]
        self._schema = pa.schema([pa.field(ID_COLUMN, pa.int64(), False)] * with_ids + fields)

    def write(self, pieces: Iterable[Piece], file: BinaryIO) -> None:
        batches, columns = starmap(self._record_batch, pieces), len(self._columns)
        with pyarrow.parquet.ParquetWriter(file, self._schema, compression="none") as writer:
            # Parquet keeps a record of every group of rows, so small pieces are gathered first.
            for group in gathered(batches, lambda batch: len(batch) * columns, _GROUP_CELLS):
                writer.write_table(pa.Table.from_batches(group))

    def _record_batch(self, ids: Ids, data: NDArray[Any]) -> pa.RecordBatch:
        rows, by_column = data.shape[0] * data.shape[1], data.reshape(-1, data.shape[2]).T.copy()
        arrays = []
        for cells, column, dictionary in zip(
            by_column, self._columns, self._dictionaries, strict=True
        ):
            filled = cells < column.size if column.has_blanks else None
            if dictionary is None:
                arrays.append(
                    as_arrow(pa.uint8(), rows, cells.astype(np.uint8, copy=False), valid=filled)
                )
            else:
                indices = as_arrow(pa.int16(), rows, cells.astype(np.int16), valid=filled)
                arrays.append(pa.DictionaryArray.from_arrays(indices, dictionary))
        if self._with_ids:
            arrays.insert(0, as_arrow(pa.int64(), rows, np.repeat(numbers(ids), data.shape[1])))
        return pa.RecordBatch.from_arrays(arrays, schema=self._schema)


def _as_strings(texts: Sequence[str]) -> pa.Array:
    """Build text from buffers, because pa.array would import pandas."""
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)
