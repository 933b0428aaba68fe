"""Batches cut into pieces for a store's writers, and the pieces as Arrow tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpubn.backends import backend_of
from gpubn.backends.base import Backend
from gpubn.model.batch import Batch
from gpubn.store.manifest import Manifest
from gpubn.support import bits
from gpubn.support.arrays import Array, Ids, numbers, slices
from gpubn.support.arrow import as_arrow

_PIECE_BYTES = 2**23
_ARCS_SHARE = 1 / 16
"""A guess at the size of a list of arcs, over that of the parent sets that it comes from."""


@dataclass(frozen=True)
class Piece:
    """Some networks of one part, still on their device. The writer's thread copies them over."""

    backend: Backend
    part: int
    ends_part: bool
    ids: Ids
    columns: dict[str, tuple[Array, ...]]
    """Each column's values, with their offsets if it is a column of lists. The graphs may be
    parent sets, under "parents", even for a store of arcs."""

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


def pieces_of(manifest: Manifest, batch: Batch) -> Iterator[Piece]:
    """In order; none crosses the end of a part. If ids are listed, the batch is the whole store."""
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
        for cut in slices(min(part_end, len(batch)) - begin, bytes_each, _PIECE_BYTES):
            with backend.selected():
                some = batch[begin + cut.start : begin + cut.stop]
                columns = _columns(backend, some, list_arcs)
            yield Piece(backend, part, begin + cut.stop == part_end, some.ids, columns)
        begin = part_end
