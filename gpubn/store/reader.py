"""Opening a store. Its manifest is in a file of its own or, if that is lost, in any sound part."""

import json
import logging
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from gpubn.backends import choose_backend
from gpubn.inputs.names import Names
from gpubn.model.batch import Batch, concatenate, graph_bytes, positions
from gpubn.model.network import Network
from gpubn.model.networks import Networks, picks_several
from gpubn.model.origins import Origin, WithOrigin
from gpubn.store.manifest import (
    MANIFEST,
    Manifest,
    NewerFormatError,
    manifest_path,
    part_path,
    present_parts,
    resume_command,
)
from gpubn.store.part import DamagedPartError, Part, checked_footer
from gpubn.support.arrays import Ids, Ints, position, protected
from gpubn.support.files import PathName, user_path
from gpubn.support.memory import check_networks_fit
from gpubn.support.values import counted

_BYTES_TO_SKIP = 2**18


class Found(NamedTuple):
    manifest: Manifest
    fault: str | None = None
    """If the manifest had to come from the parts, this says what is wrong with its file."""


def find_manifest(folder: Path) -> Found:
    path = manifest_path(folder)
    if not folder.exists():
        raise FileNotFoundError(f"{folder} does not exist")
    try:
        try:
            return Found(Manifest.from_json(path.read_bytes()))
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            fault, refusal = "is missing", f"{folder} is not a gpubn store: it has no {MANIFEST}"
        except NewerFormatError:
            raise
        except ValueError as error:
            fault, refusal = "is damaged", f"{path} is damaged: {error}"
        if recovered := _from_parts(folder):
            return Found(recovered, fault)
    except NewerFormatError as error:
        raise ValueError(f"{folder} {error}") from None
    raise ValueError(refusal)


def looks_like_store(folder: Path) -> bool:
    """Say whether gpubn wrote a store here, of any format, and sound or not."""
    if (folder / MANIFEST).is_file() and present_parts(folder):
        return True
    with suppress(OSError, ValueError, AttributeError, RecursionError):
        fields = json.loads(manifest_path(folder).read_bytes())
        if {"format", "stream", "settings"} <= fields.keys():
            return True
    try:
        return _from_parts(folder) is not None
    except NewerFormatError:
        return True


def _from_parts(folder: Path) -> Manifest | None:
    """Take the copy of the manifest that any sound part has in its footer."""
    for part in present_parts(folder):
        with suppress(DamagedPartError):
            if text := checked_footer(part_path(folder, part)).metadata.get(b"gpubn.manifest"):
                return Manifest.from_json(text)
    return None


class StoredNetworks:
    """This is a store as a `gpubn.runs.sources.Source`. Users see it as a `Store`."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest
        self._part = lru_cache(maxsize=256)(partial(Part, folder, manifest))

    @property
    def origin(self) -> Origin:
        return self.manifest.origin

    @property
    def names(self) -> Names:
        return self.manifest.names

    @cached_property
    def ids(self) -> Ids:
        if not self.manifest.listed_ids:
            return self.manifest.networks
        parts = range(self.manifest.parts)
        return protected(np.concatenate([self._part(part).ids() for part in parts]))

    @cached_property
    def entries_each(self) -> float:
        if not self.origin.prior.cpts:
            return 0
        return part_path(self.folder, 0).stat().st_size / 4 / len(self.manifest.networks_of(0))

    def __len__(self) -> int:
        return self.manifest.count

    def read(self, places: range, with_tables: bool = True) -> Iterator[Batch]:
        wanted = self.manifest.networks[places.start : places.stop : places.step]
        while wanted:
            part = self._part(self.manifest.part_of(wanted[0]))
            yield from part.read(wanted, with_tables)
            wanted = wanted[bisect_left(wanted, part.networks.stop) :]

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredNetworks, (self.folder, self.manifest)


class Store(WithOrigin):
    """A store is a folder of networks, read as they are asked for. Index 0 is its first.

    >>> import gpubn
    >>> store = gpubn.sample_to("runs/a", nodes=5, count=100, first=1000, seed=1)
    >>> store[5].id, len(store[10:20]), sum(map(len, store.batches()))
    (1005, 10, 100)
    """

    def __init__(self, source: StoredNetworks) -> None:
        self.source = source

    @property
    def path(self) -> Path:
        """The store is in this folder."""
        return self.source.folder

    @property
    def origin(self) -> Origin:
        """This says where the networks came from: they were `Drawn`, `Redrawn` or `Brought`."""
        return self.source.origin

    @property
    def names(self) -> list[str]:
        """These are the nodes' names."""
        return list(self.source.names.nodes)

    @property
    def state_names(self) -> list[list[str]]:
        """These name, for each node, the states that it has in any of the networks."""
        most = np.zeros(self.nodes, np.uint8)
        for batch in self.source.read(range(len(self)), with_tables=False):
            most = np.maximum(most, batch.states.max(axis=0))
            if self.source.manifest.structure or (most == self.origin.prior.most_states).all():
                break  # no later network can have more
        return self.source.names.state_lists(most.tolist())

    @property
    def ids(self) -> range | np.ndarray:
        """These are the networks' numbers in their run."""
        return self.source.ids

    def batches(self) -> Iterator[Networks]:
        """Go through all the networks in order, in bounded memory."""
        return map(Networks, self.source.read(range(len(self))))

    def __len__(self) -> int:
        return len(self.source)

    def __iter__(self) -> Iterator[Network]:
        return (network for batch in self.batches() for network in batch)

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Network: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | NDArray[Any]) -> Networks: ...
    def __getitem__(self, index: Any) -> Network | Networks:
        """Read a network, or a batch. Raise ValueError at once for more than memory holds."""
        if not (isinstance(index, slice) or picks_several(index)):
            at = position(index, len(self), "network")
            return self[at : at + 1][0]
        wanted = (
            range(len(self))[index] if isinstance(index, slice) else positions(index, len(self))
        )
        if not len(wanted):
            return self[:1][:0]
        if len(wanted) > 1:
            size = graph_bytes(self.origin.nodes) + 4 * self.source.entries_each
            remedy = "take fewer, or go through Store.batches()"
            check_networks_fit(choose_backend("numpy").free_bytes, len(wanted), size, remedy)
        if not isinstance(wanted, range):
            return Networks(self._picked(wanted))
        batch = concatenate(list(self.source.read(wanted if wanted.step > 0 else wanted[::-1])))
        return Networks(batch if wanted.step > 0 else batch[::-1])

    def _picked(self, places: Ints) -> Batch:
        """Near neighbours are read in one go, and what lies between them is dropped."""
        distinct, order = np.unique(places, return_inverse=True)
        near = max(1, _BYTES_TO_SKIP // int(self.origin.nodes + 4 * self.source.entries_each))
        kept = []
        for group in np.split(distinct, np.flatnonzero(np.diff(distinct) > near) + 1):
            begin = int(group[0])
            for batch in self.source.read(range(begin, int(group[-1]) + 1)):
                low, high = group.searchsorted([begin, begin + len(batch)])
                kept += [batch[group[low:high] - begin]] * bool(high > low)
                begin += len(batch)
        return concatenate(kept)[order]

    def __repr__(self) -> str:
        held = f"{counted(len(self), 'network')} of {counted(self.origin.nodes, 'node')}"
        return f"<Store {str(self.path)!r}: {held}>"


def load(path: PathName) -> Store:
    """Open a store that `sample_to`, `Networks.save` or `gpubn sample -o` wrote.

    Raises ValueError if it is unfinished. `Store` has an example.
    """
    folder = user_path(path).absolute()
    if folder.is_file():
        raise ValueError(
            f"{folder} is a file, not a gpubn store: gpubn.read opens a network's file"
        )
    manifest, fault = find_manifest(folder)
    present = present_parts(folder)
    for part in range(manifest.parts):
        if part not in present:
            raise DamagedPartError(
                part_path(folder, part), "is missing, so the store is unfinished"
            )
    if fault:
        logging.getLogger("gpubn").warning(
            "%s %s, so the store is read as its parts describe it. To write it again, run: %s",
            *(folder / MANIFEST, fault, resume_command(folder)),
        )
    return Store(StoredNetworks(folder, manifest))
