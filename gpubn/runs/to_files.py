"""Drawing a run into text files: one, or a folder with one for each network."""

import math
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from gpubn.formats import folders
from gpubn.formats.handover import Handover
from gpubn.formats.registry import Format
from gpubn.model.network import Network
from gpubn.runs.plans import Plan
from gpubn.runs.run import Run
from gpubn.runs.to_store import SECONDS_AT_RISK
from gpubn.runs.workers import Workers
from gpubn.support.arrays import cut
from gpubn.support.claims import check_claim
from gpubn.support.files import Inputs
from gpubn.support.progress import Progress

_MOST_FILES_IN_A_TASK = 2**12
_MOST_BYTES_IN_A_TASK = 2**30
"""Either limit is about as much text as can be written in a minute."""


def draw_one(run: Run[Plan], progress: Progress) -> Network:
    [batch] = run.batches(progress)
    return Network(batch.to("numpy"))


def claim_folder(
    run: Run[Plan], folder: Path, file_format: Format, overwrite: bool, inputs: Inputs
) -> AbstractContextManager[Handover]:
    """Refuse a run whose files may not or cannot go here, and else keep other runs out."""
    ids, origin = run.networks, run.plan.origin
    folders.check_room_for_files(folder, len(ids), origin.nodes, run.entries_each, file_format)
    name, is_start = folders.run_name(origin, run.plan.names, file_format), ids.start == 0
    delivery = folders.Delivery(file_format, name, ids, ids[0], ids[-1], is_start, is_start)
    return folders.claimed_folder(folder, delivery, overwrite, inputs)


def fill_folder(
    run: Run[Plan], file_format: Format, handover: Handover, workers: Workers, progress: Progress
) -> None:
    """Write a file for each network. They appear a task at a time, so tasks are kept short."""
    most = min(
        run.networks_within(SECONDS_AT_RISK, workers.device_facts(run)["backend"]),
        math.ceil(_MOST_BYTES_IN_A_TASK / run.bytes_each),
        _MOST_FILES_IN_A_TASK,
    )
    parts = (run.part(ids) for share in workers.split(run) for ids in cut(share.networks, most))
    for files in workers.map(partial(_draw_files, file_format, handover.scratch), parts, progress):
        handover.take(files)


def _draw_files(
    file_format: Format, scratch: Path, run: Run[Plan], progress: Progress
) -> dict[str, str]:
    check_claim(scratch)
    return folders.stage_networks(run.batches(progress, small=True), file_format, scratch)
