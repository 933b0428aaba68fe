"""python -m scripts.benchmark --help"""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from gpubn.backends import choose_backend
from scripts.benchmark import analysis, output, samplers
from scripts.benchmark.bench import Bench, Row
from scripts.benchmark.timing import Timer, short

SECTIONS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    section.__name__: section
    for section in (
        *(samplers.chains, samplers.widths, samplers.paper, samplers.exact, samplers.tables),
        *(analysis.data, analysis.queries, analysis.inference),
        *(analysis.questions, analysis.batches),
        *(output.files, output.store, output.commands),
    )
}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--backend", default="auto")
@click.option("--seconds", default=0.5, help="The length of each measurement.")
@click.option(
    "--peers", "with_peers", is_flag=True, help="Also time bnlearn and pyAgrum, if installed."
)
@click.option("--file", "files", multiple=True, type=Path, help="A real network to read and solve.")
def main(
    sections: tuple[str, ...],
    backend: str,
    seconds: float,
    with_peers: bool,
    files: tuple[Path, ...],
) -> None:
    """Print a table of rates. Work after the graph is on 100 nodes with at most 3 parents."""
    chosen = choose_backend(backend)
    click.echo(f"{chosen.name} on {chosen.device}\n")
    click.echo("| Work | Per second | Beside | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(chosen.name, Timer(chosen.xp, seconds), Path(folder), with_peers, files)
        for section in sections or SECTIONS:
            for row in SECTIONS[section](bench):
                peer = (
                    f"{row.peer}, {short(row.peer_rate)} | {row.rate / row.peer_rate:.3g}"
                    if row.peer_rate
                    else " | "
                )
                click.echo(f"| {row.work} | {short(row.rate)} | {peer} |")


if __name__ == "__main__":
    main()
