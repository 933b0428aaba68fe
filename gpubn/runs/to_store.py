"""Drawing a run into a store: starting it, finishing it, or replacing its damaged parts."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

from gpubn.runs.plans import Plan, RedrawPlan
from gpubn.runs.resume import check_same_run
from gpubn.runs.run import Run
from gpubn.runs.workers import Workers, on_a_worker
from gpubn.store.manifest import (
    MANIFEST,
    PARTS,
    SUCCESSOR,
    Manifest,
    Sizes,
    present_parts,
    resume_command,
)
from gpubn.store.part import is_sound
from gpubn.store.reader import find_manifest, looks_like_store
from gpubn.store.replacement import (
    check_folder,
    check_room_for_parts,
    claimed_store,
    successor,
    write_manifest,
)
from gpubn.store.writer import write_parts
from gpubn.support.claims import check_claim
from gpubn.support.progress import Progress
from gpubn.tables.sizes import TablesTooLargeError
from gpubn.tables.tries import FloorTooHighError

SECONDS_AT_RISK = 60
"""A kill may cost this much work: that in a part, or in a batch on its way to the disk."""

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class Claim:
    """This is a folder that a run has to itself, with the manifest that it is to hold."""

    folder: Path
    scratch: Path
    manifest: Manifest
    replaces_a_store: bool


@contextmanager
def claim_store(
    run: Run[Plan], folder: Path, workers: Workers, overwrite: bool, resume: bool
) -> Iterator[Claim]:
    """Refuse a run that may not or cannot go here, and else keep other runs out."""
    # We check before the lock, so that a refusal leaves nothing, and again under it.
    _admit(run, folder, overwrite, resume)
    with claimed_store(folder) as scratch:
        stored = _admit(run, folder, overwrite, resume)
        on_a_worker(workers, partial(_probe, scratch), run)
        manifest = stored or describe(run, workers.device_facts(run)["backend"])
        yield Claim(folder, scratch, manifest, stored is None and looks_like_store(folder))


def fill_store(run: Run[Plan], claim: Claim, workers: Workers, progress: Progress) -> int:
    """Draw the parts that are missing or damaged, and count their networks."""
    folder, scratch, manifest = claim.folder, claim.scratch, claim.manifest
    drawn = 0
    if claim.replaces_a_store:
        # The earlier store goes only once the first part of this one is on the disk.
        first = run.part(manifest.networks_of(0))
        with successor(folder, manifest, scratch) as draft:
            [drawn] = workers.map(partial(fill_parts, draft, manifest, scratch), [first], progress)
        run = run.part(run.networks[drawn:])
    else:
        write_manifest(folder, manifest, scratch)
    try:
        shares = _whole_parts(run, manifest, workers) if run.networks else []
        task = partial(fill_parts, folder.absolute(), manifest, scratch)
        return drawn + sum(workers.map(task, shares, progress))
    except (TablesTooLargeError, FloorTooHighError):
        if not present_parts(folder):  # it can never be finished, and holds nothing
            (folder / PARTS).rmdir()
            (folder / MANIFEST).unlink()
        raise
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        advice = f"{error.strerror}; make room, then run: {resume_command(folder)}"
        raise OSError(error.errno, advice, error.filename) from error


def describe(run: Run[Plan], backend: str) -> Manifest:
    """Make a run's manifest. Parts are sized by their bytes, or by time if they are slow."""
    plan, count, sizes = run.plan, len(run.networks), _sizes(run)
    return Manifest(
        plan.origin,
        plan.names,
        run.networks.start,
        count,
        min(sizes.networks_per_part(count), run.networks_within(SECONDS_AT_RISK, backend)),
        sizes.graph_column,
        structure=plan.structure if isinstance(plan, RedrawPlan) else None,
    )


def _sizes(run: Run[Plan]) -> Sizes:
    return Sizes.of(run.plan.origin, run.plan.typical_arcs, run.entries_each)


def _admit(run: Run[Plan], folder: Path, overwrite: bool, resume: bool) -> Manifest | None:
    """Check the folder and the disk. Return the stored manifest, if that run is to go on."""
    check_folder(folder, overwrite or resume)
    if not (resume and looks_like_store(folder)):
        check_room_for_parts(folder, len(run.networks), _sizes(run).least_stored_bytes, True)
        return None
    stored = find_manifest(folder).manifest
    check_same_run(folder, stored, run)
    written = present_parts(folder) | present_parts(folder / SUCCESSOR)
    missing = stored.count - sum(len(stored.networks_of(part)) for part in written)
    check_room_for_parts(folder, missing, _sizes(run).least_stored_bytes, False)
    return stored


def _probe(scratch: Path, _run: Run[Plan]) -> None:
    check_claim(scratch)


def _whole_parts(run: Run[Plan], manifest: Manifest, workers: Workers) -> Iterator[Run[Plan]]:
    """Split a run as the workers would, with each cut moved up to the end of a part."""
    begin = run.networks.start
    for share in workers.split(run):
        end = manifest.networks_of(manifest.part_of(share.networks[-1])).stop
        if end > begin:
            yield run.part(range(begin, end))
        begin = end


def fill_parts(
    folder: Path, manifest: Manifest, scratch: Path, run: Run[Plan], progress: Progress
) -> int:
    """Draw those of a run's parts that are missing or damaged, and count their networks."""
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

    # A batch's chains all finish together, so a slow one is kept short, and ends where a part does.
    most = run.networks_within(SECONDS_AT_RISK, run.backend.name)
    run = run.in_batches_of_at_most(most - most % manifest.networks_per_part or most)
    batches = (batch for gap in gaps for batch in run.part(gap).batches(progress))
    write_parts(folder, manifest, batches, scratch)
    return sum(map(len, gaps))
