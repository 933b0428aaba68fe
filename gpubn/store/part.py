"""Checking and reading one Parquet part of a store.

A part's checksum covers every byte of it, and stands in its own footer.
"""

import itertools
import json
import mmap
import os
import zlib
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from gpubn.inputs.table_rows import normalised, row_sizes_of
from gpubn.model.batch import Batch
from gpubn.store.manifest import Manifest, part_path, resume_command
from gpubn.support import bits
from gpubn.support.arrays import Ids, Ints, cut
from gpubn.tables.layout import Tables, table_starts

_CHECKED_AT_ONCE = 2**20
_CHECKSUM_PREFIX = b"gpubn-crc32:"
_CHECKSUM_DIGITS = 8

BLANK_CHECKSUM = _CHECKSUM_PREFIX + b"0" * _CHECKSUM_DIGITS


class DamagedPartError(ValueError):
    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(path, fault)

    def __str__(self) -> str:
        path, fault = self.args
        return f"{path} {fault}; to draw it, run: {resume_command(path.parents[1])}"


def _checksum(file: BinaryIO) -> tuple[int, bytes]:
    """Return where the checksum stands, and its right value: the CRC-32 of all the rest."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        at, size = contents.rfind(_CHECKSUM_PREFIX) + len(_CHECKSUM_PREFIX), len(contents)
    crc, buffer = 0, memoryview(bytearray(_CHECKED_AT_ONCE))
    for begin, end in ((0, at), (at + _CHECKSUM_DIGITS, size)):
        file.seek(begin)
        for start in range(begin, end, len(buffer)):
            crc = zlib.crc32(buffer[: file.readinto(buffer[: end - start])], crc)  # type: ignore[attr-defined]
    return at, b"%08x" % crc


def checked_footer(path: Path) -> pq.FileMetaData:
    """Check a part byte for byte, and return its Parquet metadata."""
    if not path.is_file():
        raise DamagedPartError(path, "is missing")
    if path.stat().st_size == 0:
        raise DamagedPartError(path, "is empty")
    with path.open("rb") as file:
        at, digits = _checksum(file)
        file.seek(at)
        if file.read(_CHECKSUM_DIGITS) != digits:
            raise DamagedPartError(path, "is damaged: it does not match its checksum")
        return pq.read_metadata(file)


def fill_in_checksum(file: BinaryIO) -> None:
    """Complete a part that was written with `BLANK_CHECKSUM`."""
    file.flush()
    at, digits = _checksum(file)
    file.seek(at)
    file.write(digits)


_READ_AT_ONCE = 2**21
_BYTES_AT_ONCE = 2**25


def _unwrap(array: pa.Array, dtype: type[np.generic], length: int) -> NDArray[Any]:
    return np.frombuffer(array.buffers()[1], dtype, length) if length else np.empty(0, dtype)


def _identity(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns


class Part:
    """This is a part that has been checked, byte for byte."""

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
        """Yield those of the wanted networks that are here, in bounded batches.

        `wanted` ascends.
        """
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
        """Read the tables of some row groups, of which `lists` is the first one's column."""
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
        for some in cut(wanted, stride):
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
    """Divide rows by their sums, as a store may hold a user's rows that miss 1 by 0.01."""
    _, states, tables, ends = batch.arrays()
    sizes = np.diff(table_starts(ends, tables.offsets))
    entries = normalised(tables.probabilities, row_sizes_of(states.ravel(), sizes))
    return replace(batch, tables=replace(tables, probabilities=entries))


def _one_array(column: pa.ChunkedArray) -> pa.Array:
    """Join a column's chunks, without the copy that Arrow would make of a single one."""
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
