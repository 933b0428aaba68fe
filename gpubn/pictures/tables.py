"""A small network's tables, as text to stand beside its graph."""

from collections.abc import Iterable
from itertools import product

from gpubn.model.names import default_node_names as node_names
from gpubn.model.names import default_state_names as state_names
from gpubn.model.network import Network

_MOST_NODES = 10
_MOST_PROBABILITIES = 200
_MOST_STATES = 8


def shows_tables(network: Network) -> bool:
    return (
        network.probabilities is not None
        and network.nodes <= _MOST_NODES
        and len(network.probabilities) <= _MOST_PROBABILITIES
        and int(network.states.max()) <= _MOST_STATES
    )


def table_lines(network: Network, node: int) -> list[str]:
    """A title, a header and the rows, for a font of fixed width."""
    names, parents = node_names(network.nodes), network.parents(node)
    given = [names[parent] for parent in parents]
    *parent_states, own = (state_names(states) for states in network.cpt(node).shape)
    rows = network.cpt(node).reshape(-1, len(own)).tolist()
    left = map(_columns, [given, *product(*parent_states)])
    right = map(_columns, [own, *(map(_rounded, row) for row in rows)])
    title = f"P({names[node]} | {', '.join(given)})" if given else f"P({names[node]})"
    divider = " │ " * bool(parents)
    return [title, *(divider.join(halves) for halves in zip(left, right, strict=True))]


def _columns(cells: Iterable[str]) -> str:
    return " ".join(cell.rjust(len("state0")) for cell in cells)


def _rounded(probability: float) -> str:
    """Rounding must not make a state look impossible, or certain."""
    text = f"{probability:.3f}"
    if not 0 < probability < 1:
        return text
    return {"0.000": "<0.001", "1.000": ">0.999"}.get(text, text)
