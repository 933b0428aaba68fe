"""States as the commands take them: "HR=HIGH", or "3=0,5=1"."""

from collections.abc import Iterable
from contextlib import suppress

from gpubn.inputs.frames import Frame, record_of
from gpubn.inputs.names import Names


def record_of_texts(texts: Iterable[str], names: Names, keyword: str) -> Frame:
    """A name may itself hold a comma or an equals sign, as the state ">=7.5" does."""
    pairs = []
    for text in texts:
        known = [pair for pair in _splits(text) if _is_known(names, *pair)]
        for item in [] if known else text.split(","):
            splits = _splits(item)
            if not splits:
                raise ValueError(f"`{keyword}` takes NODE=STATE, such as 3=0, not {item!r}")
            pairs.append(next((pair for pair in splits if _is_known(names, *pair)), splits[0]))
        pairs += known[:1]
    return record_of(pairs)


def _splits(text: str) -> list[tuple[str, str]]:
    return [(text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == "="]


def _is_known(names: Names, node: str, state: str) -> bool:
    with suppress(ValueError):
        return names.state_vocabulary(names.labelled(node)).find(state) is not None
    return False
