"""Writing one Parquet part of a store."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gpubn.store.checksums import BLANK_CHECKSUM, DamagedPartError, fill_in_checksum
from gpubn.store.manifest import Manifest
from gpubn.store.paths import part_path
from gpubn.store.pieces import Piece
from gpubn.support import bits
from gpubn.support.arrays import gathered, slices
from gpubn.support.arrow import as_arrow
from gpubn.support.disk import durable_file, flushing_ahead

_ROW_GROUP_BYTES = 2**20

_MOST_ENTRIES_IN_A_ROW = 2**24
"""Arrow takes five times a row's size to write or read it, so a larger network gets several."""
_ENTRIES_IN_A_SPLIT_ROW = 2**21


def write_part(
    folder: Path, manifest: Manifest, part: int, pieces: Iterable[Piece], scratch: Path
) -> None:
    """The part appears whole or not at all. It is built in `scratch`."""
    path, schema, prior = part_path(folder, part), _schema(manifest), manifest.origin.prior
    same_states = prior.fewest_states == prior.most_states or manifest.structure
    lacking, continuations = len(manifest.networks_of(part)), []
    with (
        durable_file(path, scratch, part_path(folder, 0)) as file,
        flushing_ahead(file) as start_flush,
    ):
        with pq.ParquetWriter(
            file,
            schema,
            compression="none",
            use_dictionary=["states"] if same_states else False,
            write_statistics=["id"],
            column_encoding=dict.fromkeys(["id", "arcs.list.element"], "DELTA_BINARY_PACKED"),
            write_batch_size=2**14,
            store_schema=False,
        ) as writer:
            groups = (group for table in _tables(pieces, schema) for group in _row_groups(table))
            for number, (group, continues) in enumerate(groups):
                writer.write_table(group, len(group))
                if continues:
                    continuations.append(number)
                else:
                    lacking -= len(group)
                start_flush()
            footer = {
                "gpubn": manifest.label(part),
                "gpubn.manifest": manifest.text,
                "gpubn.continuations": json.dumps(continuations),
                "gpubn.checksum": BLANK_CHECKSUM,
            }
            writer.add_key_value_metadata(footer)
        if lacking:
            raise DamagedPartError(path, "was cut short")
        fill_in_checksum(file)


def _schema(manifest: Manifest) -> pa.Schema:
    nodes = manifest.origin.nodes

    def list_of(item: pa.DataType) -> pa.DataType:
        return pa.list_(pa.field("element", item, nullable=False))

    columns = {"id": pa.int64()}
    if manifest.graph_column == "arcs":
        columns["arcs"] = list_of(pa.int32())
    else:
        columns["parents"] = pa.binary(nodes * bits.bytes_per_set(nodes))
    columns["states"] = pa.binary(nodes)
    if manifest.origin.prior.cpts:
        columns["probabilities"] = list_of(pa.float32())
    return pa.schema([pa.field(name, kind, nullable=False) for name, kind in columns.items()])


def _tables(pieces: Iterable[Piece], schema: pa.Schema) -> Iterator[pa.Table]:
    """Small pieces are joined, so that `chains` cannot make row groups tiny."""
    tables = (piece.to_table(schema) for piece in pieces)
    return map(pa.concat_tables, gathered(tables, lambda table: table.nbytes, _ROW_GROUP_BYTES))


def _row_groups(table: pa.Table) -> Iterator[tuple[pa.Table, bool]]:
    """Each with whether it carries on the network of the group before it."""
    size = table.nbytes
    if size > 4 * _MOST_ENTRIES_IN_A_ROW and "probabilities" in table.column_names:
        if len(table) > 1:  # halve it until any huge network stands alone
            yield from _row_groups(table[: len(table) // 2])
            yield from _row_groups(table[len(table) // 2 :])
            return
        entries, field = table["probabilities"][0].values, table.schema.field("probabilities")
        if len(entries) > _MOST_ENTRIES_IN_A_ROW:
            for part in slices(len(entries), 1, _ENTRIES_IN_A_SPLIT_ROW):
                offsets = np.array([part.start, part.stop], np.int32)
                column = as_arrow(field.type, 1, offsets, [entries])
                yield table.set_column(table.num_columns - 1, field, column), part.start > 0
            return
    for part in slices(len(table), 1, -(-len(table) // max(1, size // _ROW_GROUP_BYTES))):
        yield table[part], False
