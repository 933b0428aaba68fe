"""Sending a run to the place that `-o` names."""

from pathlib import Path

from gpubn.backends.base import Progress
from gpubn.io.files import check_new_file, write_folder, write_text
from gpubn.io.formats import FORMATS, format_of
from gpubn.sampling import Run
from gpubn.values import one_of


def write_run(
    run: Run, path: Path, format_name: str | None, overwrite: bool, progress: Progress
) -> None:
    """One file if the path's ending names a format; else a file each, or a store."""
    by_ending = format_of(path)
    file_format = (
        FORMATS[one_of("format", format_name, list(FORMATS))] if format_name else by_ending
    )
    if file_format is None:
        from gpubn.io.manifest import Manifest
        from gpubn.io.store_writing import create_store, write_parts

        manifest = Manifest.describing(run.plan, run.networks)
        create_store(path, manifest, overwrite)
        write_parts(path, manifest, run.batches(progress))
    elif file_format.needs_tables and not run.plan.tables.cpts:
        raise ValueError(
            f"{file_format.name} files hold tables, so they cannot be written with `no_cpts`"
        )
    elif by_ending is None:
        write_folder(run.batches(progress), run.networks, path, file_format, overwrite)
    elif len(run.networks) > 1:
        raise ValueError(
            f"{path} can hold one network, not {len(run.networks):,}: "
            f"for a file each, use -o FOLDER `format` {file_format.name}"
        )
    else:
        check_new_file(path, overwrite)
        write_text(next(run.batches(progress))[0], path, file_format)
