"""Drawing graphs and tables."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from gpubn.graphs.space import Space
from scripts.benchmark import peers
from scripts.benchmark.bench import TYPICAL, Bench, Row

CHAIN_SPACES: list[dict[str, Any]] = [
    {"nodes": 4},
    {"nodes": 10},
    {"nodes": 20, "arcs": 40},
    {"nodes": 32},
    {"nodes": 32, "max_degree": 4},
    {"nodes": 37, "max_parents": 4, "max_arcs": 46},
    {"nodes": 53, "max_parents": 2, "max_children": 5},
    {"nodes": 64, "max_degree": 4},
    {"nodes": 100, "max_parents": 3},
    {"nodes": 100, "max_degree": 4},
    {"nodes": 100, "max_degree": 6},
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
    {"nodes": 20, "arcs": 40},
    {"nodes": 100, "max_parents": 3, "max_arcs": 200},
    {"nodes": 150, "arcs": 300},
    *({"nodes": nodes, "max_degree": 4} for nodes in (32, 100, 500, 1000)),
    {"nodes": 100, "max_degree": 5},
    {"nodes": 53, "max_parents": 2, "max_children": 5},
]


TABLES: dict[str, dict[str, Any]] = {
    "2 states": {},
    "2-5 states": {"states": (2, 5)},
    "2-5 states, alpha 0.5": {"states": (2, 5), "alpha": 0.5},
    "2 states, one parent a node": {"max_parents": 1},
    "2 states, zeros 0.3": {"zeros": 0.3},
    "2 states, strength >= 0.2": {"min_strength": 0.2},
}


def graph_rate(bench: Bench, first_count: int, **options: Any) -> float:
    return bench.timer.rate(partial(bench.stream, cpts=False, **options), first_count)


def chains(bench: Bench) -> Iterator[Row]:
    for space in CHAIN_SPACES:
        name, batch = f"Chains: {Space.of(**space)}", max(128, 2**17 // space["nodes"])
        rate = graph_rate(bench, batch * (128 if bench.on_gpu else 1), **space, method="chain")
        yield Row(name, rate, "bnlearn", bench.peer(peers.bnlearn_graphs, space))
        if bench.on_gpu:
            yield Row("the same, 4,096 at a time", graph_rate(bench, 4096, **space, chains=4096))


def widths(bench: Bench) -> Iterator[Row]:
    for nodes, width in ((32, 5), (64, 8)):
        space: dict[str, Any] = {"nodes": nodes, "max_degree": 4, "max_width": width}
        count = 2**15 // nodes * (64 if bench.on_gpu else 1)
        yield Row(f"Chains: {Space.of(**space)}", graph_rate(bench, count, **space))


def paper(bench: Bench) -> Iterator[Row]:
    for space in CHAIN_SPACES:
        if space.get("max_degree") == 4:
            options = {"method": "paper", "steps": 8 * space["nodes"] ** 2}
            rate = graph_rate(bench, 4096 if bench.on_gpu else 16, **space, **options)
            yield Row(f"Algorithm 1, 8n² steps: {Space.of(**space)}", rate)


def exact(bench: Bench) -> Iterator[Row]:
    for space in EXACT_SPACES:
        bench.stream(1, **space, method="exact", cpts=False)  # it makes the table, if there is one
        rate = graph_rate(bench, 2048 if "max_degree" in space else 256, **space, method="exact")
        peer = bench.peer(peers.bnlearn_graphs, space) if space["nodes"] <= 100 else None
        yield Row(f"Exact: {Space.of(**space)}", rate, "bnlearn", peer)


def tables(bench: Bench) -> Iterator[Row]:
    """Their graphs are drawn too, and that time is included."""
    xp, rows = bench.timer.xp, 2 ** (24 if bench.on_gpu else 18)
    generator = xp.random if bench.on_gpu else xp.random.default_rng(1)
    for name, options in TABLES.items():
        batch = bench.batch(**options)
        entries_each = len(batch.probabilities) / len(batch)  # type: ignore[arg-type]
        rate = bench.timer.rate(partial(bench.stream, **TYPICAL | options), len(batch))
        alphas = xp.full(4 if "states" in options else 2, options.get("alpha", 1.0))
        flat = bench.repeated(partial(generator.dirichlet, alphas, rows), len(alphas) * rows)
        yield Row(f"Table entries: {name}", rate * entries_each, f"{xp.__name__} dirichlet", flat)

    one = bench.batch(states=(2, 5))[0]
    rate = bench.timer.rate(partial(bench.stream, structure=one), len(batch))
    rate *= one.structure.entries
    yield Row("Table entries: 2-5 states, redrawn on one graph", rate)
