"""Drawing a run into text files: one, or a folder with one for each network."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from gpubn.formats import folders
from gpubn.formats.destination import names_a_file
from gpubn.formats.registry import Format
from gpubn.formats.writer import write_file
from gpubn.model.network import Network
from gpubn.runs import costs
from gpubn.runs.plans import Plan
from gpubn.runs.run import Run
from gpubn.runs.to_store import SECONDS_AT_RISK
from gpubn.runs.workers import Workers
from gpubn.support.claims import check_claim
from gpubn.support.files import Inputs, check_new_file
from gpubn.support.progress import Progress

_MOST_FILES_IN_A_TASK = 2**12


def write_files(
    run: Run[Plan],
    path: Path,
    workers: Workers,
    progress: Progress,
    *,
    file_format: Format,
    overwrite: bool,
    inputs: Inputs,
    begin: Callable[[], object],
) -> None:
    """Write the run's files. `begin` is called once the run is sure to start."""
    ids, origin = run.networks, run.plan.origin
    file_format.check_tables(origin.prior.cpts)
    file_format.check_names(run.plan.names)

    if names_a_file(path):
        folders.check_one_network(path, len(ids), file_format)
        check_new_file(path, overwrite, inputs)
        begin()
        [only] = workers.map(
            lambda part, done: Network(next(part.batches(done)).to("numpy")), [run], progress
        )
        write_file(only, path, file_format, overwrite, inputs)
        return
    folders.check_room_for_files(path, len(ids), origin.nodes, run.entries_each, file_format)
    name, is_start = folders.run_name(origin, run.plan.names, file_format), ids.start == 0
    delivery = folders.Delivery(file_format, name, ids, ids[0], ids[-1], is_start, is_start)
    seconds = costs.text_seconds(origin.nodes, run.entries_each * file_format.needs_tables)
    with folders.claimed_folder(path, delivery, overwrite, inputs) as handover:
        begin()
        # Files appear a task at a time, so a task is no more than a kill may cost.
        drawn = run.networks_within(SECONDS_AT_RISK, workers.device_facts(run)["backend"])
        most = max(1, min(drawn, int(SECONDS_AT_RISK / seconds), _MOST_FILES_IN_A_TASK))
        tasks = (
            share.part(share.networks[at : at + most])
            for share in workers.split(run)
            for at in range(0, len(share.networks), most)
        )
        work = partial(_draw_files, file_format, handover.scratch, seconds)
        for files in workers.map(work, tasks, progress):
            handover.take(files)


def _draw_files(
    file_format: Format, scratch: Path, seconds_each: float, run: Run[Plan], progress: Progress
) -> dict[str, str]:
    check_claim(scratch)
    return folders.stage_networks(run.batches(progress, seconds_each), file_format, scratch)
