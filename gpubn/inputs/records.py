"""One case as most people give it: a dict, or text such as "HR=HIGH" or "3=0,5=1"."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.base import MISSING
from gpubn.inputs.frames import Frame, record_of
from gpubn.inputs.names import Names

_SIMPLE_TYPES = frozenset({str, int, np.str_, np.uint8, np.int64})
"""Values of these types that are equal mean the same. True equals 1, and may mean another state."""


def simple_record(data: Any, names: Names) -> NDArray[np.uint8] | None:
    """Return uint8 (1, 1, nodes) for a dict of plain names or numbers, and else None.

    As a frame, such a dict takes 4 times as long to read, and a question on ALARM a quarter longer.
    Whatever is at all unusual is left for the frames to read or refuse.
    """
    if type(data) is not dict or not _SIMPLE_TYPES.issuperset(map(type, (*data, *data.values()))):
        return None
    cells, known = bytearray([MISSING]) * len(names.nodes), names.known_pairs
    for pair in data.items():
        meaning = known.get(pair) or _meaning(names, *pair)
        if meaning is None or cells[meaning[0]] != MISSING:
            return None
        cells[meaning[0]] = meaning[1]
    return np.frombuffer(cells, np.uint8).reshape(1, 1, -1)


def record_of_texts(texts: Iterable[str], names: Names, keyword: str) -> Frame:
    """Read NODE=STATE. A name may itself hold a comma or an equals sign, as ">=7.5" does."""
    pairs = []
    for text in texts:
        is_one_pair = any(_meaning(names, *pair) for pair in _splits(text))
        for item in [text] if is_one_pair else text.split(","):
            splits = _splits(item)
            if not splits:
                raise ValueError(f"`{keyword}` takes NODE=STATE, such as 3=0, not {item!r}")
            pairs.append(next((pair for pair in splits if _meaning(names, *pair)), splits[0]))
    return record_of(pairs)


def _splits(text: str) -> list[tuple[str, str]]:
    return [(text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == "="]


def _meaning(names: Names, label: Any, value: Any) -> tuple[int, int] | None:
    """Return the node and the state that they mean, if any, and remember those."""
    with suppress(ValueError):
        node = names.find_node(label)
        state = None if node is None else names.state_vocabulary(node).state(value)
        if node is not None and state is not None and state != MISSING:
            return names.known_pairs.setdefault((label, value), (node, state))
    return None
