"""Claiming a folder for a store, and replacing an earlier store without ever mixing the two."""

from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

from gpubn.store.finding import looks_like_store
from gpubn.store.manifest import Manifest
from gpubn.store.paths import MANIFEST, PARTS, part_path, present_parts
from gpubn.support.claims import is_clutter
from gpubn.support.disk import check_room, durable_file, make_durable_folder, sync_folder
from gpubn.support.files import is_temporary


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
    """What earlier runs left half written will be cleared away, and so will a replaced store."""
    freed = [path for stale in filter(is_temporary, folder.glob("*")) for path in stale.glob("*")]
    freed += [part_path(folder, part) for part in present_parts(folder) if replacing]
    check_room(folder, count, bytes_each, sum(map(_size, freed)))


def _size(path: Path) -> int:
    """Before the lock is taken, a live run may move a file away."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def write_manifest(folder: Path, manifest: Manifest, scratch: Path) -> None:
    with durable_file(folder / MANIFEST, scratch) as file:
        file.write(manifest.text)
    make_durable_folder(folder / PARTS)


def start_after(
    stage: Callable[[], object], folder: Path, manifest: Manifest, scratch: Path
) -> None:
    """Replace any earlier store, once `stage` has written parts into `scratch`."""
    (scratch / PARTS).mkdir()
    stage()
    # Old parts go first, so that at no moment do they stand under the new manifest.
    steps: deque[Callable[[], object]] = deque()
    steps.extend(partial(part_path(folder, part).unlink, True) for part in present_parts(folder))
    steps += [partial(sync_folder, folder / PARTS)] * bool(steps)
    steps.append(partial(write_manifest, folder, manifest, scratch))
    steps.extend(partial(_move_in, scratch, folder, part) for part in present_parts(scratch))
    steps.append(partial(sync_folder, folder / PARTS))
    try:
        _take(steps)
    except KeyboardInterrupt:  # stopping halfway would lose both stores
        _take(steps)
        raise


def _take(steps: deque[Callable[[], object]]) -> None:
    """A step that was interrupted stays, so each must be safe to repeat."""
    while steps:
        steps[0]()
        steps.popleft()


def _move_in(scratch: Path, folder: Path, part: int) -> None:
    if part_path(scratch, part).exists():
        part_path(scratch, part).replace(part_path(folder, part))
