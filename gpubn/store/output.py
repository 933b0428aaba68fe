"""Sending networks to the place that `-o` names."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from gpubn.formats.registry import FORMATS, Format, choose_format, format_of
from gpubn.formats.writing import write_text
from gpubn.model.networks import Networks
from gpubn.runs.plan import Plan
from gpubn.runs.sampling import Run
from gpubn.runs.workers import Workers
from gpubn.store.folders import fill_folder, prepare_folder
from gpubn.store.resuming import resumed_run
from gpubn.support.claims import check_claim, scratch_folder
from gpubn.support.disk import check_room
from gpubn.support.files import check_new_file
from gpubn.support.progress import Progress
from gpubn.tables.sizes import forecast

_OTHER_FILES = [
    ".gz",
    ".h5",
    ".json",
    ".npy",
    ".npz",
    ".pdf",
    ".pkl",
    ".png",
    ".svg",
    ".txt",
    ".xdsl",
    ".zip",
]
_BLOCK_BYTES = 4096
_LEAST_BYTES_PER_NODE = 7
_LEAST_BYTES_PER_PROBABILITY = 5


@dataclass(frozen=True)
class Destination:
    """Files if there is a format; else a store. Build one with `Destination.of`."""

    path: Path
    file_format: Format | None
    overwrite: bool
    resume: bool

    @classmethod
    def of(
        cls, path: Path, format_name: str | None, overwrite: bool, resume: bool
    ) -> "Destination":
        as_store = format_name is None and format_of(path) is None
        if as_store and path.suffix.lower() in _OTHER_FILES and not path.is_dir():
            endings = ", ".join(each.endings[0] for each in FORMATS.values())
            raise ValueError(
                f"{path} looks like a file in a format that gpubn does not write: "
                f"name a folder for a store, or a file ending in {endings}"
            )
        if resume and overwrite:
            raise ValueError("`resume` keeps a store and `overwrite` replaces it: pass only one")
        if resume and not as_store:
            raise ValueError(
                "`resume` finishes only a store: write one, then turn it into files with "
                "gpubn export; or draw the missing files with `first` and `count`"
            )
        return cls(path, None if as_store else choose_format(path, format_name), overwrite, resume)

    def run_for(self, asked: dict[str, Any]) -> Run:
        return resumed_run(self.path, asked) if self.resume else Run.of(**asked)

    def write(self, run: Run, workers: Workers, progress: Progress) -> int:
        """Returns how many networks were drawn."""
        if self.file_format is None:
            from gpubn.store.writing import write_store

            return write_store(
                run, self.path, workers, progress, overwrite=self.overwrite, resume=self.resume
            )
        self._write_files(run, self.file_format, workers, progress)
        return len(run.networks)

    def _write_files(
        self, run: Run, file_format: Format, workers: Workers, progress: Progress
    ) -> None:
        path, ids = self.path, run.networks
        file_format.check_tables(run.plan.tables.cpts)
        if _names_a_file(path):
            batches = workers.map(_first_batch, [run], progress)
            write_files(batches, ids, path, file_format, self.overwrite)
            return
        check_room_for_files(run.plan, len(ids), path, file_format, self.overwrite)
        prepare_folder(path, ids, file_format, self.overwrite)
        with scratch_folder(path) as scratch:
            work = partial(_draw_into_folder, file_format, scratch)
            for _ in workers.map(work, workers.split(run), progress):
                pass


def _first_batch(run: Run, progress: Progress) -> Networks:
    return next(run.batches(progress))


def _draw_into_folder(file_format: Format, scratch: Path, run: Run, progress: Progress) -> None:
    check_claim(scratch)
    fill_folder(run.batches(progress), scratch.parent, file_format, scratch)


def _names_a_file(path: Path) -> bool:
    return format_of(path) is not None or path.suffix.lower() == ".txt"


def check_room_for_files(
    plan: Plan, count: int, folder: Path, file_format: Format, overwrite: bool
) -> None:
    """Roughly, erring low. Even the shortest file takes a block of the disk."""
    nodes = plan.space.nodes
    size: float = 2 * nodes**2 if file_format.name == "csv" else _LEAST_BYTES_PER_NODE * nodes
    if file_format.needs_tables:
        size += _LEAST_BYTES_PER_PROBABILITY * forecast(plan).entries
    size = max(size, _BLOCK_BYTES)
    replaced = sum(1 for _ in folder.glob(f"network*{file_format.endings[0]}")) if overwrite else 0
    check_room(folder, count, size, replaced * size)


def write_files(
    batches: Iterable[Networks],
    ids: range,
    path: Path,
    file_format: Format,
    overwrite: bool,
    *,
    one_file: bool = False,
) -> None:
    """One file if asked, or if the path has a text file's ending; else a folder, a file each."""
    if not (one_file or _names_a_file(path)):
        prepare_folder(path, ids, file_format, overwrite)
        fill_folder(batches, path, file_format)
    elif len(ids) > 1:
        raise ValueError(
            f"{path} can hold one network, not {len(ids):,}: "
            f"for a file each, use -o FOLDER `format` {file_format.name}"
        )
    else:
        check_new_file(path, overwrite)
        [batch] = batches
        write_text(batch[0], path, file_format)
