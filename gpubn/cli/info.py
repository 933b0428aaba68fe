"""gpubn info"""

import platform
from pathlib import Path
from typing import Any

import click

from gpubn import __version__
from gpubn.cli import options as shared
from gpubn.cli import report

_NAMES_SHOWN = 5


@click.command()
@click.argument("store", type=Path, required=False)
@shared.json_option
def info(store: Path | None, as_json: bool) -> None:
    """Test the GPU and say how to mend it, or describe and check a STORE.

    Exits 1 if the store is unfinished or damaged.
    """
    facts, lines = _about_store(store) if store else _about_machine()
    if as_json:
        report.print_json(facts)
    else:
        report.print_lines(lines)
    if store and not facts["complete"]:
        click.get_current_context().exit(1)


def _about_machine() -> tuple[dict[str, Any], dict[str, str]]:
    import numpy as np

    from gpubn.backends.cuda.gpu import GpuUnavailableError, find_gpu
    from gpubn.support.values import format_bytes

    versions = {"gpubn": __version__, "python": platform.python_version(), "numpy": np.__version__}
    try:
        gpu = find_gpu()
    except GpuUnavailableError as error:
        facts = {"backend": "numpy", "gpu": None, "problem": error.problem, "fix": error.fix}
        return versions | facts, versions | {
            "gpu": f"not usable: {error.problem}",
            "fix": error.fix,
            "backend": "numpy",
        }
    versions["cupy"] = gpu.xp.__version__
    state = f"{gpu.name}, {format_bytes(gpu.free_bytes())} free: a test kernel compiled and ran"
    found = {"backend": "cuda", "gpu": gpu.name, "free_bytes": gpu.free_bytes()}
    return {**versions, **found}, versions | {"gpu": state, "backend": "cuda"}


def _about_store(store: Path) -> tuple[dict[str, Any], dict[str, str]]:
    from dataclasses import asdict

    from gpubn.store.manifest import Manifest, part_path, present_parts, resume_command
    from gpubn.store.parts import is_sound
    from gpubn.support.files import user_path

    folder = user_path(store)
    manifest = Manifest.read(folder)
    present = sorted(part for part in present_parts(folder) if part < manifest.parts)
    damaged = []
    with report.progress_bar(manifest.count) as progress:
        for part in present:
            if not is_sound(folder, manifest, part):
                damaged.append(part_path(folder, part).name)
            progress(len(manifest.networks_of(part)))
    sound = len(present) - len(damaged)
    complete = sound == manifest.parts
    state = "complete" if complete else "damaged" if damaged else "unfinished"
    facts = asdict(manifest) | {
        "parts": manifest.parts,
        "parts_present": len(present),
        "damaged": damaged,
        "complete": complete,
    }
    lines = report.plan_lines(manifest.plan()) | {
        "networks": f"{manifest.count:,}, from number {manifest.first:,}",
        "format": f"{manifest.format}, written by gpubn {manifest.version}",
        "state": f"{state}: {sound:,} of {manifest.parts:,} parts",
    }
    if damaged:
        lines["damaged"] = " ".join(
            damaged[:_NAMES_SHOWN] + ["..."] * (len(damaged) > _NAMES_SHOWN)
        )
    if not complete:
        lines["fix"] = click.format_filename(resume_command(folder))
    return facts, lines
