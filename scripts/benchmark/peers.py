"""Other programs' rates on the same work, per CPU second. Each is None if it is not installed."""

import importlib.util
import shutil
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

from gpubn import MISSING, Network
from scripts.benchmark.timing import Timer

_R_TIMER = """
suppressMessages(library(bnlearn))
rate <- function(work, count) repeat {
  seconds <- sum(system.time(work(count))[1:2])
  if (seconds > 1) return(cat(count / seconds))
  count <- count * ceiling(min(10, 1.5 / max(seconds, 0.01)))
}
"""


def _in_r(program: str) -> float | None:
    if not shutil.which("Rscript"):
        return None
    result = subprocess.run(
        ["Rscript", "-"], input=_R_TIMER + program, capture_output=True, text=True
    )
    return float(result.stdout) if result.returncode == 0 else None


def bnlearn_graphs(space: dict[str, Any]) -> float | None:
    """`ic-dag`, a fresh chain of its default 6n² steps for each graph; `every` is slower."""
    names = {
        "max_degree": "max.degree",
        "max_parents": "max.in.degree",
        "max_children": "max.out.degree",
    }
    if set(space) - {"nodes", *names}:
        return None
    nodes = space["nodes"]
    limits = "".join(f", {names[name]} = {space[name]}" for name in names if name in space)
    work = f'function(count) for (i in 1:count) random.graph(nodes, 1, "ic-dag"{limits})'
    return _in_r(f'nodes <- paste0("n", 1:{nodes}); rate({work}, 1)')


def bnlearn_cells(network: Network, folder: Path) -> float | None:
    network.write(folder / "peer.bif", overwrite=True)
    reading = f'net <- read.bif("{folder / "peer.bif"}")'
    rows = _in_r(f"{reading}; rate(function(count) for (i in 1:count) rbn(net, 1e5), 1)")
    return rows and rows * 1e5 * network.nodes


def pyagrum_queries(
    timer: Timer, networks: list[Network], query: tuple[list[int], ...]
) -> float | None:
    if not importlib.util.find_spec("pyagrum"):
        return None
    models = [network.to_pyagrum() for network in networks]
    return timer.rate(
        lambda count: [models[at % len(models)].isIndependent(*query) for at in range(count)]
    )


def pyagrum_files(timer: Timer, network: Network, path: Path) -> float | None:
    if not importlib.util.find_spec("pyagrum"):
        return None
    import pyagrum

    model = network.to_pyagrum()

    def save(count: int) -> None:
        for _ in range(count):
            pyagrum.saveBN(model, str(path))

    return timer.rate(save)


def pyagrum_reads(timer: Timer, path: Path) -> float | None:
    if not importlib.util.find_spec("pyagrum"):
        return None
    import pyagrum

    return timer.rate(lambda times: [pyagrum.loadBN(str(path)) is None for _ in range(times)])


def pyagrum_marginals(timer: Timer, networks: list[Network], evidence: Any) -> float | None:
    """Rows of evidence a second, on one thread, by the faster of its two exact engines."""
    if not importlib.util.find_spec("pyagrum"):
        return None
    import pyagrum

    pyagrum.setNumberOfThreads(1)
    models, rows = [network.to_pyagrum() for network in networks], evidence.shape[1]

    def solve(engine_class: Any, count: int) -> None:
        for case in range(count):
            network, row = case // rows % len(models), case % rows
            if row == 0:
                engine = engine_class(models[network])
            cells = evidence[network, row].tolist()
            engine.setEvidence({node: at for node, at in enumerate(cells) if at != MISSING})
            engine.makeInference()
            for node in range(len(cells)):
                engine.posterior(node)

    engines = (pyagrum.LazyPropagation, pyagrum.ShaferShenoyInference)
    return max(timer.rate(partial(solve, engine)) for engine in engines)


def pyagrum_one_node(
    timer: Timer, network: Network, asked: list[tuple[dict[str, str], str]]
) -> float | None:
    """Questions a second by variable elimination, on one thread, with the engine made once."""
    if not importlib.util.find_spec("pyagrum"):
        return None
    import pyagrum

    pyagrum.setNumberOfThreads(1)
    model = network.to_pyagrum()
    engine = pyagrum.VariableElimination(model)  # type: ignore[no-untyped-call]

    def solve(times: int) -> None:
        for given, node in asked * times:
            engine.setEvidence(given)
            engine.posterior(node)

    return len(asked) * timer.rate(solve)
