"""Letting a user's own GPU prove itself, by drawing a few small networks on both backends."""

from typing import Any

import numpy as np

from gpubn.api.sample import sample
from gpubn.support.arrays import to_host

# Each new size is compiled afresh, so there is one. With so few states, tables agree bit for bit.
_NETWORKS: dict[str, Any] = {"nodes": 12, "max_parents": 3, "states": (2, 4), "count": 64}


def first_disagreement() -> str | None:
    """Name the first thing that the GPU draws differently from NumPy, if there is any."""
    for method in ("exact", "chain"):
        on_host, on_gpu = (_results(method, backend) for backend in ("numpy", "cuda"))
        for name, expected in on_host.items():
            if not np.array_equal(to_host(on_gpu[name]), expected):
                return f"the {name} of method {method}"
    return None


def _results(method: str, backend: str) -> dict[str, Any]:
    networks = sample(**_NETWORKS, method=method, seed=1, backend=backend)
    return {
        "graphs": networks.batch.parent_sets,
        "states": networks.batch.states,
        "tables": networks.batch.require_tables().probabilities,
        "data": networks.simulate(40, seed=1),
    }
