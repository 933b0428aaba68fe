"""Options as people type them, turned into checked numbers.

Messages put an option's keyword in backticks; the command line shows those as flags.
"""

import math
import re
import reprlib
import secrets
from collections.abc import Iterable, Mapping, Sequence, Sized
from decimal import Decimal, InvalidOperation
from typing import Any, SupportsFloat, TypeAlias

Number: TypeAlias = SupportsFloat | str

_COMMA_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
_ONE_OR_A_THOUSAND = re.compile(r"[1-9]\d{0,2}\.000")


def _decimal(name: str, value: object) -> Decimal:
    if (
        not isinstance(value, str)
        and isinstance(value, Sized)
        and getattr(value, "ndim", None) != 0
    ):
        raise ValueError(f"`{name}` must be one number, not {reprlib.repr(value)}")
    text = str(value).strip()
    try:
        number = Decimal(text)
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite():
        hint = " (write one number, with no commas and a point for decimals)" * ("," in text)
        raise ValueError(f"`{name}` must be a number, not {value!r}{hint}")
    return number


def whole_number(name: str, value: Number, lowest: int, highest: float = math.inf) -> int:
    """Read 1000, 1e3, "1_000", "1,000" or "1e3" exactly, and check its range."""
    if isinstance(value, str) and _COMMA_THOUSANDS.fullmatch(value.strip()):
        value = value.replace(",", "")
    elif isinstance(value, str) and _ONE_OR_A_THOUSAND.fullmatch(value.strip()):
        raise ValueError(f"`{name}` {value} is ambiguous: write it with no point")
    number = _decimal(name, value)
    if number != number.to_integral_value():
        raise ValueError(f"`{name}` must be a whole number, not {value}")
    if not lowest <= number <= highest:
        allowed = f"at least {lowest}" if highest == math.inf else f"from {lowest} to {highest:,}"
        raise ValueError(f"`{name}` must be {allowed}, not {value}")
    return int(min(number, Decimal(2**64)))  # 1e999999999 must not be written out in full


def real_number(name: str, value: Number, lowest: float, highest: float) -> float:
    power = re.fullmatch(r"2(?:\^|\*\*)(-\d{1,3})", str(value).strip())
    number = 2.0 ** int(power[1]) if power else float(_decimal(name, value))
    if not lowest <= number <= highest:
        raise ValueError(f"`{name}` must be from {lowest:g} to {highest:g}, not {value}")
    return number


def flag(name: str, value: object) -> bool:
    """Check a flag, since Python would take "False", or a list of tables, for true."""
    if isinstance(value, Sized) or value not in (False, True):
        raise ValueError(f"`{name}` must be True or False, not {reprlib.repr(value)}")
    return bool(value)


def without_none(keywords: Mapping[str, Any], *less: str) -> dict[str, Any]:
    """Return the keywords that are not None, less the named ones."""
    return {
        name: value for name, value in keywords.items() if value is not None and name not in less
    }


def name_list(names: str | Iterable[str] | None) -> list[str] | None:
    """Read names from a list, or from text such as "arcs, sources"."""
    if names is None:
        return None
    is_list = isinstance(names, Iterable) and not isinstance(names, str)
    return [str(name).strip() for name in (names if is_list else str(names).split(","))]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def seed_or_fresh(seed: Number | None) -> int:
    return secrets.randbits(64) if seed is None else whole_number("seed", seed, 0, 2**64 - 1)


def one_of(name: str, value: str, choices: Sequence[str]) -> str:
    choice = str(value).strip().lower()
    if choice not in choices:
        raise ValueError(f"`{name}` must be one of {', '.join(choices)}, not {value!r}")
    return choice


def format_bytes(size: float) -> str:
    for power, unit in enumerate(("bytes", "kB", "MB", "GB", "TB", "PB")):
        if size < 999.5 * 1000**power:
            return f"{size / 1000**power:.3g} {unit}"
    return f"over 10^{math.floor(math.log10(size))} bytes"
