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
    learned = bench.batch(seed=2).adjacency()
    calls: dict[str, Callable[[], object]] = {
        "adjacency": networks.adjacency,
        "markov_blanket": partial(networks.markov_blanket, 5),
        "topological_order": networks.topological_order,
        "cpdag": networks.cpdag,
        "statistics": networks.statistics,
        "class_size": partial(networks.statistics, ["class_size"]),
        "compare": partial(networks.compare, learned),
        "compare, against the DAG": partial(networks.compare, learned, against="dag"),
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
    for name, network in bench.real_networks().items():
        rows = (1000 if network.nodes < 100 else 50) * (256 if bench.on_gpu else 1)
        yield marginals(bench, f"Rows solved: {name}", network.to(bench.backend), rows)
    yield from wide_rows(bench)


def questions(bench: Bench) -> Iterator[Row]:
    """Time the narrower questions, with a fifth of the nodes observed."""
    drawn = gpubn.sample(**INFERRED["37 nodes, 46 arcs, 2-4 states"], seed=1)[0]
    for name, network in {"37 nodes": drawn, **bench.real_networks()}.items():
        yield one_node(bench, name, network)
    rows, one = 1000 * (256 if bench.on_gpu else 1), drawn.to(bench.backend)
    evidence = bench.timer.xp.asarray(observations(one, rows, 0.2))
    rng = np.random.default_rng(1)
    weights = {node: rng.random((rows, drawn.states[node])) for node in range(5)}
    calls: dict[str, Callable[[Any], object]] = {
        "marginals of one node": partial(one.marginals, nodes=[0]),
        "the joint of two nodes": partial(one.joint, range(2)),
        "the joint of five nodes": partial(one.joint, range(5)),
        "marginals, with likelihoods on five nodes": partial(one.marginals, likelihoods=weights),
    }
    for name, call in calls.items():
        yield Row(f"Rows through {name}: 37 nodes", bench.repeated(partial(call, evidence), rows))

    cases, rows = bench.folder / "cases.csv", 10 * rows
    gpubn.simulate_to(drawn, cases, rows=rows, missing=0.8, seed=1, overwrite=True)
    rate = bench.repeated(partial(one.log_prob, cases), rows)
    yield Row("Cases of a CSV file through log_prob: 37 nodes", rate)
    answer = partial(gpubn.infer, drawn, cases=cases, backend=bench.backend, overwrite=True)
    for name, nodes in {"every node": None, "two nodes": [0, 1]}.items():
        rate = bench.repeated(partial(answer, path=bench.folder / "answers.csv", nodes=nodes), rows)
        yield Row(f"Cases of a CSV file answered into another: {name} of 37", rate)


def one_node(bench: Bench, name: str, network: gpubn.Network) -> Row:
    """Each call asks about another node, with another dict of evidence."""
    rng, names, states = np.random.default_rng(2), network.names, network.state_names
    asked = [
        (
            {names[node]: states[node][row[node]] for node in np.flatnonzero(row != gpubn.MISSING)},
            names[rng.choice(np.flatnonzero(row == gpubn.MISSING))],
        )
        for row in observations(network.to("numpy"), 20, 0.2)[0]
    ]
    one = network.to(bench.backend)
    rate = bench.repeated(
        lambda: [one.marginals(given, nodes=[node]) for given, node in asked], len(asked)
    )
    peer = bench.peer(peers.pyagrum_one_node, bench.timer, network, asked)
    return Row(f"Calls for one node's marginal: {name}", rate, "pyAgrum", peer)


def batches(bench: Bench) -> Iterator[Row]:
    """Time what a training loop does to a batch, beside drawing that batch."""
    for name, states in {"2 states": 2, "2-4 states": (2, 4)}.items():
        networks = bench.batch(states=states)
        drawing = bench.repeated(partial(bench.batch, states=states), len(networks))
        rate = bench.repeated(networks.padded_tables, len(networks))
        yield Row(f"Networks through padded_tables: {name}", rate, "sample", drawing)
    networks, others = bench.batch(), bench.batch(seed=2)
    backwards = gpubn.from_adjacency(others[0], names=others.names[::-1])
    joins: dict[str, list[Any]] = {
        "two batches": [networks, others],
        "single networks": list(networks[:1024]),
        "nodes in another order": [backwards, networks],
    }
    for name, parts in joins.items():
        join = partial(gpubn.concatenate, parts)
        yield Row(f"Networks through concatenate: {name}", bench.repeated(join, len(join())))


def observations(networks: gpubn.Networks, rows: int, share: float) -> Any:
    """Return rows that the networks gave, on the host, with that share of their cells observed."""
    evidence = networks.to_numpy().simulate(rows, seed=1)
    evidence[np.random.default_rng(1).random(evidence.shape) > share] = gpubn.MISSING
    return evidence


def wide_rows(bench: Bench) -> Iterator[Row]:
    """Ask a network that is far too wide to solve whole about rows with few missing cells."""
    network = gpubn.sample(nodes=1000, max_parents=3, seed=1, backend=bench.backend)
    rows = 200 * (256 if bench.on_gpu else 1)
    evidence = observations(network, rows, 0.95)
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
    evidence = observations(networks, rows, 0.2)
    solve = partial(networks.marginals, bench.timer.xp.asarray(evidence))
    peer = bench.peer(peers.pyagrum_marginals, bench.timer, list(networks[:32]), evidence)
    return Row(work, bench.repeated(solve, len(networks) * rows), "pyAgrum", peer)
