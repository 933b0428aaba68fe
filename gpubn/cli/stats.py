"""gpubn stats"""

import re
import warnings
from typing import Any

import click

import gpubn
from gpubn.cli.options import study_options
from gpubn.cli.report import print_result, wants_progress
from gpubn.support.values import without_none


@click.command(short_help="Describe graphs by their statistics.")
@click.argument("words", metavar="[STORE|FILE]", nargs=-1)
@click.option(
    "--statistics",
    metavar="NAME,...",
    help="Compute only these. undirected_edges and class_size come only if named here.",
)
@study_options
def stats(
    words: tuple[str, ...], plot: str | None, overwrite: bool, as_json: bool, **options: Any
) -> None:
    """Describe the graphs of a STORE or a network's FILE, or of a run that is never stored.

    --nodes may list several sizes, such as 10,20,40.
    """
    from gpubn.support.figures import check_picture_path
    from gpubn.support.files import user_path

    # The shell cuts `--nodes 10, 20, 40` into several words.
    if options["nodes"] and all(re.fullmatch(r"[\d,]+", word) for word in words):
        options["nodes"], words = " ".join([options["nodes"], *words]), ()
    if len(words) > 1:
        raise click.UsageError(f"Got unexpected extra argument ({words[1]})")
    if plot:
        check_picture_path(user_path(plot), overwrite)
    with warnings.catch_warnings(action="ignore", category=gpubn.BiasWarning):  # the report has it
        found = gpubn.stats(
            words[0] if words else None, **without_none(options), progress=wants_progress()
        )
    print_result(found, as_json)
    if plot:
        found.plot(plot, overwrite=overwrite)
