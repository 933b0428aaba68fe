"""Data, queries and inference."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import gpubn
from scripts.benchmark import peers
from scripts.benchmark.bench import Bench, Row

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


def data(bench: Bench) -> Iterator[Row]:
    networks = bench.batch()
    few, mixed = networks[: len(networks) // 4], bench.batch(states=(2, 5))[: len(networks) // 4]
    large = gpubn.sample(nodes=4000, max_parents=3, count=len(few) // 40, backend=bench.backend)
    forced = bench.timer.xp.asarray(np.where(np.eye(1000, 100), 1, gpubn.MISSING).astype(np.uint8))
    simulations: dict[str, tuple[gpubn.Networks, int, Any]] = {
        "1,000 rows each": (few, 1000, None),
        "2-5 states": (mixed, 1000, None),
        "4,000 nodes": (large, 1000, None),
        "interventions by row": (few, 1000, forced),
        "one row each": (networks, 1, None),
    }
    for name, (some, rows, do) in simulations.items():
        rate = bench.repeated(partial(some.simulate, rows, do=do), len(some) * rows * some.nodes)
        compared = some is few and do is None
        peer = bench.peer(peers.bnlearn_cells, few[0], bench.folder) if compared else None
        yield Row(f"Simulated cells: {name}", rate, "bnlearn", peer)
    cells = few.simulate(1000, seed=1)
    yield Row("Cells scored by log_prob", bench.repeated(partial(few.log_prob, cells), cells.size))
    for ending in ("csv", "parquet"):
        path, some = bench.folder / f"data.{ending}", few[:100]
        write = partial(
            gpubn.simulate_to, some, path, rows=1000, backend=bench.backend, overwrite=True
        )
        yield Row(f"Cells written: .{ending}", bench.repeated(write, len(some) * 1000 * some.nodes))


def queries(bench: Bench) -> Iterator[Row]:
    networks, query = bench.batch(), ([0], [5], [2, 3])
    peer = bench.peer(peers.pyagrum_queries, bench.timer, list(networks[:32]), query)
    rate = bench.repeated(partial(networks.d_separated, *query), len(networks))
    yield Row("Graphs through d_separated", rate, "pyAgrum", peer)
    calls: dict[str, Callable[[], object]] = {
        "adjacency": networks.adjacency,
        "markov_blanket": partial(networks.markov_blanket, 5),
        "topological_order": networks.topological_order,
        "cpdag": networks.cpdag,
        "statistics": networks.statistics,
        "class_size": partial(networks.statistics, ["class_size"]),
        "compare": partial(networks.compare, bench.batch(seed=2).adjacency()),
        "mag, 10 nodes hidden": partial(networks.mag, range(10)),
        "arc_strengths": networks.arc_strengths,
    }
    for name, call in calls.items():
        yield Row(f"Graphs through {name}", bench.repeated(call, len(networks)))
    dense = gpubn.sample(nodes=4096, cpts=False, seed=1, backend=bench.backend)
    yield Row("Graphs through statistics: one of 4,096 nodes", bench.repeated(dense.statistics, 1))


def inference(bench: Bench) -> Iterator[Row]:
    """Time every marginal with a fifth of the nodes observed, and then a wide network's rows."""
    for name, options in INFERRED.items():
        count = 2**14 // options["nodes"] * (256 if bench.on_gpu else 1)
        networks = gpubn.sample(**options, count=count, seed=1, backend=bench.backend)
        yield marginals(bench, f"Networks solved: {name}", networks, 1)
        if "states" in options:
            rows = 1000 * (256 if bench.on_gpu else 1)
            yield marginals(bench, "Rows solved in one of those", networks[:1], rows)
    for path in bench.files:
        network = gpubn.read(path)
        rows = (1000 if network.nodes < 100 else 50) * (256 if bench.on_gpu else 1)
        yield marginals(bench, f"Rows solved: {path.name}", network.to(bench.backend), rows)
    yield from wide_rows(bench)


def wide_rows(bench: Bench) -> Iterator[Row]:
    """Ask a network that is far too wide to solve whole about rows with few missing cells."""
    network = gpubn.sample(nodes=1000, max_parents=3, seed=1, backend=bench.backend)
    rows = 200 * (256 if bench.on_gpu else 1)
    evidence = network.to_numpy().simulate(rows, seed=1)
    evidence[np.random.default_rng(1).random(evidence.shape) < 0.05] = gpubn.MISSING
    calls: dict[str, Callable[[Any], object]] = {
        "log_prob": network.log_prob,
        "marginals": network.marginals,
        "most_probable": network.most_probable,
        "simulate": lambda given: network.simulate(1, given=given),
    }
    for name, call in calls.items():
        rate = bench.repeated(partial(call, bench.timer.xp.asarray(evidence)), rows)
        yield Row(f"Rows through {name}: 1,000 nodes, 5% of cells missing", rate)


def marginals(bench: Bench, work: str, networks: gpubn.Networks, rows: int) -> Row:
    evidence = networks.to_numpy().simulate(rows, seed=1)
    evidence[np.random.default_rng(1).random(evidence.shape) > 0.2] = gpubn.MISSING
    solve = partial(networks.marginals, bench.timer.xp.asarray(evidence))
    peer = bench.peer(peers.pyagrum_marginals, bench.timer, list(networks[:32]), evidence)
    return Row(work, bench.repeated(solve, len(networks) * rows), "pyAgrum", peer)
