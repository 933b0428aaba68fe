"""The one rule for what a labelled value means, whichever container or file it came in.

Containers and readers of files change types freely: the state "1" may arrive as 1, 1.0 or "1.0",
and "TRUE" as True. So a value is judged by what it spells, and never by its type or its neighbours.

1. A value that spells a name is that name.
2. A whole number that spells no name is a position, unless it could be taken for something else.
"""

import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from functools import cache, lru_cache

import numpy as np

from gpubn.backends.base import MISSING
from gpubn.support.arrays import off_gpu

BLANK_WORDS = frozenset({"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"})
"""R, Excel, pandas and databases write these in an empty cell."""

_NUMBER = re.compile(r"[+-]?([0-9]++\.?[0-9]*+|\.[0-9]++)(e[+-]?[0-9]{1,3})?")
_TRUTH_VALUES = {"false": Decimal(0), "true": Decimal(1)}


class Vocabulary:
    """A vocabulary is the names of a network's nodes, or of one node's states.

    >>> [Vocabulary(["1", "2", "3"]).find(value) for value in (1, 1.0, "1", " 1.0")]
    [0, 0, 0, 0]
    >>> [Vocabulary(["low", "high"]).find(value) for value in ("High", 1, 2)]
    [1, 1, None]
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._exact = {name: position for position, name in enumerate(names)}
        self._spelled: dict[str | Decimal, list[int]] = defaultdict(list)
        for position, name in enumerate(names):
            self._spelled[spelling(name)].append(position)
        self._has_numbers = any(isinstance(spelled, Decimal) for spelled in self._spelled)
        pair = tuple(map(loosely, names[:2]))
        self.denies_one = pair[1:] in (("no",), ("false",)) or pair in (("y", "n"), ("t", "f"))
        """This is true if position 1 says no, where data coded 0 and 1 would mean yes."""
        are_unnamed = tuple(names) == default_state_names(len(names))
        # Among other names, such as on and off, nothing says which of them True would be.
        self._takes_booleans = are_unnamed or pair == ("no", "yes")

    def find(self, value: object) -> int | None:
        """Return the position that a value means, or None. Raise ValueError if it is in doubt."""
        found = self.named_by(value)
        if found is not None:
            return found
        number = number_in(value)
        if number is None or number != number.to_integral_value():
            return None
        if self._has_numbers or self.denies_one:
            doubt = "the names are numbers" if self._has_numbers else f"1 is {self.names[1]!r}"
            raise ValueError(
                f"{quoted(value)} is none of the names ({listed(self.names)}), and is not taken "
                f"for a position, since {doubt}: give the name, or a plain array of positions"
            )
        if spelling(value) in _TRUTH_VALUES and not self._takes_booleans:
            return None
        return int(number) if 0 <= number < len(self.names) else None

    def named_by(self, value: object) -> int | None:
        """Return the position of the name that a value spells, or None."""
        if isinstance(value, str):
            # CSV files have an apostrophe before a name that a spreadsheet would run as a formula.
            for text in (value, value.strip(), value.strip().removeprefix("'")):
                if text in self._exact:
                    return self._exact[text]
        spelled = spelling(value)
        found = self._spelled.get(spelled)
        if not found and isinstance(spelled, str) and spelled in _TRUTH_VALUES:
            found = self._spelled.get(_TRUTH_VALUES[spelled])
        if found and len(found) > 1:
            either = " or ".join(repr(self.names[position]) for position in found[:2])
            raise ValueError(f"{quoted(value)} could be {either}: give the exact name, as text")
        return found[0] if found else None

    def state(self, value: object) -> int | None:
        """Find a state as `find` does, or return MISSING if nothing was observed."""
        if is_null(value):
            return MISSING
        if (is_blank(value) or number_in(value) in (-1, MISSING)) and self.named_by(value) is None:
            return MISSING
        return self.find(value)


vocabulary_of = lru_cache(maxsize=1024)(Vocabulary)


@cache
def default_state_names(states: int) -> tuple[str, ...]:
    return tuple(f"state{state}" for state in range(states))


def plain_value(value: object) -> object:
    """Return one value as the host holds it, with bytes as text."""
    value = off_gpu(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def is_null(value: object) -> bool:
    """Say whether a value is None, NaN, or pandas' or a masked array's mark of an empty cell."""
    nulls = (("pandas", "NA"), ("pandas", "NaT"), ("numpy.ma", "masked"))
    if any(value is getattr(sys.modules.get(module), name, None) for module, name in nulls):
        return True
    return value is None or (isinstance(value, float | np.floating) and bool(value != value))


def is_blank(value: object) -> bool:
    """Say whether a value is null, or is text that stands for an empty cell."""
    return value.strip() in {"", *BLANK_WORDS} if isinstance(value, str) else is_null(value)


def loosely(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip()).casefold()


def spelling(value: object) -> str | Decimal:
    """Return what all the ways of writing a value have in common."""
    return _spelling_of(str(value))


@lru_cache(maxsize=4096)
def _spelling_of(written: str) -> str | Decimal:
    text = loosely(written)
    if not _NUMBER.fullmatch(text):
        return text
    # A float32's 0.1 reads 0.10000000149011612 once a container has widened it.
    wide = float(text)
    was_narrow = abs(wide) < 2**23 and not wide.is_integer() and float(np.float32(wide)) == wide
    return Decimal(str(np.float32(wide)) if was_narrow else text)


def number_in(value: object) -> Decimal | None:
    """Return the number that a value spells, if any. True and False count as 1 and 0."""
    spelled = spelling(value)
    return spelled if isinstance(spelled, Decimal) else _TRUTH_VALUES.get(spelled)


def quoted(value: object) -> str:
    """Return a value as messages show it: text in quotes, and a number without its type."""
    text = str(value)
    text = text if len(text) <= 80 else text[:77] + "..."
    return repr(text) if isinstance(value, str) else text


def listed(names: Sequence[str]) -> str:
    return ", ".join([*map(repr, names[:8]), *["..."] * (len(names) > 8)])
