"""Simulated data as one CSV or Parquet file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from numpy.typing import NDArray

from gpubn.model.names import Names
from gpubn.support.arrays import Ids, numbers
from gpubn.support.arrow import as_arrow
from gpubn.support.disk import check_room
from gpubn.support.files import check_new_file, whole_file
from gpubn.support.progress import Progress

_GROUP_CELLS = 2**24


def check_room_for_data(path: Path, networks: int, cells_each: int) -> None:
    """At the least, a cell is a digit and a comma, or in Parquet a bit."""
    check_room(path, networks, cells_each * (2 if path.suffix.lower() == ".csv" else 1 / 8))


def write_data(
    pieces: Iterable[tuple[Ids, NDArray[np.uint8]]],
    path: Path,
    names: Names,
    with_ids: bool,
    overwrite: bool,
    progress: Progress,
) -> None:
    """Each piece is some networks' ids and their data, (networks, rows, nodes)."""
    ending = path.suffix.lower()
    if ending not in (".csv", ".parquet"):
        raise ValueError(f"a data file's name must end in .csv or .parquet, and {path} does not")
    check_new_file(path, overwrite)
    kinds = {"network": pa.int64()} if with_ids else {}
    kinds |= dict.fromkeys(names.nodes, pa.uint8())
    schema = pa.schema([pa.field(name, kind, nullable=False) for name, kind in kinds.items()])

    with (
        whole_file(path) as temporary,
        temporary.open("wb") as file,
        _writer(file, ending, schema) as writer,
    ):
        # Parquet keeps a record of every group of rows, so small pieces are gathered first.
        waiting, cells = [], 0
        for ids, data in pieces:
            columns = [np.repeat(numbers(ids), data.shape[1])] * with_ids + list(
                data.reshape(-1, len(names.nodes)).T.copy()
            )
            arrays = map(as_arrow, kinds.values(), map(len, columns), columns)
            waiting.append(pa.RecordBatch.from_arrays(list(arrays), schema=schema))
            cells += data.size
            if cells >= _GROUP_CELLS:
                writer.write_table(pa.Table.from_batches(waiting))
                waiting, cells = [], 0
            progress(len(columns[0]))
        if waiting:
            writer.write_table(pa.Table.from_batches(waiting))


def _writer(file: Any, ending: str, schema: pa.Schema) -> Any:
    if ending == ".parquet":
        return pyarrow.parquet.ParquetWriter(file, schema, compression="none")
    file.write(",".join(schema.names).encode() + b"\n")
    return pyarrow.csv.CSVWriter(
        file, schema, write_options=pyarrow.csv.WriteOptions(include_header=False)
    )
