"""pyAgrum's graphs that have no tables: DAG, PDAG, MixedGraph, EssentialGraph and the like.

Their nodes are in the order of their ids. They are known by what they can do, so that pyAgrum need
not be imported.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.inputs import libraries


def is_graph(graph: Any) -> bool:
    has_links = hasattr(graph, "arcs") or hasattr(graph, "edges")
    return has_links and all(hasattr(graph, part) for part in ("nodes", "size", "toDot"))


def matrix_of(graph: Any) -> NDArray[np.bool_]:
    """An undirected edge is an arc each way."""
    arcs, edges = (list(getattr(graph, links, tuple)()) for links in ("arcs", "edges"))
    return libraries.matrix_of(sorted(graph.nodes()), arcs + edges + [edge[::-1] for edge in edges])


def names_of(graph: Any) -> list[str] | None:
    """Return None if the nodes have only ids, which then are positions, as in a plain matrix."""
    nodes, has_name = sorted(graph.nodes()), getattr(graph, "hasName", lambda _: True)
    named = [node for node in nodes if has_name(node)] if hasattr(graph, "nameFromId") else []
    if named and len(named) < len(nodes):
        raise ValueError(
            f"node {min(set(nodes).difference(named))} of the graph has no name, and others do: "
            "name all of them, or none"
        )
    return list(map(graph.nameFromId, named)) if named else None
