"""A small network's tables, as text to stand beside its graph."""

from collections.abc import Callable, Sequence
from itertools import product

from gpubn.model.network import Network
from gpubn.pictures.fonts import columns_in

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


def table_lines(network: Network, node: int, shown: Callable[[str], str]) -> list[str]:
    """Lay out a title, a header and the rows, at a fixed width. `shown` spells a name."""
    family, names, state_names = (*network.parents(node), node), network.names, network.state_names
    *parents, name = (shown(names[member]) for member in family)
    *parent_states, own = (list(map(shown, state_names[member])) for member in family)
    rows = network.cpt(node).reshape(-1, len(own)).tolist()
    left = _aligned([parents, *product(*parent_states)])
    right = _aligned([own, *(list(map(_rounded, row)) for row in rows)])
    title = f"P({name} | {', '.join(parents)})" if parents else f"P({name})"
    divider = " │ " * bool(parents)
    return [title, *(divider.join(halves) for halves in zip(left, right, strict=True))]


def _aligned(lines: Sequence[Sequence[str]]) -> list[str]:
    """Each column is as wide as its widest cell."""
    widths = [max(map(columns_in, column)) for column in zip(*lines, strict=True)]
    return [
        " ".join(
            " " * (width - columns_in(cell)) + cell
            for cell, width in zip(cells, widths, strict=True)
        )
        for cells in lines
    ]


def _rounded(probability: float) -> str:
    """Rounding must not make a state look impossible, or certain."""
    text = f"{probability:.3f}"
    if not 0 < probability < 1:
        return text
    return {"0.000": "<0.001", "1.000": ">0.999"}.get(text, text)
