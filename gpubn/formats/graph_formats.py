"""The formats that hold a graph and no tables."""

from collections.abc import Iterator

import numpy as np

from gpubn.model.names import default_node_names as node_names
from gpubn.model.network import Network


def to_dot(network: Network) -> Iterator[str]:
    names = node_names(network.nodes)
    yield f"digraph {network.name} {{\n"
    for name in names:
        yield f"  {name};\n"
    for name, parents in zip(names, network.all_parents, strict=True):
        for parent in parents:
            yield f"  {names[parent]} -> {name};\n"
    yield "}\n"


def to_model_string(network: Network) -> Iterator[str]:
    """bnlearn's notation: [A][B][C|A:B]."""
    names = node_names(network.nodes)
    for name, parents in zip(names, network.all_parents, strict=True):
        given = ":".join([names[parent] for parent in parents])
        yield f"[{name}|{given}]" if parents else f"[{name}]"
    yield "\n"


def to_adjacency_csv(network: Network) -> Iterator[str]:
    """A header of names, then a row for each parent, with a 1 under each of its children."""
    yield ",".join(node_names(network.nodes)) + "\n"
    for digits in network.adjacency().view(np.uint8) + ord("0"):
        yield ",".join(digits.tobytes().decode("ascii")) + "\n"
