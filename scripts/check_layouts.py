"""python -m scripts.check_layouts: each layout of the kernels against NumPy, with the GPU full.

The tests run a few warps at a time. A race may show only when thousands compete, so here a whole
batch is drawn twice, and its two ends and its middle are compared with NumPy's.
"""

import sys
from typing import Any

import click
import numpy as np

import gpubn
from gpubn.runs.options import sample_run
from gpubn.support.arrays import to_host

CASES: dict[str, dict[str, Any]] = {
    "thread": {"nodes": 32, "max_degree": 4, "method": "chain"},
    "thread, two words": {"nodes": 37, "max_parents": 4, "max_arcs": 46},
    "registers": {"nodes": 32, "max_degree": 4, "chains": 4096},
    "registers, many words": {"nodes": 160, "max_degree": 12, "method": "chain", "cpts": False},
    "registers, under a width": {"nodes": 16, "max_width": 3},
    "rows in shared memory": {"nodes": 100, "max_degree": 6, "method": "chain"},
    "rows in global memory": {"nodes": 260, "max_parents": 9, "method": "chain", "cpts": False},
    "lists, node by node": {"nodes": 200, "max_degree": 8, "method": "chain", "cpts": False},
    "lists, with atomics": {"nodes": 300, "max_degree": 4, "method": "chain"},
    "lists that overflow": {"nodes": 200, "max_parents": 3, "max_arcs": 260, "method": "chain"},
    "the paper's chain": {"nodes": 12, "max_degree": 4, "method": "paper"},
    "layers, by threads": {"nodes": 10, "states": (2, 3)},
    "layers, by warps": {"nodes": 100, "max_parents": 3},
    "layers, under a limit on arcs": {"nodes": 20, "arcs": 40, "cpts": False},
    "walks in shared memory": {"nodes": 32, "max_degree": 4},
    "walks in global memory": {"nodes": 300, "max_parents": 4, "max_children": 2},
    "trees": {"nodes": 300, "kind": "polytree"},
}
_COMPARED = 4


def arrays_of(networks: gpubn.Networks) -> list[Any]:
    batch = networks.batch
    tables = [batch.tables.probabilities] if batch.tables else []
    return [batch.parent_sets, batch.states, *tables, networks.statistics()["induced_width"]]


def agrees(options: dict[str, Any], most: int) -> bool:
    options = options | {"seed": 1}
    count = min(most, sample_run(**options, backend="cuda").networks_at_once())
    drawn, again = (gpubn.sample(**options, count=count, backend="cuda") for _ in range(2))
    same = all(
        bool((one == two).all())
        for one, two in zip(arrays_of(drawn), arrays_of(again), strict=True)
    )
    for first in {0, max(0, count // 2 - _COMPARED), max(0, count - _COMPARED)}:
        some = drawn[first : first + _COMPARED]
        expected = gpubn.sample(**options, first=first, count=len(some), backend="numpy")
        same &= all(map(np.array_equal, map(to_host, arrays_of(some)), arrays_of(expected)))
    return same


@click.command()
@click.option("--most", default=2**20, help="The most networks in a batch.")
def main(most: int) -> None:
    """Exit 1 if any layout differs from NumPy, or from itself."""
    failures = 0
    for name, options in CASES.items():
        same = agrees(options, most)
        click.echo(f"{name}: {'agrees' if same else 'DIFFERS'}")
        failures += not same
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
