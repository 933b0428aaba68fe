"""Files, stores, and whole commands."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import gpubn
from scripts.benchmark import peers
from scripts.benchmark.bench import Bench, Row

STORED: dict[str, dict[str, Any]] = {
    "100 nodes with tables": {"nodes": 100, "max_parents": 3, "count": 2**13},
    "graphs of 32 nodes": {"nodes": 32, "cpts": False, "count": 2**18},
    "graphs of 4 nodes": {"nodes": 4, "cpts": False, "count": 2**21},
    "polytrees of 1,000 nodes": {"nodes": 1000, "kind": "polytree", "cpts": False, "count": 2**9},
}
COMMANDS = (
    "sample --chains 4096",
    "sample --nodes 100 --max-degree 4",
    "sample --nodes 1000 --max-degree 4 --no-cpts",
    "sample --nodes 1000 --max-parents 2 --no-cpts",
    "stats --nodes 20 --max-parents 3",
    "uniformity --nodes 4 --seed 1",
)


def files(bench: Bench) -> Iterator[Row]:
    networks = {"drawn": bench.batch()[0]} | bench.real_networks()
    for (name, network), ending in product(networks.items(), ("bifxml", "bif", "xdsl")):
        path = bench.folder / f"network.{ending}"
        peer = bench.peer(peers.pyagrum_files, bench.timer, network, path)
        rate = bench.repeated(partial(network.write, path, overwrite=True), 1)
        yield Row(f"Files written: {name}, as .{ending}", rate, "pyAgrum", peer)
        peer = bench.peer(peers.pyagrum_reads, bench.timer, path)
        rate = bench.repeated(partial(gpubn.read, path), 1)
        yield Row(f"Files read: {name}, as .{ending}", rate, "pyAgrum", peer)


def command(line: str, *more: str | Path) -> float:
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "gpubn", *line.split(), *more],
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return time.perf_counter() - began


def beside_the_disk(bench: Bench, work: str, store: Path, seconds: float) -> Row:
    size = sum(part.stat().st_size for part in store.rglob("*.parquet"))
    shutil.rmtree(store)
    block, began = os.urandom(2**22), time.perf_counter()
    with (bench.folder / "raw").open("wb") as file:
        for _ in range(-(-size // len(block))):
            file.write(block)
        os.fsync(file.fileno())
        disk = file.tell() / (time.perf_counter() - began)
    (bench.folder / "raw").unlink()
    return Row(f"Bytes stored: {work}", size / seconds, "the disk", disk)


def store(bench: Bench) -> Iterator[Row]:
    store, count = bench.folder / "store", 10**6 if bench.on_gpu else 10**5
    line = f"sample --nodes 100 --max-parents 3 --count {count} --backend {bench.backend}"
    yield beside_the_disk(
        bench, "`gpubn sample -o`, whole process", store, command(line, "-o", store)
    )
    for work, options in STORED.items():
        batch = gpubn.sample(**options, backend=bench.backend)
        batch = batch[np.arange(2**29 // batch.nbytes * len(batch)) % len(batch)]
        began = time.perf_counter()
        batch.save(store)
        yield beside_the_disk(
            bench, f"the writer alone, {work}", store, time.perf_counter() - began
        )


def commands(bench: Bench) -> Iterator[Row]:
    for line in ["--help", *(f"{line} --backend {bench.backend}" for line in COMMANDS)]:
        seconds = statistics.median(command(line) for _ in range(3))
        yield Row(
            f"Runs of `gpubn {line.partition(' --backend')[0]}` ({seconds:.2f} s each)", 1 / seconds
        )
    call = partial(gpubn.sample, chains=4096, backend=bench.backend)
    yield Row("Calls of `gpubn.sample(chains=4096)`", bench.repeated(call, 1))
