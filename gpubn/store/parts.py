"""One Parquet part of a store."""

import itertools
import json
import mmap
import zlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from gpubn.model.networks import Networks
from gpubn.store.manifest import Manifest, part_path, resume_command
from gpubn.store.pieces import Piece
from gpubn.support import bits
from gpubn.support.disk import durable_file, flushing_ahead

_ROW_GROUP_BYTES = 2**20
_BYTES_AT_ONCE = 2**25
_CHECKSUM_PREFIX = b"gpubn-crc32:"
_CHECKSUM_DIGITS = 8


class DamagedPartError(ValueError):
    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(path, fault)

    def __str__(self) -> str:
        path, fault = self.args
        return f"{path} {fault}; to draw it, run: {resume_command(path.parents[1])}"


def _label(manifest: Manifest, part: int) -> bytes:
    """What ties a part to its run, and tells a reader of the part alone how to decode it."""
    networks = manifest.networks_of(part)
    label = {"format": manifest.format, "stream": manifest.stream, "settings": manifest.settings}
    return json.dumps(
        label | {"first": networks.start, "count": len(networks)}, sort_keys=True
    ).encode()


def _schema(manifest: Manifest) -> pa.Schema:
    nodes = manifest.settings["nodes"]

    def list_of(item: pa.DataType) -> pa.DataType:
        return pa.list_(pa.field("element", item, nullable=False))

    columns = {"id": pa.int64()}
    if manifest.graph_column == "arcs":
        columns["arcs"] = list_of(pa.int32())
    else:
        columns["parents"] = pa.binary(nodes * bits.bytes_per_row(nodes))
    columns["states"] = pa.binary(nodes)
    if manifest.settings["cpts"]:
        columns["probabilities"] = list_of(pa.float32())
    return pa.schema([pa.field(name, kind, nullable=False) for name, kind in columns.items()])


def write_part(
    folder: Path, manifest: Manifest, part: int, pieces: Iterable[Piece], scratch: Path
) -> None:
    """The part appears whole or not at all. It is built in `scratch`."""
    path, schema = part_path(folder, part), _schema(manifest)
    fewest_states, most_states = manifest.settings["states"]
    lacking = len(manifest.networks_of(part))
    with durable_file(path, scratch) as file, flushing_ahead(file) as start_flush:
        with pq.ParquetWriter(
            file,
            schema,
            compression="none",
            use_dictionary=["states"] if fewest_states == most_states else False,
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
                {"gpubn": _label(manifest, part), "gpubn.checksum": blank}
            )
        if lacking:
            raise DamagedPartError(path, "was cut short")
        file.flush()
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
            at, digits = _checksum(contents)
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


def _checksum(contents: mmap.mmap) -> tuple[int, bytes]:
    """Where the checksum stands in the footer, and its right value: the CRC-32 of all the rest."""
    at = contents.rfind(_CHECKSUM_PREFIX) + len(_CHECKSUM_PREFIX)
    with memoryview(contents) as view:
        return at, b"%08x" % zlib.crc32(view[at + _CHECKSUM_DIGITS :], zlib.crc32(view[:at]))


def _unwrap(array: pa.Array, dtype: type[np.generic], length: int) -> NDArray[Any]:
    return np.frombuffer(array.buffers()[1], dtype, length) if length else np.empty(0, dtype)


class Part:
    """A part that has been checked, byte for byte."""

    def __init__(self, folder: Path, manifest: Manifest, part: int) -> None:
        self._manifest, self.networks = manifest, manifest.networks_of(part)
        self._path = path = part_path(folder, part)
        if not path.is_file():
            raise DamagedPartError(path, "is missing")
        if path.stat().st_size == 0:
            raise DamagedPartError(path, "is empty")
        with (
            path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents,
        ):
            at, digits = _checksum(contents)
            if contents[at : at + _CHECKSUM_DIGITS] != digits:
                raise DamagedPartError(path, "is damaged: it does not match its checksum")
            self._metadata = pq.read_metadata(file)
        if self._metadata.metadata.get(b"gpubn") != _label(manifest, part):
            raise DamagedPartError(path, "does not hold the networks that its store describes")
        sizes = [
            self._metadata.row_group(group).num_rows
            for group in range(self._metadata.num_row_groups)
        ]
        self._group_starts = self.networks.start + np.cumsum([0, *sizes])

    def read(self, wanted: range) -> Iterator[Networks]:
        """Those of the wanted networks that are here, in bounded batches. `wanted` ascends."""
        starts = self._group_starts.tolist()
        with (
            self._path.open("rb") as source,
            # Reading ahead hands the file to Arrow's threads, and one that lets go of it while
            # Python is exiting aborts the process.
            pq.ParquetFile(source, metadata=self._metadata, pre_buffer=False) as file,
        ):
            for group, (begin, end) in enumerate(itertools.pairwise(starts)):
                here = wanted[bisect_left(wanted, begin) : bisect_left(wanted, end)]
                if here:
                    table = file.read_row_group(group, use_threads=False)
                    yield from self._decode(table, range(begin, end), here)

    def _decode(self, table: pa.Table, held: range, wanted: range) -> Iterator[Networks]:
        settings = self._manifest.settings
        count, nodes = len(held), settings["nodes"]
        columns = {name: table[name].combine_chunks() for name in table.column_names}
        states = _unwrap(columns["states"], np.uint8, count * nodes).reshape(count, nodes)
        probabilities = offsets = None
        if settings["cpts"]:
            offsets = _unwrap(columns["probabilities"], np.int32, count + 1).astype(np.int64)
            probabilities = _unwrap(columns["probabilities"].values, np.float32, offsets[-1])

        # Lists of arcs can grow a thousandfold as bit rows, so expand a few at a time.
        stride = max(1, _BYTES_AT_ONCE // (4 * nodes * bits.words_per_row(nodes) * wanted.step))
        for at in range(0, len(wanted), stride):
            ids = wanted[at : at + stride]
            begin, end = ids[0] - held.start, ids[-1] + 1 - held.start
            rows = _parent_rows(columns, nodes, begin, end)
            tables: tuple[Any, Any] = (None, None)
            if offsets is not None and probabilities is not None:
                tables = (
                    probabilities[offsets[begin] : offsets[end]],
                    offsets[begin : end + 1] - offsets[begin],
                )
            yield Networks(np, settings, held[begin:end], rows, states[begin:end], *tables)[
                :: wanted.step
            ]


def is_sound(folder: Path, manifest: Manifest, part: int) -> bool:
    try:
        Part(folder, manifest, part)
    except DamagedPartError:
        return False
    return True


def _parent_rows(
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
