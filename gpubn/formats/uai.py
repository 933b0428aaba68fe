"""The format of the UAI inference competitions. It has no names: nodes and states are numbers."""

from collections.abc import Iterator
from itertools import pairwise

from gpubn.formats.decimals import PrintedTables
from gpubn.model.network import Network


def to_uai(network: Network) -> Iterator[str]:
    states, tables = network.states.tolist(), PrintedTables(network, " ")
    yield f"BAYES\n{network.nodes}\n{' '.join(map(str, states))}\n{network.nodes}\n"
    for node, parents in enumerate(network.all_parents):
        yield " ".join(map(str, [len(parents) + 1, *parents, node])) + "\n"
    for node, (start, end) in enumerate(pairwise(network.table_starts)):
        yield f"\n{end - start}\n"
        yield from tables.whole(node)
        yield "\n"
