"""Uniformly random Bayesian networks, on a GPU or on NumPy."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpubn.chains import Chains
    from gpubn.io.store import Store, load
    from gpubn.network import Network
    from gpubn.networks import Networks
    from gpubn.sampling import sample, stream
    from gpubn.studies.counting import count
    from gpubn.user_graphs import from_adjacency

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
    "Chains": "chains",
    "Network": "network",
    "Networks": "networks",
    "Store": "io.store",
    "count": "studies.counting",
    "from_adjacency": "user_graphs",
    "load": "io.store",
    "sample": "sampling",
    "stream": "sampling",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'gpubn' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gpubn.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
