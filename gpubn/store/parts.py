"""One Parquet part of a store."""

import itertools
import mmap
import zlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from gpubn.model.batch import Batch
from gpubn.store.manifest import Manifest
from gpubn.store.paths import part_path, resume_command
from gpubn.store.pieces import Piece
from gpubn.support import bits
from gpubn.support.arrays import Ids, Ints
from gpubn.support.disk import durable_file, flushing_ahead
from gpubn.tables.layout import Tables

_ROW_GROUP_BYTES = 2**20
_BYTES_AT_ONCE = 2**25
_CHECKED_AT_ONCE = 2**20
_CHECKSUM_PREFIX = b"gpubn-crc32:"
_CHECKSUM_DIGITS = 8


class DamagedPartError(ValueError):
    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(path, fault)

    def __str__(self) -> str:
        path, fault = self.args
        return f"{path} {fault}; to draw it, run: {resume_command(path.parents[1])}"


def _schema(manifest: Manifest) -> pa.Schema:
    nodes = manifest.origin.nodes

    def list_of(item: pa.DataType) -> pa.DataType:
        return pa.list_(pa.field("element", item, nullable=False))

    columns = {"id": pa.int64()}
    if manifest.graph_column == "arcs":
        columns["arcs"] = list_of(pa.int32())
    else:
        columns["parents"] = pa.binary(nodes * bits.bytes_per_row(nodes))
    columns["states"] = pa.binary(nodes)
    if manifest.origin.prior.cpts:
        columns["probabilities"] = list_of(pa.float32())
    return pa.schema([pa.field(name, kind, nullable=False) for name, kind in columns.items()])


def write_part(
    folder: Path, manifest: Manifest, part: int, pieces: Iterable[Piece], scratch: Path
) -> None:
    """The part appears whole or not at all. It is built in `scratch`."""
    path, schema = part_path(folder, part), _schema(manifest)
    same_states = manifest.origin.prior.fewest_states == manifest.origin.prior.most_states
    lacking = len(manifest.networks_of(part))
    with durable_file(path, scratch) as file, flushing_ahead(file) as start_flush:
        with pq.ParquetWriter(
            file,
            schema,
            compression="none",
            use_dictionary=["states"] if same_states or manifest.structure else False,
            write_statistics=["id"],
            column_encoding=dict.fromkeys(["id", "arcs.list.element"], "DELTA_BINARY_PACKED"),
            write_batch_size=2**14,
            store_schema=False,
        ) as writer:
            for table in _tables(pieces, schema):
                groups = max(1, table.nbytes // _ROW_GROUP_BYTES)
                writer.write_table(table, -(-len(table) // groups))
                lacking -= len(table)
                start_flush()
            blank = _CHECKSUM_PREFIX + b"0" * _CHECKSUM_DIGITS
            writer.add_key_value_metadata(
                {
                    "gpubn": manifest.label(part),
                    "gpubn.manifest": manifest.text,
                    "gpubn.checksum": blank,
                }
            )
        if lacking:
            raise DamagedPartError(path, "was cut short")
        file.flush()
        at, digits = _checksum(file)
        file.seek(at)
        file.write(digits)


def _tables(pieces: Iterable[Piece], schema: pa.Schema) -> Iterator[pa.Table]:
    """Small pieces are joined, so that `chains` cannot make row groups tiny."""
    held: list[pa.Table] = []
    size = 0
    for piece in pieces:
        held.append(piece.to_table(schema))
        size += held[-1].nbytes
        if size >= _ROW_GROUP_BYTES:
            yield pa.concat_tables(held)
            held, size = [], 0
    if held:
        yield pa.concat_tables(held)


def _checksum(file: BinaryIO) -> tuple[int, bytes]:
    """Where the checksum stands in the footer, and its right value: the CRC-32 of all the rest."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        at, size = contents.rfind(_CHECKSUM_PREFIX) + len(_CHECKSUM_PREFIX), len(contents)
    crc, buffer = 0, memoryview(bytearray(_CHECKED_AT_ONCE))
    for begin, end in ((0, at), (at + _CHECKSUM_DIGITS, size)):
        file.seek(begin)
        for start in range(begin, end, len(buffer)):
            crc = zlib.crc32(buffer[: file.readinto(buffer[: end - start])], crc)  # type: ignore[attr-defined]
    return at, b"%08x" % crc


def checked_footer(path: Path) -> pq.FileMetaData:
    """A part's Parquet metadata, once the part has been checked byte for byte."""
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


def _unwrap(array: pa.Array, dtype: type[np.generic], length: int) -> NDArray[Any]:
    return np.frombuffer(array.buffers()[1], dtype, length) if length else np.empty(0, dtype)


class Part:
    """A part that has been checked, byte for byte."""

    def __init__(self, folder: Path, manifest: Manifest, part: int) -> None:
        self._manifest, self.networks = manifest, manifest.networks_of(part)
        self._path = path = part_path(folder, part)
        self._metadata = checked_footer(path)
        footer = self._metadata.metadata
        foreign = manifest.format > 1 and footer.get(b"gpubn.manifest") != manifest.text
        if foreign or footer.get(b"gpubn") != manifest.label(part):
            raise DamagedPartError(path, "does not hold the networks that its store describes")
        sizes = [
            self._metadata.row_group(group).num_rows
            for group in range(self._metadata.num_row_groups)
        ]
        self._group_starts = self.networks.start + np.cumsum([0, *sizes])

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        with (
            self._path.open("rb") as source,
            # Reading ahead hands the file to Arrow's threads, and one that lets go of it while
            # Python is exiting aborts the process.
            pq.ParquetFile(
                source, metadata=self._metadata, pre_buffer=False, buffer_size=2 * _ROW_GROUP_BYTES
            ) as file,
        ):
            yield file

    def ids(self) -> Ints:
        with self._opened() as file:
            column = file.read(["id"], use_threads=False)["id"]
        return _unwrap(column.combine_chunks(), np.int64, len(column))

    def read(self, wanted: range) -> Iterator[Batch]:
        """Those of the wanted networks that are here, in bounded batches. `wanted` ascends."""
        with self._opened() as file:
            for group, (begin, end) in enumerate(itertools.pairwise(self._group_starts.tolist())):
                here = wanted[bisect_left(wanted, begin) : bisect_left(wanted, end)]
                if here:
                    table = file.read_row_group(group, use_threads=False)
                    yield from self._decode(table, range(begin, end), here)

    def _decode(self, table: pa.Table, held: range, wanted: range) -> Iterator[Batch]:
        manifest, count, nodes = self._manifest, len(held), self._manifest.origin.nodes
        columns = {name: _one_array(table[name]) for name in table.column_names}
        ids: Ids = _unwrap(columns["id"], np.int64, count) if manifest.listed_ids else held
        states = _unwrap(columns["states"], np.uint8, count * nodes).reshape(count, nodes)
        tables = None
        if "probabilities" in columns:
            offsets = _unwrap(columns["probabilities"], np.int32, count + 1).astype(np.int64)
            entries = _unwrap(columns["probabilities"].values, np.float32, offsets[-1])
            tables = Tables(entries, offsets, manifest.on_grid)

        # Lists of arcs can grow a thousandfold as parent sets, so expand a few at a time.
        stride = max(1, _BYTES_AT_ONCE // (4 * nodes * bits.words_per_row(nodes) * wanted.step))
        for at in range(0, len(wanted), stride):
            some = wanted[at : at + stride]
            begin, end = some[0] - held.start, some[-1] + 1 - held.start
            yield Batch(
                manifest.origin,
                manifest.names,
                ids[begin:end],
                _parent_sets(columns, nodes, begin, end),
                states[begin:end],
                tables and tables.between(begin, end),
            )[:: wanted.step]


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
        packed = _unwrap(columns["parents"], np.uint8, end * nodes * bits.bytes_per_row(nodes))
        return bits.rows_from_bytes(packed.reshape(end, nodes, -1)[begin:], nodes)
    offsets = _unwrap(columns["arcs"], np.int32, end + 1)[begin:]
    children, parents = np.divmod(
        _unwrap(columns["arcs"].values, np.int32, offsets[-1])[offsets[0] :], nodes
    )
    owners = np.repeat(np.arange(end - begin), np.diff(offsets))
    return bits.rows_from_arcs(end - begin, nodes, owners * nodes + children, parents)
