"""XMLBIF 0.3, the format of JavaBayes and of the paper's BNGenerator."""

from collections.abc import Iterator
from functools import cache, lru_cache

from gpubn.formats.decimals import PrintedTables
from gpubn.model.names import default_node_names as node_names
from gpubn.model.names import default_state_names as state_names
from gpubn.model.network import Network


def to_xmlbif(network: Network) -> Iterator[str]:
    tables = PrintedTables(network, " ")
    variables, definitions, givens = _node_tags(network.nodes)
    yield '<?xml version="1.0"?>\n<BIF VERSION="0.3">\n'
    yield f"<NETWORK>\n<NAME>{network.name}</NAME>\n"
    declared = zip(variables, map(_outcomes, network.states.tolist()), strict=True)
    yield "".join([f"{variable}{outcomes}</VARIABLE>\n" for variable, outcomes in declared])
    for node, parents in enumerate(network.all_parents):
        opening = definitions[node]
        for parent in parents:
            opening += givens[parent]
        yield opening + "<TABLE>"
        yield from tables.whole(node)
        yield "</TABLE>\n</DEFINITION>\n"
    yield "</NETWORK>\n</BIF>\n"


@lru_cache(maxsize=1)
def _node_tags(nodes: int) -> tuple[list[str], list[str], list[str]]:
    """The same in every file of a run."""
    names = node_names(nodes)
    return (
        [f'<VARIABLE TYPE="nature">\n<NAME>{name}</NAME>\n' for name in names],
        [f"<DEFINITION>\n<FOR>{name}</FOR>\n" for name in names],
        [f"<GIVEN>{name}</GIVEN>\n" for name in names],
    )


@cache
def _outcomes(states: int) -> str:
    return "".join(f"<OUTCOME>{name}</OUTCOME>\n" for name in state_names(states))
