"""python -m scripts.weak_arcs [FILE ...]

The share of arcs that are too weak for a learner to find: those whose child and parent, given the
other parents, share under 0.01 nats. It is estimated from data, for binary networks of ALARM's
shape and for any real networks that are named.
"""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

import gpubn

SHAPE: dict[str, Any] = {"nodes": 37, "max_parents": 4, "max_arcs": 46, "count": 300, "seed": 1}
LAWS: list[dict[str, Any]] = [{"min_strength": floor} for floor in (0, 0.1, 0.2, 0.3)] + [
    {"alpha": 0.2}
]
WEAK_NATS = 0.01


def informations(network: gpubn.Network) -> Iterator[float]:
    data = network.simulate(50_000, seed=1)

    def entropy_of_child(joint: NDArray[np.float64]) -> float:
        return float(entr(joint).sum() - entr(joint.sum(axis=-1)).sum())

    for node in range(network.nodes):
        table, parents = network.cpt(node), list(network.parents(node))
        if parents:
            settings = np.ravel_multi_index(tuple(data[:, parents].T), table.shape[:-1])
            shares = np.bincount(settings, minlength=table[..., 0].size) / len(data)
            joint = shares.reshape(*table.shape[:-1], 1) * table
            for axis in range(len(parents)):
                yield entropy_of_child(joint.sum(axis=axis)) - entropy_of_child(joint)


def weak_share(networks: Iterable[gpubn.Network]) -> float:
    return float(np.mean([nats < WEAK_NATS for each in networks for nats in informations(each)]))


if __name__ == "__main__":
    for law in LAWS:
        print(f"{law}: {weak_share(gpubn.sample(**SHAPE, **law)):.1%}")
    for path in sys.argv[1:]:
        print(f"{path}: {weak_share([gpubn.read(path)]):.1%}")
