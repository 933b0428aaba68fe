"""gpubn simulate"""

from pathlib import Path

import click

from gpubn.cli import options as shared
from gpubn.cli import report


@click.command()
@click.argument("folder", type=Path, metavar="STORE")
@click.option("--rows", required=True, metavar="R", help="Rows from each network.")
@click.option(
    "-o", "--output", required=True, type=Path, metavar="FILE", help="A .csv or .parquet file."
)
@shared.index_option
@click.option(
    "--do", multiple=True, metavar="NODE=STATE", help="Hold a node at a state; may be repeated."
)
@click.option("--seed", metavar="N", help="0 to 2^64 - 1.  [default: fresh, and reported]")
@click.option("--backend", default="auto", metavar="auto|cuda|numpy", help="[default: auto]")
@shared.overwrite_option
@shared.json_option
def simulate(
    folder: Path,
    rows: str,
    output: Path,
    index: str | None,
    do: tuple[str, ...],
    seed: str | None,
    backend: str,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Draw data from a STORE's networks.

    Without --index, a first column gives each row's network.
    """
    from gpubn.analysis.simulation import MAX_ROWS, simulate_in_pieces
    from gpubn.backends import choose_backend
    from gpubn.formats.data_files import check_room_for_data, write_data
    from gpubn.store.reading import load
    from gpubn.support.files import user_path
    from gpubn.support.values import seed_or_fresh, whole_number

    store, key, each = load(folder), seed_or_fresh(seed), whole_number("rows", rows, 1, MAX_ROWS)
    ids, batches = shared.chosen_networks(store, index)
    count = len(ids)
    held, backend, output = _interventions(do), choose_backend(backend).name, user_path(output)
    check_room_for_data(output, count, each * store.settings["nodes"])
    pieces = (
        piece
        for batch in batches
        for piece in simulate_in_pieces(batch.to(backend), each, key, held)
    )
    with report.progress_bar(count * each, unit="rows") as progress:
        write_data(pieces, output, store.settings["nodes"], index is None, overwrite, progress)

    facts = {
        "networks": count,
        "rows": count * each,
        "seed": key,
        "backend": backend,
        "output": click.format_filename(output),
    }
    if as_json:
        report.print_json(facts)
    else:
        report.print_lines({name: str(value) for name, value in facts.items()})


def _interventions(typed: tuple[str, ...]) -> dict[str, str]:
    held: dict[str, str] = {}
    for item in (item for option in typed for item in option.split(",")):
        node, equals, state = (word.strip() for word in item.partition("="))
        if not equals:
            raise ValueError(f"`do` takes NODE=STATE, such as 3=0, not {item!r}")
        if held.setdefault(node, state) != state:
            raise ValueError(f"`do` gives node {node} two different states")
    return held
