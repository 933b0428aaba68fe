"""Options that commands share. Values stay text: the library parses and checks them."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def _group(*options: tuple[str, str, str]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for flag, metavar, meaning in reversed(options):
            command = click.option(flag, metavar=metavar, help=meaning)(command)
        return command

    return decorate


space_options = _group(
    ("--nodes", "N", "Nodes, 1 to 4096.  [default: 10]"),
    ("--kind", "connected|polytree|dag", "A dag may be disconnected.  [default: connected]"),
    ("--max-degree", "N", "Most parents plus children of a node."),
    ("--max-parents", "N", "Most parents of a node."),
    ("--max-children", "N", "Most children of a node."),
    ("--min-arcs", "N", "Fewest arcs in a graph."),
    ("--max-arcs", "N", "Most arcs in a graph."),
    ("--arcs", "N", "Exactly this many arcs."),
    ("--max-width", "K", "Largest induced width, which bounds the cost of exact inference."),
)

_TABLES = (
    ("--states", "N|LOW-HIGH", "States of a node, 2 to 255; a range is drawn from.  [default: 2]"),
    ("--alpha", "A", "Dirichlet concentration, 1e-6 to 1e6.  [default: 1, uniform]"),
    ("--min-probability", "P", "Floor under every probability.  [default: 2^-24]"),
    ("--min-strength", "S", "Floor under every arc's strength, 0 to 1; try 0.2."),
    ("--zeros", "Z", "Chance that an entry is exactly 0; 1 makes tables deterministic."),
)
table_options = _group(*_TABLES)

FORMAT_NAMES = "xmlbif|bif|net|xdsl|uai|dot|modelstring|csv"

_SEED = "0 to 2^64 - 1.  [default: fresh, and reported]"
_BACKEND = "auto uses the GPU if it can; cuda never falls back.  [default: auto]"

_RUN = (
    (
        "--chains",
        "N",
        "Most chains alive at once; each network has its own.  [default: fills the device]",
    ),
    (
        "--method",
        "auto|exact|chain|paper",
        "auto is exact where that applies and is quicker, unless --chains or --steps is given. "
        "paper is biased, for study.  [default: auto]",
    ),
    ("--steps", "N", "Steps per chain.  [default: enough to be uniform]"),
    ("--seed", "N", _SEED),
    ("--first", "K", "Number of the first network.  [default: 0]"),
    ("--backend", "auto|cuda|numpy", _BACKEND),
)

run_options = _group(("--count", "N", "Networks, such as 1e9.  [default: --chains, or 1]"), *_RUN)
_study_run_options = _group(
    ("--count", "N", "Graphs.  [default: --chains, or 256 to 131,072 by size; more on a GPU]"),
    *_RUN,
)

cluster_options = _group(
    ("--scheduler", "ADDRESS", "Run on this Dask cluster."),
    ("--workers", "auto|N", "Start a local Dask cluster; auto is a worker per GPU, or per core."),
)

source_argument = click.argument("source", metavar="STORE|FILE")
given_option = click.option(
    "--given",
    multiple=True,
    metavar="NODE=STATE",
    help="Observe a node in a state; may be repeated.",
)
seed_option = click.option("--seed", metavar="N", help=_SEED)
backend_option = click.option("--backend", default="auto", metavar="auto|cuda|numpy", help=_BACKEND)
one_index_option = click.option(
    "--index", default="0", metavar="K", help="The network's position in STORE.  [default: 0]"
)
index_option = click.option(
    "--index", metavar="K", help="Only the network at this position, from 0."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace earlier output.")


def study_options(command: Command) -> Command:
    """Let a study take any command line of `sample`'s, and ignore what it says of tables."""
    decorators = [
        space_options,
        _study_run_options,
        cluster_options,
        click.option("--plot", metavar="FILE", help="Save a picture: PNG, SVG or PDF."),
        overwrite_option,
        json_option,
        click.option("--no-cpts", hidden=True, is_flag=True, expose_value=False),
        *(click.option(flag, hidden=True, expose_value=False) for flag, *_ in _TABLES),
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    return command
