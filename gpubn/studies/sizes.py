"""A list of sizes, as people type it. A comma or a space may also mark thousands."""

import re
from collections.abc import Iterable
from typing import Any

from gpubn.graphs.space import MAX_NODES
from gpubn.support.values import whole_number

_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_ONE_OR_TWO = re.compile(r"(?<![\w.])([1-9])[,\s](\d{3})(?![\w.])")


def size_list(nodes: Any) -> list[int] | None:
    """Read a list of sizes. Return None if there is one size, and not a list.

    >>> size_list("10,20,400"), size_list("1,000"), size_list("500, 1,000")
    ([10, 20, 400], None, [500, 1000])
    """
    if isinstance(nodes, str):
        words = re.split(r"\s*,\s+|\s+,?", nodes.strip())
        _refuse_doubts(nodes, words)
        typed = [size for word in words for size in _sizes_in(word)]
        if len(typed) == 1:
            return None
    elif isinstance(nodes, Iterable) and getattr(nodes, "ndim", None) != 0:
        typed = list(nodes)
    else:
        return None
    sizes = [whole_number("nodes", size, 1, MAX_NODES) for size in typed]
    if not sizes or len(set(sizes)) < len(sizes):
        raise ValueError("`nodes` must list each size once")
    return sizes


def _refuse_doubts(text: str, words: list[str]) -> None:
    for found in _ONE_OR_TWO.finditer(text):
        thousands, rest = found.groups()
        # A comma marks thousands if a zero follows it, or if spaces are what parts the sizes.
        is_one = found[0] in words and (rest[0] == "0" or len(words) > 1)
        if not is_one and int(thousands + rest) <= MAX_NODES:
            as_two = f', or "{thousands}, {rest}" with a comma and a space' * (rest[0] != "0")
            raise ValueError(
                f"in `nodes`, {found[0]} could be one size or two: write {thousands}{rest}{as_two}"
            )


def _sizes_in(word: str) -> list[str]:
    pieces = word.split(",")
    if _THOUSANDS.fullmatch(word) and (pieces[1][0] == "0" or int("".join(pieces)) <= MAX_NODES):
        return [word]
    if len(pieces) > 1 and any(piece.startswith("0") for piece in pieces):
        raise ValueError(f"`nodes` {word} is ambiguous: in a list, write 1000 with no comma")
    return pieces
