"""Simulated data as one CSV or Parquet file: a column for each node, and a row for each draw.

A cell holds its state's name if the states have names of their own, and otherwise its number.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from numpy.typing import NDArray

from gpubn.formats.spelling import csv_cells
from gpubn.model.frames import ID_COLUMN
from gpubn.model.names import Names
from gpubn.support.arrays import Ids, numbers, running_totals, slices
from gpubn.support.arrow import as_arrow
from gpubn.support.disk import check_room
from gpubn.support.files import check_new_file, whole_file
from gpubn.support.progress import Progress
from gpubn.tables.prior import MAX_STATES

Piece: TypeAlias = tuple[Ids, NDArray[np.uint8]]
"""Some networks' ids and their data, (networks, rows, nodes)."""

_GROUP_CELLS = 2**24
_TEXT_BYTES_AT_ONCE = 2**20


def check_room_for_data(path: Path, networks: int, cells_each: int) -> None:
    """At the least, a cell is a digit and a comma, or in Parquet a bit."""
    check_room(path, networks, cells_each * (2 if path.suffix.lower() == ".csv" else 1 / 8))


def write_data(
    pieces: Iterable[Piece],
    path: Path,
    names: Names,
    with_ids: bool,
    overwrite: bool,
    progress: Progress,
) -> None:
    """`with_ids` adds a first column, for each row's network."""
    ending = path.suffix.lower()
    if ending not in (".csv", ".parquet"):
        raise ValueError(f"a data file's name must end in .csv or .parquet, and {path} does not")
    if with_ids and ID_COLUMN in names.nodes:
        raise ValueError(
            f"a node is named {ID_COLUMN!r}, as is the column for each row's network: "
            "pick one network with `index`, or rename the node"
        )
    data_file = (_CsvFile if ending == ".csv" else _ParquetFile)(names, with_ids)
    check_new_file(path, overwrite)
    with whole_file(path) as temporary, temporary.open("wb") as file:
        data_file.write(_reported(pieces, progress), file)


def _reported(pieces: Iterable[Piece], progress: Progress) -> Iterator[Piece]:
    for ids, data in pieces:
        yield ids, data
        progress(data.shape[0] * data.shape[1])


class _CsvFile:
    """Every cell that can occur is spelled once, with the comma or line break that follows it.

    Arrow then picks them out in the data's order, and what it has laid end to end is the text.
    """

    def __init__(self, names: Names, with_ids: bool) -> None:
        self._with_ids = with_ids
        self._header = ",".join(csv_cells([ID_COLUMN] * with_ids + list(names.nodes))) + "\n"
        if names.states is None:
            digits = list(map(str, range(MAX_STATES)))
            self._cells = [cell + end for end in ",\n" for cell in digits]
            self._firsts = np.zeros(len(names.nodes), np.int64)
            self._firsts[-1] = MAX_STATES
        else:
            ends = "," * (len(names.nodes) - 1) + "\n"
            columns = zip(map(csv_cells, names.states), ends, strict=True)
            self._cells = [cell + end for column, end in columns for cell in column]
            self._firsts = running_totals(np, np.array(list(map(len, names.states))))[:-1]
        self._widest_row = len(names.nodes) * max(map(len, self._cells))

    def write(self, pieces: Iterable[Piece], file: BinaryIO) -> None:
        file.write(self._header.encode())
        cells = _as_strings(self._cells)
        for ids, data in pieces:
            each, rows = data.shape[1], data.reshape(-1, data.shape[2])
            choices = cells
            if self._with_ids:
                labels = _as_strings([f"{network}," for network in numbers(ids).tolist()])
                choices = pa.concat_arrays([cells, labels])
            for part in slices(len(rows), self._widest_row, _TEXT_BYTES_AT_ONCE):
                picks = rows[part] + self._firsts
                if self._with_ids:
                    owners = len(cells) + np.arange(part.start, part.stop) // each
                    picks = np.column_stack([owners, picks])
                _, offsets, text = choices.take(as_arrow(pa.int64(), picks.size, picks)).buffers()
                file.write(text[: int(np.frombuffer(offsets, np.int32)[picks.size])])


class _ParquetFile:
    """Named states are a dictionary column. It lists them all, even one that no row has."""

    def __init__(self, names: Names, with_ids: bool) -> None:
        self._with_ids = with_ids
        self._dictionaries = list(map(_as_strings, names.states or ()))
        kinds = {ID_COLUMN: pa.int64()} if with_ids else {}
        # Signed, because not every reader takes a dictionary's indices unsigned.
        cell = pa.dictionary(pa.int16(), pa.string()) if names.states else pa.uint8()
        kinds |= dict.fromkeys(names.nodes, cell)
        self._schema = pa.schema([pa.field(*column, nullable=False) for column in kinds.items()])

    def write(self, pieces: Iterable[Piece], file: BinaryIO) -> None:
        with pyarrow.parquet.ParquetWriter(file, self._schema, compression="none") as writer:
            # Parquet keeps a record of every group of rows, so small pieces are gathered first.
            waiting, cells = [], 0
            for ids, data in pieces:
                waiting.append(self._record_batch(ids, data))
                cells += data.size
                if cells >= _GROUP_CELLS:
                    writer.write_table(pa.Table.from_batches(waiting))
                    waiting, cells = [], 0
            if waiting:
                writer.write_table(pa.Table.from_batches(waiting))

    def _record_batch(self, ids: Ids, data: NDArray[np.uint8]) -> pa.RecordBatch:
        rows, columns = data.shape[0] * data.shape[1], data.reshape(-1, data.shape[2]).T.copy()
        if self._dictionaries:
            arrays = [
                pa.DictionaryArray.from_arrays(
                    as_arrow(pa.int16(), rows, column.astype(np.int16)), dictionary
                )
                for column, dictionary in zip(columns, self._dictionaries, strict=True)
            ]
        else:
            arrays = [as_arrow(pa.uint8(), rows, column) for column in columns]
        if self._with_ids:
            arrays.insert(0, as_arrow(pa.int64(), rows, np.repeat(numbers(ids), data.shape[1])))
        return pa.RecordBatch.from_arrays(arrays, schema=self._schema)


def _as_strings(texts: Sequence[str]) -> pa.Array:
    """From buffers, because pa.array would import pandas."""
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)
