"""A folder with a file for each network. Like a store, it holds one run.

It has no manifest, since programs expect to find nothing in it but networks. To tell whether the
files already there belong to a run, one of them is written again and the two are compared.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from gpubn.formats import uai_problems
from gpubn.formats.registry import Format, format_of
from gpubn.formats.writing import write_text
from gpubn.model.batch import Batch
from gpubn.model.network import Network
from gpubn.model.networks import Networks
from gpubn.store.finding import looks_like_store
from gpubn.support.claims import scratch_folder, sole_writer
from gpubn.support.disk import check_room
from gpubn.support.files import check_new_file

_BLOCK_BYTES = 4096
_LEAST_BYTES_PER_NODE = 7
_LEAST_BYTES_PER_PROBABILITY = 2


@dataclass(frozen=True)
class Delivery:
    """Some networks of a run, to be written into a folder."""

    ids: Container[int]
    first_id: int
    from_the_start: bool
    """Whether they are the run's first ones. If not, they add to its files that are there."""
    may_replace: bool
    """Whether `overwrite` lets them take the place of another run."""
    network: Callable[[int], Network | None]
    """Any network of the run by its id, or None if that one is not known."""


def file_name(network_id: int, file_format: Format) -> str:
    return f"network{network_id:06}{file_format.endings[0]}"


def check_room_for_files(
    folder: Path, count: int, nodes: int, entries: float, file_format: Format, overwrite: bool
) -> None:
    """Roughly, erring low. Even the shortest file takes a block of the disk."""
    size: float = 2 * nodes**2 if file_format.name == "csv" else _LEAST_BYTES_PER_NODE * nodes
    if file_format.needs_tables:
        size += _LEAST_BYTES_PER_PROBABILITY * entries
    size = max(size, _BLOCK_BYTES)
    replaced = sum(1 for _ in folder.glob(f"network*{file_format.endings[0]}")) if overwrite else 0
    check_room(folder, count, size, replaced * size)


@contextmanager
def claimed_folder(
    folder: Path,
    delivery: Delivery,
    file_format: Format,
    overwrite: bool,
    begin: Callable[[], object] = lambda: None,
) -> Iterator[Path]:
    """Keeps other runs out, and gives a scratch folder to build files in.

    `begin` is called before anything is written. Files that `overwrite` makes stale go only once
    the first new one is on the disk.
    """
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file, not a folder")
    if looks_like_store(folder):
        raise FileExistsError(
            f"{folder} holds a store: choose another folder, such as one inside it"
        )
    folder.mkdir(parents=True, exist_ok=True)
    with sole_writer(folder), scratch_folder(folder) as scratch:
        stale = _stale_files(folder, delivery, file_format, overwrite)
        begin()
        if stale:
            first = delivery.network(delivery.first_id)
            assert first is not None
            path = folder / file_name(first.id, file_format)
            write_text(first, scratch / path.name, file_format, scratch)
            # Answers go first, so that they never stand beside another model.
            for name, ending in product(stale, uai_problems.ENDINGS):
                if name.endswith(".uai"):
                    (folder / (name + ending)).unlink(missing_ok=True)
            (scratch / path.name).replace(path)
            for name in stale - {path.name}:
                (folder / name).unlink(missing_ok=True)
        yield scratch


def _stale_files(
    folder: Path, delivery: Delivery, file_format: Format, overwrite: bool
) -> set[str]:
    """The names of the files that must go. Raises FileExistsError if they may not."""
    stale: set[str] = set()
    for their_format, files in _network_files(folder).items():
        same_format = their_format is file_format
        replaced = [at for at in files if at in delivery.ids] if same_format else []
        if replaced:
            check_new_file(folder / files[min(replaced)], overwrite)
        if replaced and file_format.name == "uai":  # their answers go, even if the model comes back
            stale.update(files[at] for at in replaced if (folder / f"{files[at]}.evid").exists())
        if len(replaced) == len(files):
            continue
        if overwrite and delivery.from_the_start and same_format:
            stale.update(files.values())
            continue
        kept = min(files.keys() - set(replaced))
        if _is_file_of(folder / files[kept], delivery.network(kept), their_format):
            continue
        if not (overwrite and delivery.may_replace):
            remedy = (
                "pass `overwrite` to replace them" if delivery.may_replace else "move them away"
            )
            raise FileExistsError(
                f"{folder} holds files of another run, such as {files[kept]}: {remedy}, "
                "or choose another folder"
            )
        stale.update(files.values())
    return stale


def _network_files(folder: Path) -> dict[Format, dict[int, str]]:
    """The names, by format and id, of the files that are named as gpubn names them."""
    found: dict[Format, dict[int, str]] = defaultdict(dict)
    with os.scandir(folder) as entries:
        for entry in entries:
            match = re.fullmatch(r"network(\d{6,})\.\w+", entry.name)
            file_format = format_of(Path(entry.name)) if match else None
            if match and file_format and entry.name == file_name(int(match[1]), file_format):
                found[file_format][int(match[1])] = entry.name
    return found


def _is_file_of(path: Path, network: Network | None, file_format: Format) -> bool:
    if network is None or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            pieces = (text.encode() for text in file_format.render(network))
            return all(file.read(len(piece)) == piece for piece in pieces) and not file.read(1)
    except ValueError:  # the format cannot hold this network
        return False


def fill_folder(batches: Iterable[Batch], file_format: Format, scratch: Path) -> None:
    """Write each network into the folder that `scratch` is in."""
    for batch in batches:
        for network in Networks(batch):
            write_text(
                network, scratch.parent / file_name(network.id, file_format), file_format, scratch
            )


def check_one_network(path: Path, count: int, file_format: Format) -> None:
    if count > 1:
        raise ValueError(
            f"{path} can hold one network, not {count:,}: "
            f"for a file each, use -o FOLDER `format` {file_format.name}"
        )
