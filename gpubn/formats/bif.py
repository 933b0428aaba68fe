"""BIF, the format of the bnlearn repository. Its readers depend on these line breaks."""

from collections.abc import Iterator
from itertools import product

from gpubn.formats.decimals import PrintedTables
from gpubn.model.names import default_node_names as node_names
from gpubn.model.names import default_state_names as state_names
from gpubn.model.network import Network


def to_bif(network: Network) -> Iterator[str]:
    names, tables = node_names(network.nodes), PrintedTables(network, ", ")
    labels = [state_names(states) for states in network.states.tolist()]
    yield f"network {network.name} {{\n}}\n"
    for name, own in zip(names, labels, strict=True):
        yield f"variable {name} {{\n  type discrete [ {len(own)} ] {{ {', '.join(own)} }};\n}}\n"
    for node, parents in enumerate(network.all_parents):
        name, rows = names[node], tables.rows(node)
        if not parents:
            yield f"probability ( {name} ) {{\n  table {next(rows)};\n}}\n"
            continue
        yield f"probability ( {name} | {', '.join([names[parent] for parent in parents])} ) {{\n"
        # Labelled rows, because bnlearn rejects `table` for a node with parents.
        for given, row in zip(product(*[labels[parent] for parent in parents]), rows, strict=True):
            yield f"  ({', '.join(given)}) {row};\n"
        yield "}\n"
