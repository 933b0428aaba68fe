"""What the writers share about names. A name is always text, and never a command or a formula."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

from gpubn.inputs.names import default_state_names
from gpubn.model.network import Network

Spelled = TypeVar("Spelled")

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
NOT_IN_TEXT = r"\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff"
"""In a pattern's brackets, this matches control characters and code points that are not text."""
NOT_IN_A_LINE = NOT_IN_TEXT + r"\n\r"
NOT_IN_XML = re.compile(f"[{NOT_IN_TEXT}]")
XML_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
    | {blank: f"&#{ord(blank)};" for blank in "\t\n\r"}
)
"""These keep a name as it is, whether it is an element's text or an attribute."""

_PLAIN_NUMBER = re.compile(r"[+-]?([0-9]++\.?[0-9]*+|\.[0-9]++)([eE][+-]?[0-9]++)?")
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]|^[\s\ufeff]|\s$')


def spelled_states(network: Network, spell: Callable[[tuple[str, ...]], Spelled]) -> list[Spelled]:
    """Return what `spell` makes of each node's state names."""
    own = network.batch.names.states or map(default_state_names, network.states.tolist())
    return list(map(spell, own))


def csv_cells(names: Sequence[str]) -> list[str]:
    """Spell names as CSV cells.

    An apostrophe stops a spreadsheet from running a name as a formula.

    >>> csv_cells(["low", "-1.5", "=A1", "a,b"])
    ['low', '-1.5', "'=A1", '"a,b"']
    """
    guarded = [
        "'" + name if name[0] in "=+-@\t\r" and not _PLAIN_NUMBER.fullmatch(name) else name
        for name in names
    ]
    if len(set(guarded)) < len(guarded):
        [(twice, _)] = Counter(guarded).most_common(1)
        raise ValueError(
            f"csv cannot tell the names {twice[1:]!r} and {twice!r} apart, since the first gets an "
            "apostrophe: use parquet for data, or dot for a graph"
        )
    return [
        '"' + name.replace('"', '""') + '"' if _NEEDS_QUOTES.search(name) else name
        for name in guarded
    ]
