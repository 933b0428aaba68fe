"""The arrays of some networks, as gpubn passes them around. Users see them as `Networks`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from types import ModuleType
from typing import Any

import numpy as np

from gpubn.analysis.queries import fingerprints
from gpubn.backends import backend_of, choose_backend
from gpubn.inputs.names import Names
from gpubn.model.origins import Origin
from gpubn.support import bits
from gpubn.support.arrays import (
    Array,
    Ids,
    Ints,
    Serials,
    device_of,
    module_of,
    numbers,
    position,
    running_totals,
    slices,
    to_device,
    to_host,
)
from gpubn.support.values import Number, whole_number
from gpubn.tables.layout import NetworkArrays, Tables

MAX_NETWORKS = 2**63 - 1

_PIECE_BYTES = 2**23
_MOST_IN_A_PIECE = 2**15


class NoTablesError(ValueError):
    pass


@dataclass(frozen=True, eq=False, repr=False)
class Batch:
    """A batch's arrays are all on one device, and are never changed."""

    origin: Origin
    names: Names
    ids: Ids
    """These are the networks' numbers in their run."""
    parent_sets: Array
    """In this uint32 (count, nodes, words), bit i % 32 of [k, j, i // 32] is the arc i → j."""
    states: Array
    """This uint8 (count, nodes) has each node's number of states."""
    tables: Tables | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def nodes(self) -> int:
        return int(self.states.shape[1])

    @property
    def xp(self) -> ModuleType:
        return module_of(self.states)

    @property
    def nbytes(self) -> int:
        graphs = int(4 * self.parent_sets.size + self.states.size)
        return graphs + (self.tables.nbytes if self.tables else 0)

    @property
    def table_size(self) -> str:
        return f"{len(self.tables.probabilities):,} probabilities" if self.tables else "no tables"

    def shown(self, place: int) -> str:
        """Name a network as messages refer to it."""
        if len(self) == 1 and self.names.title:
            return f"network {self.names.title!r}"
        if len(self) == 1 and self.ids[0] == 0 and self.origin.seed is None:
            return "the network"  # it was brought alone, so its number says nothing
        return f"network {self.ids[place]}"

    def titled(self, stem: str | None) -> "Batch":
        """Name a file's network after the file, if any. Inside, many call theirs "unknown"."""
        return replace(self, names=replace(self.names, title=stem)) if stem else self

    def selected(self) -> AbstractContextManager[object]:
        """Make CuPy work on the GPU that holds the batch, whichever was its current one."""
        return device_of(self.states)

    def require_tables(self) -> Tables:
        if self.tables is None:
            raise NoTablesError("there are no tables: the graphs came with cpts=False (--no-cpts)")
        return self.tables

    def arrays(self) -> NetworkArrays:
        # One network often gets many questions. Keeping a large batch's would cost memory.
        return self._kept_arrays if len(self) == 1 else self._new_arrays()

    @cached_property
    def _kept_arrays(self) -> NetworkArrays:
        return self._new_arrays()

    def _new_arrays(self) -> NetworkArrays:
        tables, states = self.require_tables(), self.states
        ends = backend_of(states).table_ends(self.parent_sets, states) if len(self) else states
        return NetworkArrays(self.parent_sets, states, tables, ends)

    def serials(self) -> Serials:
        """Return what tells the networks apart in random counters; see `gpubn.random.keys`."""
        if not self.origin.keyed_by_graph:
            return self.ids
        return fingerprints(self.parent_sets) + numbers(self.ids, self.xp)

    def without_tables(self) -> "Batch":
        return replace(self, origin=self.origin.without_tables(), tables=None)

    def in_pieces(self) -> Iterator["Batch"]:
        """Cut the batch into pieces that even slow work on the host gets through in seconds."""
        size = max(self.nbytes / len(self), _PIECE_BYTES / _MOST_IN_A_PIECE)
        return (self[part] for part in slices(len(self), size, _PIECE_BYTES))

    def to(self, backend: str) -> "Batch":
        """Move the batch to the host, or to CuPy's current device."""
        if backend != "numpy" and (chosen := choose_backend(backend)).xp is not np:
            with chosen.selected():
                return self._moved(partial(to_device, chosen.xp))
        with self.selected():
            return self._moved(to_host)

    def _moved(self, move: Callable[[Array], Array]) -> "Batch":
        graphs = replace(self, parent_sets=move(self.parent_sets), states=move(self.states))
        return replace(graphs, tables=self.tables and self.tables.moved(move))

    def __getitem__(self, index: slice | Ints) -> "Batch":
        """Pick some networks. An array of places must be on the host, and count from 0."""
        with self.selected():
            if isinstance(index, slice):
                return self._select(range(len(self))[index], self.ids[index])
            ids = self.ids
            return self._select(
                index, ids.start + ids.step * index if isinstance(ids, range) else ids[index]
            )

    def _select(self, chosen: Ids, ids: Ids) -> "Batch":
        if isinstance(chosen, range) and chosen == range(len(self)):
            return self
        contiguous = isinstance(chosen, range) and chosen.step == 1 and len(chosen) > 0
        at = slice(chosen[0], chosen[-1] + 1) if contiguous else numbers(chosen, self.xp)
        graphs = Batch(self.origin, self.names, ids, self.parent_sets[at], self.states[at])
        if (tables := self.tables) is None:
            return graphs
        if contiguous:
            return replace(graphs, tables=tables.between(at.start, at.stop))
        begins = tables.offsets[:-1][at]
        offsets = running_totals(self.xp, tables.offsets[1:][at] - begins)
        entries = backend_of(offsets).copy_spans(tables.probabilities, begins, offsets)
        return replace(graphs, tables=Tables(entries, offsets, tables.on_grid))


def concatenate(batches: Sequence[Batch]) -> Batch:
    """Join batches of one origin, none of them empty."""
    head, xp = batches[0], batches[0].xp
    if len(batches) == 1:
        return head
    tables = [batch.tables for batch in batches if batch.tables]
    with head.selected():
        return Batch(
            head.origin,
            head.names,
            _joined_ids([batch.ids for batch in batches]),
            xp.concatenate([batch.parent_sets for batch in batches]),
            xp.concatenate([batch.states for batch in batches]),
            Tables.joined(tables) if tables else None,
        )


def _joined_ids(pieces: list[Ids]) -> Ids:
    """Join ids, as a range if they are ranges that make one."""
    whole = pieces[0]
    for piece in pieces[1:]:
        ranges = isinstance(whole, range) and isinstance(piece, range)
        step = int(piece[0]) - int(whole[-1])
        longer = range(whole[0], int(piece[-1]) + step, step) if ranges and step else range(0)
        if not (longer and longer[: len(whole)] == whole and longer[len(whole) :] == piece):
            return np.concatenate([numbers(ids) for ids in pieces])
        whole = longer
    return whole


def network_range(first: Number, count: Number) -> range:
    begin = whole_number("first", first, 0, MAX_NETWORKS - 1)
    return range(begin, begin + whole_number("count", count, 1, MAX_NETWORKS - begin))


def graph_bytes(nodes: int) -> int:
    """Return what one network takes in a batch, besides its tables."""
    return nodes * (4 * bits.words_per_set(nodes) + 1) + 8


def positions(index: Any, count: int) -> Ints:
    """Return the places that a mask or some numbers pick, in time that depends on them alone."""
    index = to_host(index)
    if index.dtype == bool:
        if index.shape != (count,):
            raise IndexError(f"the mask has {index.size:,} flags, and there are {count:,} networks")
        return np.flatnonzero(index)
    if index.ndim != 1 or (index.size and index.dtype.kind not in "iu"):
        raise IndexError("networks are picked by a flat list of whole numbers, or by a mask")
    for extreme in (index.min(), index.max()) if index.size else ():
        position(extreme, count, "network")
    return index.astype(np.int64) % max(count, 1)
