"""Starting, finishing and mending a store."""

import errno
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

from gpubn.model.networks import Networks
from gpubn.runs.sampling import Run
from gpubn.runs.workers import Workers
from gpubn.store.background import write_parts
from gpubn.store.manifest import (
    MANIFEST,
    PARTS,
    Manifest,
    has_own_manifest,
    holds_store,
    least_stored_bytes,
    part_path,
    present_parts,
    resume_command,
)
from gpubn.store.parts import is_sound
from gpubn.store.resuming import check_same_run
from gpubn.support.claims import LOCK, check_claim, scratch_folder, sole_writer
from gpubn.support.disk import check_room, durable_file, make_durable_folder, sync_folder
from gpubn.support.files import is_temporary
from gpubn.support.progress import Progress, no_progress
from gpubn.tables.sizes import TablesTooLargeError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def write_store(
    run: Run, folder: Path, workers: Workers, progress: Progress, *, overwrite: bool, resume: bool
) -> int:
    """Returns how many networks were drawn. `overwrite` replaces a store, and nothing else."""
    # Asked before the lock, so that a refusal leaves nothing, and again once the answer must hold.
    _admit(run, folder, overwrite, resume)
    make_durable_folder(folder)
    with sole_writer(folder), scratch_folder(folder) as scratch:
        manifest = _admit(run, folder, overwrite, resume)
        drawn = 0
        if manifest is None:
            manifest = Manifest.describing(run.plan, run.networks)
            drawn = _start(run, folder, manifest, scratch, workers, progress)
        make_durable_folder(folder / PARTS)
        work = partial(fill_parts, folder.absolute(), manifest, scratch)
        rest = run.part(run.networks[drawn:])
        try:
            shares = _whole_parts(rest, manifest, workers) if rest.networks else []
            return drawn + sum(workers.map(work, shares, progress))
        except TablesTooLargeError:
            if not present_parts(folder):  # it can never be finished, and holds nothing
                (folder / PARTS).rmdir()
                (folder / MANIFEST).unlink()
            raise
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise
            advice = f"{error.strerror}; make room, then run: {resume_command(folder)}"
            raise OSError(error.errno, advice, error.filename) from error


def _admit(run: Run, folder: Path, overwrite: bool, resume: bool) -> Manifest | None:
    """Refuse a run that may not or cannot go here. Returns the manifest, if it is to go on."""
    _check_folder(folder, overwrite or resume)
    present, size = present_parts(folder), least_stored_bytes(run.plan)
    if not (resume and holds_store(folder)):
        reclaimed = sum(_size(part_path(folder, part)) for part in present)
        check_room(folder, len(run.networks), size, reclaimed + _stale_bytes(folder))
        return None
    stored = Manifest.read(folder)
    check_same_run(folder, stored, run)
    missing = stored.count - sum(len(stored.networks_of(part)) for part in present)
    check_room(folder, missing, size, _stale_bytes(folder))
    return stored


def _check_folder(folder: Path, may_hold_store: bool) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file, and a store is a folder")
    others = (path for path in folder.iterdir() if path.name != LOCK and not is_temporary(path))
    other = next(others, None)
    if holds_store(folder):
        if not (present_parts(folder) or has_own_manifest(folder)):
            raise FileExistsError(
                f"{folder / MANIFEST} is not a manifest of gpubn's, so it is not replaced: "
                "move it, or choose another folder"
            )
        if not may_hold_store:
            raise FileExistsError(
                f"{folder} already holds a store: pass `resume` to finish it or `overwrite` to "
                "replace it, or choose another folder"
            )
    elif other:
        raise FileExistsError(
            f"{folder} is not empty (it holds {other.name}): a store needs a folder of its own"
        )


def _stale_bytes(folder: Path) -> int:
    return sum(
        _size(path) for stale in filter(is_temporary, folder.glob("*")) for path in stale.glob("*")
    )


def _size(path: Path) -> int:
    """Before the lock is taken, a live run may move a file away."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def _probe(scratch: Path, _run: Run, _progress: Progress) -> None:
    check_claim(scratch)


def _start(
    run: Run, folder: Path, manifest: Manifest, scratch: Path, workers: Workers, progress: Progress
) -> int:
    """Put the manifest in place. Returns how many networks had to be drawn for that.

    An earlier store goes only once the first part of the new one is on the disk.
    """
    if not holds_store(folder):
        list(workers.map(partial(_probe, scratch), [run], no_progress))
        _start_afresh(folder, manifest, scratch)
        return 0
    (scratch / PARTS).mkdir()
    work = partial(fill_parts, scratch, manifest, scratch)
    [drawn] = workers.map(work, [run.part(manifest.networks_of(0))], progress)
    _start_afresh(folder, manifest, scratch)
    make_durable_folder(folder / PARTS)
    part_path(scratch, 0).replace(part_path(folder, 0))
    sync_folder(folder / PARTS)
    return drawn


def _start_afresh(folder: Path, manifest: Manifest, scratch: Path) -> None:
    """Old parts go first, so that at no moment do they stand under the new manifest."""
    if old_parts := present_parts(folder):
        for part in old_parts:
            part_path(folder, part).unlink()
        sync_folder(folder / PARTS)
    with durable_file(folder / MANIFEST, scratch) as file:
        file.write(manifest.to_json().encode())


def _whole_parts(run: Run, manifest: Manifest, workers: Workers) -> Iterator[Run]:
    """The workers' own split, with each cut moved up to the end of a part."""
    begin = run.networks.start
    for share in workers.split(run):
        end = manifest.networks_of(manifest.part_of(share.networks[-1])).stop
        if end > begin:
            yield run.part(range(begin, end))
        begin = end


def fill_parts(
    folder: Path, manifest: Manifest, scratch: Path, run: Run, progress: Progress
) -> int:
    """Draw those of the run's parts that are missing or damaged. Returns the networks drawn."""
    check_claim(scratch)
    parts = range(manifest.part_of(run.networks[0]), manifest.part_of(run.networks[-1]) + 1)
    gaps = []
    for sound, group in groupby(parts, partial(is_sound, folder, manifest)):
        alike = list(group)
        networks = range(manifest.networks_of(alike[0]).start, manifest.networks_of(alike[-1]).stop)
        if sound:
            progress(len(networks))
        else:
            gaps.append(networks)

    def batches() -> Iterator[Networks]:
        for gap in gaps:
            yield from run.part(gap).batches(progress)

    write_parts(folder, manifest, batches(), scratch)
    return sum(map(len, gaps))
