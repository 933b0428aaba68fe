"""A short cut for the commonest evidence: a dict of plain names or numbers.

As a frame it would cost a fair part of a small question. The rule is still that of
`gpubn.inputs.vocabulary`, and whatever is at all unusual is left for the frames to read or refuse.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.base import MISSING
from gpubn.inputs.names import Names

_SIMPLE_TYPES = frozenset({str, int, np.str_, np.uint8, np.int64})
"""Values of these types that are equal mean the same. True equals 1, and may mean another state."""


def simple_record(data: Any, names: Names) -> NDArray[np.uint8] | None:
    """Return uint8 (1, 1, nodes), or None if the short cut does not apply."""
    if type(data) is not dict or not _SIMPLE_TYPES.issuperset(map(type, (*data, *data.values()))):
        return None
    cells, known = bytearray([MISSING]) * len(names.nodes), names.known_pairs
    for pair in data.items():
        meaning = known.get(pair) or _meaning(names, *pair)
        if meaning is None or cells[meaning[0]] != MISSING:
            return None
        cells[meaning[0]] = meaning[1]
    return np.frombuffer(cells, np.uint8).reshape(1, 1, -1)


def _meaning(names: Names, label: Any, value: Any) -> tuple[int, int] | None:
    with suppress(ValueError):
        node = names.find_node(label)
        state = None if node is None else names.state_vocabulary(node).state(value)
        if node is not None and state is not None and state != MISSING:
            return names.known_pairs.setdefault((label, value), (node, state))
    return None
