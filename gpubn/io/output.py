"""Sending networks to the place that `-o` names."""

from collections.abc import Iterable
from pathlib import Path

from gpubn.backends.base import Progress
from gpubn.io.files import check_new_file, write_folder, write_text
from gpubn.io.formats import Format, choose_format, format_of
from gpubn.networks import Networks
from gpubn.sampling import Run


def write_run(
    run: Run, path: Path, format_name: str | None, overwrite: bool, progress: Progress
) -> None:
    """Files if the format or the path's ending asks for them; else a store."""
    if format_name is None and format_of(path) is None:
        from gpubn.io.manifest import Manifest
        from gpubn.io.store_writing import create_store, write_parts

        manifest = Manifest.describing(run.plan, run.networks)
        create_store(path, manifest, overwrite)
        write_parts(path, manifest, run.batches(progress))
    else:
        file_format = choose_format(path, format_name)
        file_format.check_tables(run.plan.tables.cpts)
        write_files(run.batches(progress), run.networks, path, file_format, overwrite)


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
    if not (one_file or format_of(path) or path.suffix.lower() == ".txt"):
        write_folder(batches, ids, path, file_format, overwrite)
    elif len(ids) > 1:
        raise ValueError(
            f"{path} can hold one network, not {len(ids):,}: "
            f"for a file each, use -o FOLDER `format` {file_format.name}"
        )
    else:
        check_new_file(path, overwrite)
        write_text(next(iter(batches))[0], path, file_format)
