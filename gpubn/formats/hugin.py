"""Hugin's NET language."""

from collections.abc import Iterator
from itertools import accumulate
from operator import mul

from gpubn.formats.decimals import PrintedTables
from gpubn.model.names import default_node_names as node_names
from gpubn.model.names import default_state_names as state_names
from gpubn.model.network import Network


def to_net(network: Network) -> Iterator[str]:
    names, tables = node_names(network.nodes), PrintedTables(network, " ")
    states = network.states.tolist()
    yield "net\n{\n}\n"
    for name, own in zip(names, states, strict=True):
        labels = " ".join(f'"{label}"' for label in state_names(own))
        yield f"node {name}\n{{\n  states = ({labels});\n}}\n"
    for node, parents in enumerate(network.all_parents):
        given = " |" * bool(parents) + "".join(f" {names[parent]}" for parent in parents)
        yield f"potential ( {names[node]}{given} )\n{{\n  data = "
        # Each parent adds a level of brackets, around this many rows at a time.
        spans = list(accumulate((states[parent] for parent in parents[::-1]), mul, initial=1))
        depth = len(spans)
        for done, row in enumerate(tables.rows(node), 1):
            opening, depth = "(" * depth, sum([done % span == 0 for span in spans])
            yield opening + row + ")" * depth + ("\n    " if done < spans[-1] else ";\n}\n")
