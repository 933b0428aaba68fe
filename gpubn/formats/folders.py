"""A folder with a file for each network. Like a store, it holds one run.

Its marker tells which files gpubn wrote, and from which run. This module decides which of them a
delivery of networks takes the place of; `gpubn.formats.handover` makes the change.
"""

import os
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gpubn.formats.handover import Handover, read_notice, users_file_error
from gpubn.formats.registry import Format
from gpubn.formats.writer import staged
from gpubn.inputs.names import Names
from gpubn.model.batch import Batch
from gpubn.model.networks import Networks
from gpubn.model.origins import Origin
from gpubn.random.keys import derive_key
from gpubn.store.reader import looks_like_store
from gpubn.support.claims import claimed
from gpubn.support.disk import check_disk
from gpubn.support.files import Inputs, check_new_file, check_not_input
from gpubn.support.markers import Record, is_as_recorded, marker_path, read_marker
from gpubn.support.values import without_none

_BLOCK_BYTES = 4096
_LEAST_BYTES_PER_NODE = 7
_LEAST_BYTES_PER_PROBABILITY = 2

_FILE_NAME = re.compile(r"network(\d{6}|[1-9]\d{6,})(\.\w+)(?:\.\w+)?", re.ASCII)


class _NameParts(NamedTuple):
    network_id: int
    ending: str
    """This is the format's ending, or for a file of answers that of their model."""


@dataclass(frozen=True)
class Delivery:
    """A delivery is some networks of a run, to be written into a folder."""

    file_format: Format
    run: str
    """This comes from `run_name`."""
    ids: Container[int]
    lowest_id: int
    highest_id: int
    from_the_start: bool
    """Unless these are the run's first networks, they add to its files that are there."""
    may_replace: bool
    """This is true if `overwrite` lets them take the place of another run."""

    @property
    def ending(self) -> str:
        return self.file_format.endings[0]

    def covers(self, name: str) -> bool:
        """Say whether a name is that of a file of the delivery, or of one that goes beside it."""
        parts = _parts_of(name)
        return parts is not None and parts.ending == self.ending and parts.network_id in self.ids


def run_name(origin: Origin, names: Names, file_format: Format, own_graphs: int = 0) -> str:
    """Name a run by all that its files depend on: first its graphs, and then any tables.

    Options for tables leave the graphs as they are. So two files are of one run if either's name
    for it begins with the other's.
    """
    about_graphs = without_none(origin.settings(), *origin.prior.settings())
    graphs = derive_key(
        origin.stream, origin.to_record(), about_graphs, names.to_record(), own_graphs
    )
    return f"{graphs:016x}" + f"{origin.key:016x}" * file_format.needs_tables


def file_name(network_id: int, ending: str) -> str:
    return f"network{network_id:06}{ending}"


def _parts_of(name: str) -> _NameParts | None:
    match = _FILE_NAME.fullmatch(name)
    return _NameParts(int(match[1]), match[2]) if match else None


def check_room_for_files(
    folder: Path, count: int, nodes: int, entries: float, file_format: Format
) -> None:
    """Refuse files that cannot fit on the disk. Even the shortest takes a block."""
    size: float = 2 * nodes**2 if file_format.name == "csv" else _LEAST_BYTES_PER_NODE * nodes
    if file_format.needs_tables:
        size += _LEAST_BYTES_PER_PROBABILITY * entries
    check_disk(folder, count, max(size, _BLOCK_BYTES))


@contextmanager
def claimed_folder(
    folder: Path, delivery: Delivery, overwrite: bool, inputs: Inputs
) -> Iterator[Handover]:
    """Keep other runs out, and refuse a delivery that may not go here."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file, not a folder")
    if looks_like_store(folder):
        raise FileExistsError(
            f"{folder} holds a store: choose another folder, such as one inside it"
        )
    check_not_input(folder, inputs)
    folder.mkdir(parents=True, exist_ok=True)
    with claimed(folder) as scratch:
        present, records = set(os.listdir(folder)), read_marker(marker_path(folder))  # noqa: PTH208
        records = {name: record for name, record in records.items() if name in present}
        in_the_way = sorted(filter(delivery.covers, present))
        if not overwrite:
            _refuse_files_in_the_way(folder, delivery, in_the_way, records)
        stale = _stale_files(folder, delivery, overwrite, records)
        # To ask the disk about every file would be slow. Some file systems ignore case.
        sources = {path.name.lower() for each in inputs for path in (each, each.resolve())}
        for name in (*in_the_way, *stale):
            if name.lower() in sources:
                check_not_input(folder / name, inputs)

        kept = {name: record for name, record in records.items() if name not in stale}
        first, last = (
            file_name(at, delivery.ending) for at in (delivery.lowest_id, delivery.highest_id)
        )
        promise = f"{first} to {last}"
        earlier = [
            line
            for line in read_notice(folder)
            if kept and line != promise and _stays_unfinished(line, delivery, overwrite, kept)
        ]
        handover = Handover(
            folder,
            None,
            scratch,
            promise,
            stale,
            kept,
            delivery.run,
            earlier,
            waits=bool(stale or in_the_way),
        )
        yield handover
        handover.finish()


def _stale_files(
    folder: Path, delivery: Delivery, overwrite: bool, records: dict[str, Record]
) -> dict[str, Record]:
    """Pick the recorded files that must go. Raise FileExistsError if another run's may not."""
    stale = {}
    for name, record in records.items():
        parts = _parts_of(name)
        afresh = overwrite and delivery.from_the_start and parts and parts.ending == delivery.ending
        if afresh or delivery.covers(name):
            stale[name] = record
        elif not (record.run.startswith(delivery.run) or delivery.run.startswith(record.run)):
            if overwrite and delivery.may_replace:
                stale[name] = record
            elif is_as_recorded(folder / name, records):
                remedy = (
                    "pass `overwrite` to replace them" if delivery.may_replace else "move them away"
                )
                raise FileExistsError(
                    f"{folder} holds files of another run, such as {name}: {remedy}, "
                    "or choose another folder"
                )
    return stale


def _refuse_files_in_the_way(
    folder: Path, delivery: Delivery, names: list[str], records: dict[str, Record]
) -> None:
    """Refuse to write over a network's file. The handover judges the files that go beside one."""
    for name in names:
        if is_as_recorded(folder / name, records):
            check_new_file(folder / name, overwrite=False)
        elif name.endswith(delivery.ending):
            raise users_file_error(folder / name)


def _stays_unfinished(
    promise: str, delivery: Delivery, overwrite: bool, kept: Container[str]
) -> bool:
    """Tell whether files that an earlier run promised will be missing even after this delivery."""
    first, last = (_parts_of(name) for name in promise.partition(" to ")[::2])
    if not (first and last):
        return False
    if overwrite and delivery.from_the_start and first.ending == delivery.ending:
        return False
    names = (file_name(at, first.ending) for at in range(first.network_id, last.network_id + 1))
    return not all(name in kept or delivery.covers(name) for name in names)


def stage_networks(batches: Iterable[Batch], file_format: Format, scratch: Path) -> dict[str, str]:
    """Write a file for each network into `scratch`, and return what `Handover.take` needs."""
    checksums: dict[str, str] = {}
    for batch in batches:
        for network in Networks(batch):
            name = file_name(network.id, file_format.endings[0])
            checksums |= staged(scratch, name, file_format.render(network))
    return checksums


def check_one_network(path: Path, count: int, file_format: Format) -> None:
    if count > 1:
        raise ValueError(
            f"{path} can hold one network, not {count:,}: "
            f"for a file each, use -o FOLDER `format` {file_format.name}"
        )
