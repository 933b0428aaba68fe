"""Matching a request against the run that a store already holds."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from gpubn import __version__
from gpubn.runs.plan import STREAM
from gpubn.runs.sampling import Run
from gpubn.store.manifest import Manifest, holds_store


def resumed_run(folder: Path, asked: dict[str, Any]) -> Run:
    """The stored run, if `asked` contradicts none of it; the run asked for, if there is none."""
    if not holds_store(folder):
        if not set(asked) - {"backend"}:
            raise FileNotFoundError(
                f"there is no store at {folder} to resume: check the name, or give the options "
                "of a run to start one"
            )
        return Run.of(**asked)
    stored = Manifest.read(folder)
    # What auto picks depends on `chains`, which is free to change.
    if str(asked.get("method")).strip().lower() == "auto":
        asked = {name: value for name, value in asked.items() if name != "method"}
    theirs = _options(stored.settings, stored.networks)
    try:
        run = Run.of(**theirs | asked)
    except ValueError as error:
        typed = {"min_arcs" if name == "arcs" else name: value for name, value in asked.items()}
        clashes = "".join(
            f" ({_clash(name, theirs[name], value)})"
            for name, value in typed.items()
            if name in theirs and name != "states" and str(value) != str(theirs[name])
        )
        raise ValueError(
            f"{folder} holds another run{clashes}, and with its other settings {error}; "
            "pass `resume` alone to finish it, or choose another folder"
        ) from error
    check_same_run(folder, stored, run, [*asked, *["min_arcs", "max_arcs"] * ("arcs" in asked)])
    return run


def check_same_run(folder: Path, stored: Manifest, run: Run, typed: Collection[str] = ()) -> None:
    """One option can move several settings, so the message keeps to those `typed`, if it can."""
    if stored.stream != STREAM:
        raise ValueError(
            f"{folder} was started by gpubn {stored.version} (stream {stored.stream}), and gpubn "
            f"{__version__} (stream {STREAM}) would draw other networks: "
            "finish it with the version that started it"
        )
    theirs = _options(stored.settings, stored.networks)
    ours = _options(run.plan.settings(), run.networks)
    differing = [name for name in ours if ours[name] != theirs.get(name)]
    if named := [name for name in differing if name in typed] or differing:
        clashes = "; ".join(_clash(name, theirs.get(name), ours[name]) for name in named)
        raise ValueError(
            f"{folder} holds another run ({clashes}): "
            "pass `resume` alone to finish it, or choose another folder"
        )


def _options(settings: dict[str, Any], networks: range) -> dict[str, Any]:
    return settings | {"first": networks.start, "count": len(networks)}


def _clash(name: str, stored: Any, asked: Any) -> str:
    if name == "cpts":
        return f"drawn {'without' if stored else 'with'} `no_cpts`"
    if name == "states":
        stored, asked = ("-".join(map(str, dict.fromkeys(ends))) for ends in (stored, asked))
    return f"`{name}` {'none' if stored is None else stored}, not {asked}"
