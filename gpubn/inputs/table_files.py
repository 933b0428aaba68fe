"""The path of a CSV or Parquet file, wherever a frame may go."""

import csv
import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gpubn.inputs.frames import Frame, frame_of_arrow
from gpubn.inputs.names import Names
from gpubn.inputs.vocabulary import Vocabulary
from gpubn.support.files import PathName, user_path

_CELLS_AT_ONCE = 2**22
"""In a CSV file it counts characters."""


def is_path(data: Any) -> bool:
    """Tell a path from text such as "HR=HIGH"."""
    if not isinstance(data, str):
        return isinstance(data, os.PathLike)
    return os.path.isfile(user_path(data)) or ("=" not in data and "." in data)  # noqa: PTH113


@contextmanager
def naming(path: PathName) -> Iterator[None]:
    """Turn a fault in what is read into a ValueError that names the file."""
    try:
        yield
    except (ValueError, csv.Error, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{user_path(path)}: {error}") from None


def frames_in(path: PathName, names: Names | None, whole: bool = False) -> Iterator[Frame]:
    """Yield the file's rows in at least one frame: in bounded ones, unless it is wanted `whole`.

    `names` are those that its header is expected to hold, if they are known.
    """
    source, size = user_path(path), 2**30 if whole else _CELLS_AT_ONCE
    with source.open("rb") as file:
        is_parquet = file.read(4) == b"PAR1" or source.suffix.lower() == ".parquet"
    if is_parquet:
        return _frames_in_parquet(source, size)
    from gpubn.inputs.csv_files import frames_in_csv

    return frames_in_csv(source, Vocabulary(names.nodes if names else ()), size)


def _frames_in_parquet(path: Path, cells_at_once: int) -> Iterator[Frame]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as source, pq.ParquetFile(source, pre_buffer=False) as file:
            schema, done = file.schema_arrow, 0
            batches = file.iter_batches(
                max(1, cells_at_once // max(1, len(schema))), use_threads=False
            )
            for batch in batches if file.metadata.num_rows else [schema.empty_table()]:
                yield frame_of_arrow(batch, done, file.metadata.num_rows)
                done += batch.num_rows
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"it is damaged or cut short, or is not Parquet ({error})") from None
