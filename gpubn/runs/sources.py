"""Whatever holds networks to work on: a store, a network's file, or a batch in memory."""

import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.formats.folders import Delivery, run_name
from gpubn.formats.reader import read
from gpubn.formats.registry import Format, without_gz
from gpubn.inputs.names import Names
from gpubn.model.batch import Batch
from gpubn.model.network import Network
from gpubn.model.networks import Networks
from gpubn.model.origins import Origin
from gpubn.model.user_graphs import as_networks
from gpubn.random.keys import digest
from gpubn.store.reader import Store, StoredNetworks, load
from gpubn.support.arrays import Ids, to_host
from gpubn.support.files import PathName, user_path
from gpubn.support.values import Number, whole_number

SourceLike: TypeAlias = PathName | Network | Iterable[Any]
"""A path is a store's, a network file's, or that of a .npy file of adjacency matrices. An iterable
is a `Store`, a `Networks`, or graphs in any form that `from_adjacency` takes."""


class Source(Protocol):
    @property
    def origin(self) -> Origin: ...

    @property
    def names(self) -> Names: ...

    @property
    def ids(self) -> Ids: ...

    @property
    def entries_each(self) -> float:
        """A network has about this many probabilities."""

    def __len__(self) -> int: ...

    def read(self, places: range, with_tables: bool = True) -> Iterator[Batch]:
        """Yield the networks at these ascending places, counted from 0, in bounded batches."""


@dataclass(frozen=True)
class HeldNetworks:
    batch: Batch
    alone: bool = False
    """This is true if it was passed as one network, and not as a batch."""
    stem: str | None = None
    """If it was read from a file, this is that file's name without its endings."""

    @property
    def origin(self) -> Origin:
        return self.batch.origin

    @property
    def names(self) -> Names:
        return self.batch.names

    @property
    def ids(self) -> Ids:
        return self.batch.ids

    @property
    def entries_each(self) -> float:
        return len(self.batch.tables.probabilities) / len(self) if self.batch.tables else 0

    def __len__(self) -> int:
        return len(self.batch)

    def read(self, places: range, with_tables: bool = True) -> Iterator[Batch]:
        batch = self.batch if with_tables else self.batch.without_tables()
        yield batch[places.start : places.stop : places.step]


def open_source(source: SourceLike, with_tables: bool = True) -> Source:
    """Open whatever holds networks. Unless `with_tables`, a list need agree only in its nodes."""
    if isinstance(source, Store):
        return source.source
    if isinstance(source, Networks | Network):
        if not len(source.batch):
            raise ValueError("the batch holds no networks")
        return HeldNetworks(source.batch, isinstance(source, Network))
    if not isinstance(source, str | os.PathLike):
        return HeldNetworks(as_networks(source, with_tables).batch)
    path = user_path(source)
    if _is_npy(path):
        try:
            return open_source(_only_array(path))
        except ValueError as error:
            raise ValueError(f"{path} does not hold adjacency matrices: {error}") from None
    if path.is_dir() or not path.exists():
        return load(path).source
    return HeldNetworks(read(path).batch, True, without_gz(path).stem)


def open_graphs(source: SourceLike) -> Source:
    """Open a source of many graphs, for which a network's file will not do."""
    path = user_path(source) if isinstance(source, str | os.PathLike) else None
    if path and path.is_file() and not _is_npy(path):
        raise ValueError(
            f"{path} is neither a store nor a .npy file: "
            "write the matrices with numpy.save, as one array of shape (count, n, n)"
        )
    return open_source(source, with_tables=False)


def _is_npy(path: Path) -> bool:
    return path.suffix.lower() == ".npy" and path.is_file()


def _only_array(path: Path) -> NDArray[Any]:
    try:
        with warnings.catch_warnings(action="ignore"):  # a warning would repeat the error
            array = np.lib.format.open_memmap(path, mode="r")
    except OSError:
        raise
    except Exception as error:  # NumPy parses the header as Python, and lets any error through
        raise ValueError(
            f"it is damaged or cut short, or is not an array of numbers from numpy.save ({error})"
        ) from None
    if array.offset + array.nbytes < path.stat().st_size:  # NumPy would ignore the rest
        raise ValueError("more follows its first array, so stack the graphs and save them once")
    return array


def chosen_places(source: Source, index: Number | None) -> range:
    """Return the place that `index` picks, or without it all of them."""
    if index is None:
        return range(len(source))
    at = whole_number("index", index, 0, len(source) - 1)
    return range(at, at + 1)


def network_at(source: Source, place: int, with_tables: bool = True) -> Network:
    [batch] = source.read(range(place, place + 1), with_tables)
    return Network(batch.to("numpy"))


def stem_of(source: Source) -> str | None:
    return source.stem if isinstance(source, HeldNetworks) else None


def is_one_network(source: Source) -> bool:
    return isinstance(source, HeldNetworks) and source.alone


def delivery_of(source: Source, places: range, file_format: Format) -> Delivery:
    """Describe some networks of a source, for the folder that is to get their files."""
    ids = source.ids[places.start : places.stop]
    if not isinstance(ids, range) and len(np.unique(ids)) < len(ids):
        raise ValueError("files are named by their networks' ids, and one network is here twice")
    every_one = len(places) == len(source) and not is_one_network(source)
    from_the_start = every_one and isinstance(ids, range) and ids == range(len(ids))
    ends = (ids[0], ids[-1]) if isinstance(ids, range) else (int(ids.min()), int(ids.max()))
    return Delivery(
        file_format,
        run_name(source.origin, source.names, file_format, _digest_of_own_graphs(source)),
        ids if isinstance(ids, range) else set(ids.tolist()),
        min(ends),
        max(ends),
        from_the_start,
        may_replace=from_the_start or (every_one and isinstance(source, StoredNetworks)),
    )


def _digest_of_own_graphs(source: Source) -> int:
    """Hash graphs that the user brought, whose origin does not tell one lot from another."""
    if not source.origin.keyed_by_graph:
        return 0
    batches = source.read(range(len(source)), with_tables=False)
    every = (graph.tobytes() for batch in batches for graph in to_host(batch.parent_sets))
    return sum(digest(b"%d " % at, graph) for at, graph in enumerate(every))
