"""`info`: checking a store or a network's file, or else this machine's GPU."""

import os
import platform
from pathlib import Path
from typing import Any

import numpy as np

from gpubn import __version__
from gpubn.api.sample import sample
from gpubn.backends.cuda.probe import GpuUnavailableError, find_gpu
from gpubn.formats.reader import read
from gpubn.store.manifest import MANIFEST, SUCCESSOR, part_path, present_parts, resume_command
from gpubn.store.part import is_sound
from gpubn.store.reader import Store, find_manifest
from gpubn.support.arrays import to_host
from gpubn.support.files import PathName, user_path
from gpubn.support.progress import progress_bar
from gpubn.support.reports import Report
from gpubn.support.values import flag, format_bytes

_NAMES_SHOWN = 5


def info(source: PathName | Store | None = None, *, progress: bool = False) -> Report:
    """Describe a store, checking every part, or a network's file; with neither, test the GPU.

    >>> import gpubn
    >>> info(gpubn.sample_to("runs/c", count=10))["complete"]
    True
    """
    if source is None:
        return _about_machine()
    if not isinstance(source, Store | str | os.PathLike):
        raise ValueError("info describes a store or a file; for networks in memory, see stats")
    path = source.path if isinstance(source, Store) else user_path(source)
    return _about_file(path) if path.is_file() else _about_store(path, flag("progress", progress))


def _about_machine() -> Report:
    versions = {"gpubn": __version__, "python": platform.python_version(), "numpy": np.__version__}
    try:
        gpu = find_gpu()
    except GpuUnavailableError as error:
        facts = {"backend": "numpy", "gpu": None, "problem": error.problem, "fix": error.fix}
        lines = {"gpu": f"not usable: {error.problem}", "fix": error.fix, "backend": "numpy"}
        return Report(versions | facts, versions | lines)
    versions["cupy"] = gpu.xp.__version__
    free, differing = gpu.free_bytes(), first_disagreement()
    found = {"backend": "cuda", "gpu": gpu.name, "free_bytes": free, "agrees": not differing}
    lines = {"gpu": f"{gpu.name}, {format_bytes(free)} free", "backend": "cuda"}
    lines["check"] = "test networks and their data agree with NumPy's"
    if differing:
        lines["check"] = f"FAILED: {differing} differ from NumPy's"
        lines["fix"] = "pass --backend numpy, and report this with the lines above"
    return Report({**versions, **found}, versions | lines)


def _about_file(path: Path) -> Report:
    network = read(path)
    entries = network.batch.require_tables().probabilities
    facts: dict[str, Any] = {
        "name": network.name,
        "nodes": network.nodes,
        "arcs": network.arc_count,
        "states": network.batch.origin.settings()["states"],
        "max_parents": max(map(len, network.all_parents)),
        "probabilities": len(entries),
        "zeros": int((entries == 0).sum()),
    }
    lines = {name: f"{fact:,}" if isinstance(fact, int) else fact for name, fact in facts.items()}
    lines["states"] = network.batch.origin.prior.state_counts.removesuffix(" states")
    return Report(facts | {"names": network.names, "complete": True}, lines)


def _about_store(folder: Path, progress: bool) -> Report:
    manifest, fault = find_manifest(folder)
    present = sorted(part for part in present_parts(folder) if part < manifest.parts)
    damaged = []
    with progress_bar(progress, manifest.count) as advance:
        for part in present:
            if not is_sound(folder, manifest, part):
                damaged.append(part_path(folder, part).name)
            advance(len(manifest.networks_of(part)))
    sound = len(present) - len(damaged)
    damaged += [MANIFEST] * bool(fault)
    complete = sound == manifest.parts and not fault
    facts = manifest.fields | {
        "parts": manifest.parts,
        "parts_present": len(present),
        "damaged": damaged,
        "complete": complete,
    }

    state = "complete" if complete else "damaged" if damaged else "unfinished"
    which = "picked out of their run" if manifest.listed_ids else f"from number {manifest.first:,}"
    lines = manifest.origin.lines() | {
        "networks": f"{manifest.count:,}, {which}",
        "format": f"{manifest.format}, written by gpubn {manifest.version}",
        "state": f"{state}: {sound:,} of {manifest.parts:,} parts",
    }
    if damaged:
        lines["damaged"] = " ".join(
            damaged[:_NAMES_SHOWN] + ["..."] * (len(damaged) > _NAMES_SHOWN)
        )
    if not complete:
        waiting = len(present_parts(folder / SUCCESSOR))
        resumable = manifest.describes_a_run or sound + waiting == manifest.parts
        lines["fix"] = resume_command(folder) if resumable else "save the networks again"
    return Report(facts, lines)


# Each new size is compiled afresh, so there is one. With so few states, tables agree bit for bit.
_NETWORKS: dict[str, Any] = {"nodes": 12, "max_parents": 3, "states": (2, 4), "count": 64}


def first_disagreement() -> str | None:
    """Name the first thing that the GPU draws differently from NumPy, if there is any."""
    for method in ("exact", "chain"):
        on_host, on_gpu = (_results(method, backend) for backend in ("numpy", "cuda"))
        for name, expected in on_host.items():
            if not np.array_equal(to_host(on_gpu[name]), expected):
                return f"the {name} of method {method}"
    return None


def _results(method: str, backend: str) -> dict[str, Any]:
    networks = sample(**_NETWORKS, method=method, seed=1, backend=backend)
    return {
        "graphs": networks.batch.parent_sets,
        "states": networks.batch.states,
        "tables": networks.batch.require_tables().probabilities,
        "data": networks.simulate(40, seed=1),
    }
