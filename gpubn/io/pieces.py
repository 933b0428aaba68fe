"""Batches cut into pieces for a store's writers, and the pieces as Arrow tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpubn import bits
from gpubn.arrays import Array, device_of, numbers, slices
from gpubn.backends import choose_backend
from gpubn.backends.base import Backend
from gpubn.io.arrow import as_arrow
from gpubn.io.manifest import Manifest
from gpubn.networks import Networks

_PIECE_BYTES = 2**23
_ARCS_SHARE = 1 / 16
"""A guess at the size of a list of arcs, over that of the bit rows that it comes from."""


@dataclass(frozen=True)
class Piece:
    """Some networks of one part, still on their device. The writer's thread copies them over."""

    backend: Backend
    ids: range
    columns: dict[str, tuple[Array, ...]]
    """Each column's values, with their offsets if it is a column of lists."""

    @classmethod
    def of(cls, backend: Backend, networks: Networks, graph_column: str) -> "Piece":
        rows = networks.parent_rows
        columns: dict[str, tuple[Array, ...]] = {
            graph_column: backend.list_arcs(rows) if graph_column == "arcs" else (rows,),
            "states": (networks.states,),
        }
        if networks.probabilities is not None:
            columns["probabilities"] = (networks.probabilities, networks.offsets)
        backend.wait()
        return cls(backend, range(networks.ids[0], networks.ids[-1] + 1), columns)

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
                values = values.view(np.uint8)[:, :, : bits.bytes_per_row(values.shape[1])]
            return as_arrow(kind, count, values)

        fetch = self.backend.fetch
        fetched = [column(name, *map(fetch, held)) for name, held in self.columns.items()]
        return pa.Table.from_arrays([column("id", numbers(self.ids)), *fetched], schema=schema)


def pieces_of(manifest: Manifest, batch: Networks) -> Iterator[Piece]:
    """In order; none crosses the end of a part."""
    with device_of(batch.states):
        backend = choose_backend(batch.backend)
    bytes_each = batch.nbytes / len(batch)
    if manifest.graph_column == "arcs" and backend.name == "cuda":
        # Only the arcs leave a GPU, and a piece of few graphs would not keep it busy.
        bytes_each -= 4 * batch.parent_rows[0].size * (1 - _ARCS_SHARE)
    begin = 0
    while begin < len(batch):
        part = manifest.networks_of(manifest.part_of(batch.ids[begin]))
        end = min(part.stop - batch.ids[0], len(batch))
        for cut in slices(end - begin, bytes_each, _PIECE_BYTES):
            with backend.selected():
                some = batch[begin + cut.start : begin + cut.stop]
                piece = Piece.of(backend, some, manifest.graph_column)
            yield piece
        begin = end
