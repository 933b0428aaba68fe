"""python -m scripts.benchmark --help"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

import gpubn
from gpubn.backends import choose_backend
from gpubn.graphs.space import Space
from scripts.benchmark import peers
from scripts.benchmark.timing import Timer, short

CHAIN_SPACES: list[dict[str, Any]] = [
    {"nodes": 4},
    {"nodes": 10},
    {"nodes": 32},
    {"nodes": 32, "max_degree": 4},
    {"nodes": 37, "max_parents": 4, "max_arcs": 46},
    {"nodes": 53, "max_parents": 2, "max_children": 5},
    {"nodes": 64, "max_degree": 4},
    {"nodes": 100, "max_parents": 3},
    {"nodes": 100, "max_degree": 4},
    {"nodes": 150, "arcs": 300},
    {"nodes": 256, "max_degree": 8},
    {"nodes": 500, "max_degree": 4},
    {"nodes": 1000, "max_degree": 4},
    {"nodes": 1041, "max_parents": 3, "max_arcs": 1397},
]
EXACT_SPACES: list[dict[str, Any]] = [
    {"nodes": 4},
    {"nodes": 32},
    {"nodes": 100, "max_parents": 3},
    {"nodes": 100, "kind": "polytree"},
    {"nodes": 1000, "max_parents": 3},
]
TABLES: dict[str, dict[str, Any]] = {
    "2 states": {},
    "2-5 states": {"states": (2, 5)},
    "2-5 states, alpha 0.5": {"states": (2, 5), "alpha": 0.5},
    "2 states, one parent a node": {"max_parents": 1},
}
STORED: dict[str, dict[str, Any]] = {
    "100 nodes with tables": {"nodes": 100, "max_parents": 3, "count": 2**13},
    "graphs of 32 nodes": {"nodes": 32, "cpts": False, "count": 2**18},
    "graphs of 4 nodes": {"nodes": 4, "cpts": False, "count": 2**21},
    "polytrees of 1,000 nodes": {"nodes": 1000, "kind": "polytree", "cpts": False, "count": 2**9},
}
INFERRED: dict[str, dict[str, Any]] = {
    "10 nodes": {"nodes": 10},
    "32 nodes, degree <= 4": {"nodes": 32, "max_degree": 4},
    "37 nodes, 46 arcs, 2-4 states": {
        "nodes": 37,
        "max_parents": 4,
        "max_arcs": 46,
        "states": (2, 4),
    },
    "polytrees of 1,000 nodes": {"nodes": 1000, "kind": "polytree"},
}
TYPICAL: dict[str, Any] = {"nodes": 100, "max_parents": 3, "seed": 1}


@dataclass
class Row:
    work: str
    rate: float
    peer: str = ""
    peer_rate: float | None = None


@dataclass
class Bench:
    backend: str
    timer: Timer
    folder: Path
    with_peers: bool

    @property
    def on_gpu(self) -> bool:
        return self.backend == "cuda"

    def peer(self, measure: Callable[..., float | None], *arguments: Any) -> float | None:
        return measure(*arguments) if self.with_peers else None

    def stream(self, count: int, **options: Any) -> None:
        options["seed"] = 1
        for _ in gpubn.stream(**options, count=count, backend=self.backend):
            pass

    def graph_rate(self, first_count: int, **options: Any) -> float:
        return self.timer.rate(partial(self.stream, cpts=False, **options), first_count)

    def chains(self) -> Iterator[Row]:
        for space in CHAIN_SPACES:
            name, batch = f"Chains: {Space.of(**space)}", max(128, 2**17 // space["nodes"])
            rate = self.graph_rate(batch * (128 if self.on_gpu else 1), **space, method="chain")
            yield Row(name, rate, "bnlearn", self.peer(peers.bnlearn_graphs, space))
            if self.on_gpu:
                yield Row("the same, 4,096 at a time", self.graph_rate(4096, **space, chains=4096))

    def paper(self) -> Iterator[Row]:
        for space in CHAIN_SPACES:
            if space.get("max_degree") == 4:
                options = {"method": "paper", "steps": 8 * space["nodes"] ** 2}
                rate = self.graph_rate(4096 if self.on_gpu else 16, **space, **options)
                yield Row(f"Algorithm 1, 8n² steps: {Space.of(**space)}", rate)

    def exact(self) -> Iterator[Row]:
        for space in EXACT_SPACES:
            rate = self.graph_rate(256, **space, method="exact")
            peer = self.peer(peers.bnlearn_graphs, space) if space["nodes"] <= 100 else None
            yield Row(f"Exact: {Space.of(**space)}", rate, "bnlearn", peer)

    def batch(self, **options: Any) -> gpubn.Networks:
        return gpubn.sample(
            **TYPICAL | options, count=2**16 if self.on_gpu else 2**10, backend=self.backend
        )

    def repeated(self, work: Callable[[], object], items: float) -> float:
        return items * self.timer.rate(lambda times: [work() is None for _ in range(times)])

    def tables(self) -> Iterator[Row]:
        """Their graphs are drawn too, and that time is included."""
        xp, rows = self.timer.xp, 2 ** (24 if self.on_gpu else 18)
        generator = xp.random if self.on_gpu else xp.random.default_rng(1)
        for name, options in TABLES.items():
            batch = self.batch(**options)
            entries_each = len(batch.probabilities) / len(batch)  # type: ignore[arg-type]
            rate = self.timer.rate(partial(self.stream, **TYPICAL | options), len(batch))
            alphas = xp.full(4 if "states" in options else 2, options.get("alpha", 1.0))
            flat = self.repeated(partial(generator.dirichlet, alphas, rows), len(alphas) * rows)
            yield Row(
                f"Table entries: {name}", rate * entries_each, f"{xp.__name__} dirichlet", flat
            )

        one = self.batch(states=(2, 5))[0]

        def redraw(count: int) -> None:
            for _ in gpubn.stream(structure=one, count=count, backend=self.backend):
                pass

        rate = self.timer.rate(redraw, len(batch)) * one.structure.entries
        yield Row("Table entries: 2-5 states, redrawn on one graph", rate)

    def analysis(self) -> Iterator[Row]:
        networks, query = self.batch(), ([0], [5], [2, 3])
        few = networks[: len(networks) // 4]
        rate = self.repeated(lambda: few.simulate(1000, seed=1), len(few) * 1000 * few.nodes)
        yield Row(
            "Simulated cells, 1,000 rows each",
            rate,
            "bnlearn",
            self.peer(peers.bnlearn_cells, few[0], self.folder),
        )
        data = few.simulate(100, seed=1)
        yield Row("Cells scored by log_prob", self.repeated(lambda: few.log_prob(data), data.size))
        peer = self.peer(peers.pyagrum_queries, self.timer, list(networks[:32]), query)
        yield Row(
            "d-separation queries",
            self.repeated(lambda: networks.d_separated(*query), len(networks)),
            "pyAgrum",
            peer,
        )
        yield Row("CPDAGs", self.repeated(few.cpdag, len(few)))
        yield Row("Graphs through statistics()", self.repeated(networks.statistics, len(networks)))

    def widths(self) -> Iterator[Row]:
        for nodes, width in ((32, 5), (64, 8), (128, 12)):
            space: dict[str, Any] = {"nodes": nodes, "max_degree": 4, "max_width": width}
            count = 2**13 // nodes * (256 if self.on_gpu else 1)
            yield Row(f"Chains: {Space.of(**space)}", self.graph_rate(count, **space))

    def inference(self) -> Iterator[Row]:
        """Every marginal, with a fifth of the nodes observed."""
        for name, options in INFERRED.items():
            count = 2**14 // options["nodes"] * (256 if self.on_gpu else 1)
            networks = gpubn.sample(**options, count=count, seed=1, backend=self.backend)
            yield self.marginals(f"Networks solved: {name}", networks, 1)
            if "states" in options:
                rows = 1000 * (256 if self.on_gpu else 1)
                yield self.marginals("Rows solved in one of those", networks[:1], rows)

    def marginals(self, work: str, networks: gpubn.Networks, rows: int) -> Row:
        evidence = networks.to_numpy().simulate(rows, seed=1)
        evidence[np.random.default_rng(1).random(evidence.shape) > 0.2] = gpubn.MISSING
        solve = partial(networks.marginals, self.timer.xp.asarray(evidence))
        peer = self.peer(peers.pyagrum_marginals, self.timer, list(networks[:32]), evidence)
        return Row(work, self.repeated(solve, len(networks) * rows), "pyAgrum", peer)

    def files(self) -> Iterator[Row]:
        networks = self.batch()[:64].to_numpy()
        for ending in ("bifxml", "bif"):
            path = self.folder / f"network.{ending}"

            def write(count: int, path: Path = path) -> None:
                for at in range(count):
                    networks[at % len(networks)].write(path, overwrite=True)

            peer = self.peer(peers.pyagrum_files, self.timer, networks[0], path)
            yield Row(f"Files: .{ending}", self.timer.rate(write), "pyAgrum", peer)
            peer = self.peer(peers.pyagrum_reads, self.timer, path)
            yield Row(
                f"Files read: .{ending}",
                self.repeated(partial(gpubn.read, path), 1),
                "pyAgrum",
                peer,
            )

    def command(self, line: str, *more: str | Path) -> float:
        began = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "gpubn", *line.split(), *more],
            stdout=subprocess.DEVNULL,
            check=True,
        )
        return time.perf_counter() - began

    def beside_the_disk(self, work: str, store: Path, seconds: float) -> Row:
        size = sum(part.stat().st_size for part in store.rglob("*.parquet"))
        shutil.rmtree(store)
        block, began = os.urandom(2**22), time.perf_counter()
        with (self.folder / "raw").open("wb") as file:
            for _ in range(-(-size // len(block))):
                file.write(block)
            os.fsync(file.fileno())
            disk = file.tell() / (time.perf_counter() - began)
        (self.folder / "raw").unlink()
        return Row(f"Bytes stored: {work}", size / seconds, "the disk", disk)

    def store(self) -> Iterator[Row]:
        store, count = self.folder / "store", 10**6 if self.on_gpu else 10**5
        line = f"sample --nodes 100 --max-parents 3 --count {count} --backend {self.backend}"
        yield self.beside_the_disk(
            "`gpubn sample -o`, whole process", store, self.command(line, "-o", store)
        )
        for work, options in STORED.items():
            batch = gpubn.sample(**options, backend=self.backend)
            batch = batch[np.arange(2**29 // batch.nbytes * len(batch)) % len(batch)]
            began = time.perf_counter()
            batch.save(store)
            yield self.beside_the_disk(
                f"the writer alone, {work}", store, time.perf_counter() - began
            )

    def commands(self) -> Iterator[Row]:
        lines = ["sample --chains 4096", "sample --nodes 100 --max-degree 4"]
        for line in ["--help", *(f"{line} --backend {self.backend}" for line in lines)]:
            seconds = statistics.median(self.command(line) for _ in range(3))
            yield Row(f"Runs of `gpubn {line}` ({seconds:.2f} s each)", 1 / seconds)
        call = partial(gpubn.sample, chains=4096, backend=self.backend)
        yield Row("Calls of `gpubn.sample(chains=4096)`", self.repeated(call, 1))


SECTIONS = (
    "chains",
    "widths",
    "paper",
    "exact",
    "tables",
    "analysis",
    "inference",
    "files",
    "store",
    "commands",
)


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
@click.option("--backend", default="auto")
@click.option("--seconds", default=0.5, help="The length of each measurement.")
@click.option(
    "--peers", "with_peers", is_flag=True, help="Also time bnlearn and pyAgrum, if installed."
)
def main(sections: tuple[str, ...], backend: str, seconds: float, with_peers: bool) -> None:
    """Print a table of rates. Work after the graph is on 100 nodes with at most 3 parents."""
    chosen = choose_backend(backend)
    click.echo(f"{chosen.name} on {chosen.device}\n")
    click.echo("| Work | Per second | Beside | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(chosen.name, Timer(chosen.xp, seconds), Path(folder), with_peers)
        for section in sections or SECTIONS:
            for row in getattr(bench, section)():
                peer = (
                    f"{row.peer}, {short(row.peer_rate)} | {row.rate / row.peer_rate:.3g}"
                    if row.peer_rate
                    else " | "
                )
                click.echo(f"| {row.work} | {short(row.rate)} | {peer} |")


if __name__ == "__main__":
    main()
