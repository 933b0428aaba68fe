"""XMLBIF 0.3, the format of JavaBayes and of the paper's BNGenerator."""

from collections.abc import Iterator

from gpubn.network import Network

_ENTRIES_AT_ONCE = 2**16


def to_xmlbif(network: Network) -> Iterator[str]:
    """The file's text, in pieces."""
    yield '<?xml version="1.0"?>\n<BIF VERSION="0.3">\n'
    yield f"<NETWORK>\n<NAME>network{network.id}</NAME>\n"
    for node, states in enumerate(network.states.tolist()):
        outcomes = "".join(f"<OUTCOME>state{state}</OUTCOME>\n" for state in range(states))
        yield f'<VARIABLE TYPE="nature">\n<NAME>node{node}</NAME>\n{outcomes}</VARIABLE>\n'
    for node in range(network.nodes):
        given = "".join(f"<GIVEN>node{parent}</GIVEN>\n" for parent in network.parents(node))
        yield f"<DEFINITION>\n<FOR>node{node}</FOR>\n{given}<TABLE>"
        entries = network.cpt(node).ravel()
        for at in range(0, len(entries), _ENTRIES_AT_ONCE):
            # A double's shortest form, so that readers of either precision get the same value.
            yield " " * bool(at) + " ".join(map(repr, entries[at : at + _ENTRIES_AT_ONCE].tolist()))
        yield "</TABLE>\n</DEFINITION>\n"
    yield "</NETWORK>\n</BIF>\n"
