"""Writing batches as a store's Parquet parts.

Batches are cut into slabs, which other threads copy from the device and write, while this one draws
the next networks.
"""

import json
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from gpubn.backends import backend_of
from gpubn.backends.base import Backend
from gpubn.model.batch import Batch
from gpubn.store.manifest import Manifest, part_path
from gpubn.store.part import BLANK_CHECKSUM, DamagedPartError, fill_in_checksum
from gpubn.support import bits
from gpubn.support.arrays import Array, Ids, gathered, numbers, slices
from gpubn.support.arrow import as_arrow
from gpubn.support.disk import durable_file, flushing_ahead
from gpubn.support.host_memory import free_host_bytes

_SLAB_BYTES = 2**23
_ARCS_SHARE = 1 / 16
"""A list of arcs is guessed to take this share of the size of its parent sets."""


@dataclass(frozen=True)
class Slab:
    """A slab is some networks of one part, still on their device until a writer takes them."""

    backend: Backend
    part: int
    ends_part: bool
    ids: Ids
    columns: dict[str, tuple[Array, ...]]
    """These are each column's values, with their offsets if it is a column of lists.

    The graphs may be parent sets, under "parents", even for a store of arcs.
    """

    @property
    def nbytes(self) -> int:
        arrays = (array for column in self.columns.values() for array in column)
        return sum(array.size * array.dtype.itemsize for array in arrays)

    def to_table(self, schema: pa.Schema) -> pa.Table:
        def column(name: str, values: NDArray[Any], offsets: Any = None) -> pa.Array:
            kind, count = schema.field(name).type, len(self.ids)
            if offsets is not None:
                items = as_arrow(kind.value_type, len(values), values)
                return as_arrow(kind, count, offsets.astype(np.int32), [items])
            if name == "parents":  # a store keeps whole bytes, not whole words
                values = values.view(np.uint8)[:, :, : bits.bytes_per_set(values.shape[1])]
            return as_arrow(kind, count, values)

        held = {name: tuple(map(self.backend.fetch, each)) for name, each in self.columns.items()}
        held["id"] = (numbers(self.ids),)
        if "arcs" in schema.names and "arcs" not in held:
            held["arcs"] = self.backend.list_arcs(*held["parents"])
        columns = [column(name, *held[name]) for name in schema.names]
        return pa.Table.from_arrays(columns, schema=schema)


def _columns(backend: Backend, batch: Batch, list_arcs: bool) -> dict[str, tuple[Array, ...]]:
    columns: dict[str, tuple[Array, ...]] = {"states": (batch.states,)}
    if list_arcs:
        columns["arcs"] = backend.list_arcs(batch.parent_sets)
    else:
        columns["parents"] = (batch.parent_sets,)
    if batch.tables:
        columns["probabilities"] = (batch.tables.probabilities, batch.tables.offsets)
    backend.wait()
    return columns


def slabs_of(manifest: Manifest, batch: Batch) -> Iterator[Slab]:
    """Cut a batch into slabs that cross no part's end. With listed ids it is the whole store."""
    backend, bytes_each = backend_of(batch.states), batch.nbytes / len(batch)
    # A GPU lists the arcs at once, so that the far larger parent sets need not be kept or copied.
    # On the host that is left to the writers, who work in parallel.
    list_arcs = manifest.graph_column == "arcs" and backend.name == "cuda"
    if list_arcs:
        bytes_each -= 4 * batch.parent_sets[0].size * (1 - _ARCS_SHARE)
    first, begin = 0 if manifest.listed_ids else int(batch.ids[0]), 0
    while begin < len(batch):
        part = manifest.part_of(first + begin)
        part_end = manifest.networks_of(part).stop - first
        for cut in slices(min(part_end, len(batch)) - begin, bytes_each, _SLAB_BYTES):
            with backend.selected():
                some = batch[begin + cut.start : begin + cut.stop]
                columns = _columns(backend, some, list_arcs)
            yield Slab(backend, part, begin + cut.stop == part_end, some.ids, columns)
        begin = part_end


_ROW_GROUP_BYTES = 2**20

_MOST_ENTRIES_IN_A_ROW = 2**24
"""Arrow takes five times a row's size to write or read it, so a larger network gets several."""
_ENTRIES_IN_A_SPLIT_ROW = 2**21


def write_part(
    folder: Path, manifest: Manifest, part: int, slabs: Iterable[Slab], scratch: Path
) -> None:
    """Write a part, which is built in `scratch` and appears whole or not at all."""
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
            groups = (group for table in _tables(slabs, schema) for group in _row_groups(table))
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


def _tables(slabs: Iterable[Slab], schema: pa.Schema) -> Iterator[pa.Table]:
    """Make tables of slabs, joining small ones so that `chains` cannot make row groups tiny."""
    tables = (slab.to_table(schema) for slab in slabs)
    return map(pa.concat_tables, gathered(tables, lambda table: table.nbytes, _ROW_GROUP_BYTES))


def _row_groups(table: pa.Table) -> Iterator[tuple[pa.Table, bool]]:
    """Yield each row group, and whether it carries on the network of the group before it."""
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


_WRITERS = 4
_BACKLOG_BYTES = 2**29


class _Backlog:
    """This counts the bytes that wait for a writer, and carries a writer's error back."""

    def __init__(self) -> None:
        self._limit = min(_BACKLOG_BYTES, free_host_bytes() // 16)
        self._waiting = 0
        self._error: Exception | None = None
        self._changed = threading.Condition()

    def add(self, slab: Slab) -> None:
        # Pieces wait on their device, where the next batch needs room too.
        limit = min(self._limit, max(1, slab.backend.free_bytes() // 4))
        with self._changed:
            self._changed.wait_for(lambda: self._error or self._waiting < limit)
            self.check()
            self._waiting += slab.nbytes

    def remove(self, size: int) -> None:
        with self._changed:
            self._waiting -= size
            self._changed.notify()

    def fail(self, error: Exception) -> None:
        with self._changed:
            self._error = self._error or error
            self._changed.notify()

    def check(self) -> None:
        if self._error:
            raise self._error


def write_parts(folder: Path, manifest: Manifest, batches: Iterable[Batch], scratch: Path) -> None:
    """Write the parts that these batches, in order, fill.

    If drawing fails or is interrupted, the parts that were fully drawn are still written.
    """
    backlog = _Backlog()

    def taken_from(queue: SimpleQueue[Slab | None]) -> Iterator[Slab]:
        while (slab := queue.get()) is not None:
            yield slab
            backlog.remove(slab.nbytes)

    def write(part: int, queue: SimpleQueue[Slab | None]) -> None:
        try:
            write_part(folder, manifest, part, taken_from(queue), scratch)
        except Exception as error:
            backlog.fail(error)

    all_slabs = (slab for batch in batches for slab in slabs_of(manifest, batch))
    queue: SimpleQueue[Slab | None] = SimpleQueue()
    with ThreadPoolExecutor(_WRITERS) as writers:
        try:
            for part, slabs in groupby(all_slabs, lambda slab: slab.part):
                queue = SimpleQueue()
                writers.submit(write, part, queue)
                for slab in slabs:
                    backlog.add(slab)
                    queue.put(slab)
                    # Now, since the next slab may be a whole batch of sampling away.
                    if slab.ends_part:
                        queue.put(None)
        finally:
            queue.put(None)
    backlog.check()
