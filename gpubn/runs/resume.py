"""Matching a request against the run that a store already holds."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from gpubn import __version__
from gpubn.model.keywords import LAW_OPTIONS, table_law
from gpubn.model.origins import Redrawn
from gpubn.random import keys
from gpubn.runs.options import refuse_graph_options, run_from, run_of
from gpubn.runs.plans import Plan, RedrawPlan
from gpubn.runs.run import Run
from gpubn.store.manifest import Manifest, part_path
from gpubn.store.part import is_sound
from gpubn.store.reader import find_manifest
from gpubn.store.replacement import claimed_store, write_manifest
from gpubn.support.values import seed_or_fresh, without_none
from gpubn.tables.prior import TablePrior

_ADVICE = "pass `resume` alone to finish it, or choose another folder"


def resumed_run(folder: Path, stored: Manifest, asked: dict[str, Any]) -> Run[Plan]:
    """Return the stored run, if `asked` contradicts none of it."""
    # What auto picks depends on `chains`, which is free to change.
    if str(asked.get("method")).strip().lower() == "auto":
        asked = without_none(asked, "method")
    theirs = _options(stored.origin.settings(), stored.networks)
    if not stored.describes_a_run or ("structure" in asked and stored.structure is None):
        raise ValueError(f"{folder} holds other networks than these options draw: {_ADVICE}")
    try:
        run = (
            _redraws(stored, asked)
            if stored.structure
            else run_from(**without_none(theirs) | asked)
        )
    except ValueError as error:
        typed = {"min_arcs" if name == "arcs" else name: value for name, value in asked.items()}
        clashes = "".join(
            f" ({_clash(name, theirs[name], value)})"
            for name, value in typed.items()
            if name in theirs and name != "states" and str(value) != str(theirs[name])
        )
        raise ValueError(
            f"{folder} holds another run{clashes}, and with its other settings {error}; {_ADVICE}"
        ) from error
    check_same_run(folder, stored, run, [*asked, *["min_arcs", "max_arcs"] * ("arcs" in asked)])
    return run


def _redraws(stored: Manifest, asked: dict[str, Any]) -> Run[Plan]:
    """Rebuild a run of redrawn tables. The manifest has its structure, so no file is needed."""
    origin, structure = stored.origin, stored.structure
    assert isinstance(origin, Redrawn) and structure is not None
    kept = table_law(origin.settings())
    options = _options(kept | {"seed": origin.seed}, stored.networks) | asked
    if "structure" in asked:
        return run_from(**options)
    refuse_graph_options(options)
    states = origin.prior.fewest_states, origin.prior.most_states
    prior = TablePrior.for_states(*states, **table_law(options))
    origin = replace(origin, prior=prior, seed=seed_or_fresh(options.pop("seed")))
    return run_of(RedrawPlan(structure, origin), **without_none(options, *LAW_OPTIONS))


def check_same_run(
    folder: Path, stored: Manifest, run: Run[Plan], typed: Collection[str] = ()
) -> None:
    """Refuse a run that is not the stored one, naming if possible only options in `typed`."""
    origin = run.plan.origin
    renamed = stored.structure is not None and run.plan.names != stored.names
    if renamed or origin.to_record() != stored.origin.to_record():
        raise ValueError(f"{folder} holds another run (with another `structure`): {_ADVICE}")
    theirs = _options(stored.origin.settings(), stored.networks)
    ours = _options(origin.settings(), run.networks)
    differing = [name for name in ours if ours[name] != theirs.get(name)]
    if named := [name for name in differing if name in typed] or differing:
        clashes = "; ".join(_clash(name, theirs.get(name), ours[name]) for name in named)
        raise ValueError(f"{folder} holds another run ({clashes}): {_ADVICE}")


def can_draw(stored: Manifest) -> bool:
    return stored.describes_a_run and stored.origin.stream == keys.STREAM


def restore(folder: Path) -> None:
    """Mend what needs no drawing: a replacement that was cut short, or a lost manifest."""
    with claimed_store(folder) as scratch:
        stored, fault = find_manifest(folder)
        for part in range(stored.parts):
            if is_sound(folder, stored, part):
                continue
            if not stored.describes_a_run:
                raise ValueError(
                    f"{part_path(folder, part)} is missing or damaged, and its networks were saved "
                    "from Python, so they cannot be drawn again: save them again"
                )
            raise ValueError(
                f"{folder} was started by gpubn {stored.version} (stream {stored.origin.stream}), "
                f"and gpubn {__version__} (stream {keys.STREAM}) would draw other networks: "
                "finish it with the version that started it"
            )
        if fault:
            write_manifest(folder, stored, scratch)


def _options(settings: dict[str, Any], networks: range) -> dict[str, Any]:
    return settings | {"first": networks.start, "count": len(networks)}


def _clash(name: str, stored: Any, asked: Any) -> str:
    if name == "cpts":
        return f"drawn {'without' if stored else 'with'} `no_cpts`"
    if name == "states":
        stored, asked = ("-".join(map(str, dict.fromkeys(ends))) for ends in (stored, asked))
    return f"`{name}` {'none' if stored is None else stored}, not {asked}"
