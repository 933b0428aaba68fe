"""Claiming a folder for a store, and replacing an earlier store without ever losing both.

The new store is begun in scratch. One rename makes it the folder's *successor*, which no run clears
away. Before that rename the old store is whole. After it the store is the new one, and unfinished
until its files have been moved into place, by this run or by the next that writes there.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gpubn.store.manifest import (
    MANIFEST,
    PARTS,
    SUCCESSOR,
    Manifest,
    part_files,
    part_path,
    present_parts,
)
from gpubn.store.reader import find_manifest, looks_like_store
from gpubn.support.claims import claimed, is_clutter, scratch_files
from gpubn.support.disk import check_disk, durable_file, make_durable_folder, sync_folder
from gpubn.support.files import copy_access, despite_interruption


def check_folder(folder: Path, may_hold_store: bool) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file, and a store is a folder")
    if looks_like_store(folder):
        if not may_hold_store:
            raise FileExistsError(
                f"{folder} already holds a store: pass `resume` to finish it or `overwrite` to "
                "replace it, or choose another folder"
            )
    elif (folder / MANIFEST).exists():
        raise FileExistsError(
            f"{folder / MANIFEST} is not a manifest of gpubn's, so it is not replaced: "
            "move it, or choose another folder"
        )
    elif other := next((path for path in folder.iterdir() if not is_clutter(path)), None):
        raise FileExistsError(
            f"{folder} is not empty (it holds {other.name}): a store needs a folder of its own"
        )


def check_room_for_parts(folder: Path, count: int, bytes_each: float, replacing: bool) -> None:
    """Refuse parts that cannot fit, even once old scratch files and a replaced store have gone."""
    freed = list(scratch_files(folder))
    freed += [part_path(folder, part) for part in part_files(folder) if replacing]
    check_disk(folder, count, bytes_each, sum(map(_size, freed)))


def _size(path: Path) -> int:
    """Return a file's size, or 0 if a live run has moved it away, as it may before the lock."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def write_manifest(folder: Path, manifest: Manifest, scratch: Path) -> None:
    with durable_file(folder / MANIFEST, scratch) as file:
        file.write(manifest.text)
    make_durable_folder(folder / PARTS)


@contextmanager
def claimed_store(folder: Path) -> Iterator[Path]:
    """Keep other runs out, finish any replacement that was cut short, and give a scratch folder."""
    make_durable_folder(folder)
    with claimed(folder) as scratch:
        _install_successor(folder)
        yield scratch


@contextmanager
def successor(folder: Path, manifest: Manifest, scratch: Path) -> Iterator[Path]:
    """Give an empty store to write parts into, which then replaces any earlier store."""
    _check_no_stray_part(folder)
    draft = scratch / SUCCESSOR
    make_durable_folder(draft)
    write_manifest(draft, manifest, scratch)
    yield draft
    copy_access(folder / MANIFEST, draft / MANIFEST)
    earlier = part_files(folder)
    for part in part_files(draft) if earlier else ():
        like = part if part in earlier else min(earlier)
        copy_access(part_path(folder, like), part_path(draft, part))

    def steps() -> None:
        if draft.exists():
            draft.rename(folder / SUCCESSOR)
        _install_successor(folder)

    despite_interruption(steps)


def _check_no_stray_part(folder: Path) -> None:
    """Refuse to replace a file that is named as a part, but lies past the manifest's last."""
    with suppress(ValueError):  # with no manifest to be had, the names are all there is to go by
        parts = find_manifest(folder).manifest.parts
        if (last := max(present_parts(folder), default=0)) >= parts:
            raise FileExistsError(
                f"{part_path(folder, last)} is no part of the store that is there, so it is not "
                "replaced: move it, or choose another folder"
            )


def _install_successor(folder: Path) -> None:
    """Move a waiting store into place. Where its manifest is tells whose parts are there."""
    waiting = folder / SUCCESSOR
    if not waiting.is_dir():
        return
    sync_folder(folder)
    make_durable_folder(folder / PARTS)
    if (waiting / MANIFEST).exists():
        for part in part_files(folder):
            part_path(folder, part).unlink()
        sync_folder(folder / PARTS)
        (waiting / MANIFEST).replace(folder / MANIFEST)
        sync_folder(waiting)
        sync_folder(folder)
    for part in part_files(waiting):
        part_path(waiting, part).replace(part_path(folder, part))
    sync_folder(folder / PARTS)
    shutil.rmtree(waiting)
