"""Uniformly random Bayesian networks, on a GPU or on NumPy."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpubn.graphs.counting import count
    from gpubn.model.network import Network
    from gpubn.model.networks import Networks
    from gpubn.model.user_graphs import from_adjacency
    from gpubn.runs.chains import Chains
    from gpubn.runs.sampling import sample, stream
    from gpubn.store.reading import Store, load

__version__ = "0.2.0"
__all__ = [
    "Chains",
    "Network",
    "Networks",
    "Store",
    "count",
    "from_adjacency",
    "load",
    "sample",
    "stream",
]

# Imported on first use, so that `gpubn --help` need not wait for NumPy.
_MODULES = {
    "Chains": "runs.chains",
    "Network": "model.network",
    "Networks": "model.networks",
    "Store": "store.reading",
    "count": "graphs.counting",
    "from_adjacency": "model.user_graphs",
    "load": "store.reading",
    "sample": "runs.sampling",
    "stream": "runs.sampling",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'gpubn' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gpubn.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
