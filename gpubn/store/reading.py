"""Reading a store."""

import os
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, SupportsIndex, overload

import psutil

from gpubn.model.network import Network, position
from gpubn.model.networks import Networks, concatenate
from gpubn.runs.plan import Plan
from gpubn.runs.sampling import check_fits_in_memory, network_bytes
from gpubn.store.manifest import Manifest, missing_parts, part_path
from gpubn.store.parts import DamagedPartError, Part
from gpubn.support.files import user_path


class Store:
    """A folder of networks, read as they are asked for. Index 0 is its first network."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.path, self._manifest = folder, manifest
        self._part = lru_cache(maxsize=256)(partial(Part, folder, manifest))

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords, with the seed, that draw its run's networks again."""
        return dict(self._manifest.settings)

    @property
    def ids(self) -> range:
        """Each network's number k in its run."""
        return self._manifest.networks

    def batches(self) -> Iterator[Networks]:
        """All the networks, in order, in bounded memory."""
        return self._read(self.ids)

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Network]:
        return (network for batch in self.batches() for network in batch)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Network: ...
    @overload
    def __getitem__(self, index: slice) -> Networks: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Network | Networks:
        if not isinstance(index, slice):
            at = position(index, len(self), "network")
            return self[at : at + 1][0]
        wanted = self.ids[index]
        if not wanted:
            return self[:1][:0]
        if len(wanted) > 1:
            remedy = "take a shorter slice, or go through Store.batches()"
            free = psutil.virtual_memory().available
            check_fits_in_memory(len(wanted), self._network_bytes, free, remedy)
        ascending = wanted if wanted.step > 0 else wanted[::-1]
        networks = concatenate(list(self._read(ascending)), ascending)
        return networks if wanted.step > 0 else networks[::-1]

    @cached_property
    def _network_bytes(self) -> float:
        return network_bytes(Plan.of(**self.settings))

    def _read(self, wanted: range) -> Iterator[Networks]:
        while wanted:
            part = self._part(self._manifest.part_of(wanted[0]))
            yield from part.read(wanted)
            wanted = wanted[bisect_left(wanted, part.networks.stop) :]

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.path, self._manifest)

    def __repr__(self) -> str:
        return (
            f"<Store {str(self.path)!r}: {len(self):,} networks of {self.settings['nodes']} nodes>"
        )


def load(path: str | os.PathLike[str]) -> Store:
    """Open a store that `gpubn sample -o` wrote. Raises ValueError if it is unfinished."""
    folder = user_path(path).absolute()
    manifest = Manifest.read(folder)
    for part in missing_parts(folder, manifest):
        raise DamagedPartError(part_path(folder, part), "is missing, so the store is unfinished")
    return Store(folder, manifest)
