"""Reading one Parquet part of a store."""

import itertools
import json
import os
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from gpubn.inputs.table_rows import normalised, row_sizes_of
from gpubn.model.batch import Batch
from gpubn.store.checksums import DamagedPartError, checked_footer
from gpubn.store.manifest import Manifest
from gpubn.store.paths import part_path
from gpubn.support import bits
from gpubn.support.arrays import Ids, Ints
from gpubn.tables.layout import Tables, table_starts

_READ_AT_ONCE = 2**21
_BYTES_AT_ONCE = 2**25


def _unwrap(array: pa.Array, dtype: type[np.generic], length: int) -> NDArray[Any]:
    return np.frombuffer(array.buffers()[1], dtype, length) if length else np.empty(0, dtype)


def _identity(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns


class Part:
    """A part that has been checked, byte for byte."""

    def __init__(self, folder: Path, manifest: Manifest, part: int) -> None:
        self._manifest, self.networks = manifest, manifest.networks_of(part)
        self._path = path = part_path(folder, part)
        self._checked = _identity(path.stat()) if path.is_file() else None
        self._metadata = checked_footer(path)
        footer = self._metadata.metadata
        foreign = manifest.format > 1 and footer.get(b"gpubn.manifest") != manifest.text
        if foreign or footer.get(b"gpubn") != manifest.label(part):
            raise DamagedPartError(path, "does not hold the networks that its store describes")
        # A row group that carries on a huge network is read with the one that begins it.
        continuations = set(json.loads(footer.get(b"gpubn.continuations", "[]")))
        total = self._metadata.num_row_groups
        firsts = [group for group in range(total) if group not in continuations]
        self._groups = [range(*ends) for ends in itertools.pairwise([*firsts, total])]
        sizes = [self._metadata.row_group(group).num_rows for group in firsts]
        self._group_starts = list(itertools.accumulate(sizes, initial=self.networks.start))

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        with (
            self._path.open("rb") as source,
            # Reading ahead hands the file to Arrow's threads, and one that lets go of it while
            # Python is exiting aborts the process.
            pq.ParquetFile(
                source, metadata=self._metadata, pre_buffer=False, buffer_size=_READ_AT_ONCE
            ) as file,
        ):
            if _identity(os.fstat(source.fileno())) != self._checked:
                raise ValueError(
                    f"{self._path} has changed since its store was opened: load it again"
                )
            yield file

    def ids(self) -> Ints:
        with self._opened() as file:
            column = file.read_row_groups(
                [groups[0] for groups in self._groups], ["id"], use_threads=False
            )["id"]
        return _unwrap(column.combine_chunks(), np.int64, len(column))

    def read(self, wanted: range, with_tables: bool) -> Iterator[Batch]:
        """Those of the wanted networks that are here, in bounded batches. `wanted` ascends."""
        with self._opened() as file:
            names = [
                name for name in file.schema_arrow.names if with_tables or name != "probabilities"
            ]
            spans = itertools.pairwise(self._group_starts)
            for groups, (begin, end) in zip(self._groups, spans, strict=True):
                here = wanted[bisect_left(wanted, begin) : bisect_left(wanted, end)]
                if here:
                    table = file.read_row_group(groups[0], names, use_threads=False)
                    columns = {name: _one_array(table[name]) for name in names}
                    lists = columns.get("probabilities")
                    tables = None if lists is None else self._tables(file, groups, lists)
                    yield from self._decode(columns, tables, range(begin, end), here)

    def _tables(self, file: pq.ParquetFile, groups: range, lists: pa.Array) -> Tables:
        """`lists` is the first group's column."""
        if len(groups) == 1:
            offsets = _unwrap(lists, np.int32, len(lists) + 1).astype(np.int64)
            entries = _unwrap(lists.values, np.float32, offsets[-1])
            return Tables(entries, offsets, self._manifest.on_grid)
        last = self._metadata.num_columns - 1
        sizes = [self._metadata.row_group(group).column(last).num_values for group in groups]
        entries, filled = np.empty(sum(sizes), np.float32), 0
        for group, size in zip(groups, sizes, strict=True):
            table = file.read_row_group(group, ["probabilities"], use_threads=False)
            entries[filled : filled + size] = _unwrap(_one_array(table[0]).values, np.float32, size)
            filled += size
        return Tables(entries, np.array([0, filled]), self._manifest.on_grid)

    def _decode(
        self, columns: dict[str, pa.Array], tables: Tables | None, held: range, wanted: range
    ) -> Iterator[Batch]:
        manifest, count, nodes = self._manifest, len(held), self._manifest.origin.nodes
        origin = manifest.origin if tables else manifest.origin.without_tables()
        ids: Ids = _unwrap(columns["id"], np.int64, count) if manifest.listed_ids else held
        states = _unwrap(columns["states"], np.uint8, count * nodes).reshape(count, nodes)

        # Lists of arcs can grow a thousandfold as parent sets, so expand a few at a time.
        stride = max(1, _BYTES_AT_ONCE // (4 * nodes * bits.words_per_set(nodes) * wanted.step))
        for at in range(0, len(wanted), stride):
            some = wanted[at : at + stride]
            begin, end = some[0] - held.start, some[-1] + 1 - held.start
            batch = Batch(
                origin,
                manifest.names,
                ids[begin:end],
                _parent_sets(columns, nodes, begin, end),
                states[begin:end],
                tables and tables.between(begin, end),
            )[:: wanted.step]
            yield batch if manifest.on_grid or not tables else _with_normalised_rows(batch)


def _with_normalised_rows(batch: Batch) -> Batch:
    """Up to release 0.2.0, a user's table rows were stored as given, and could miss 1 by 0.01."""
    _, states, tables, ends = batch.arrays()
    sizes = np.diff(table_starts(ends, tables.offsets))
    entries = normalised(tables.probabilities, row_sizes_of(states.ravel(), sizes))
    return replace(batch, tables=replace(tables, probabilities=entries))


def _one_array(column: pa.ChunkedArray) -> pa.Array:
    """Arrow would copy even a single chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def is_sound(folder: Path, manifest: Manifest, part: int) -> bool:
    try:
        Part(folder, manifest, part)
    except DamagedPartError:
        return False
    return True


def _parent_sets(
    columns: dict[str, pa.Array], nodes: int, begin: int, end: int
) -> NDArray[np.uint32]:
    if "parents" in columns:
        packed = _unwrap(columns["parents"], np.uint8, end * nodes * bits.bytes_per_set(nodes))
        return bits.sets_from_bytes(packed.reshape(end, nodes, -1)[begin:], nodes)
    offsets = _unwrap(columns["arcs"], np.int32, end + 1)[begin:]
    children, parents = np.divmod(
        _unwrap(columns["arcs"].values, np.int32, offsets[-1])[offsets[0] :], nodes
    )
    owners = np.repeat(np.arange(end - begin), np.diff(offsets))
    return bits.sets_from_arcs(end - begin, nodes, owners * nodes + children, parents)
