"""Results that read well to people, and are plain data to programs."""

import importlib
import re
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
"""These move a terminal's cursor, start its escape sequences, or turn its text round."""


class Report(Mapping[str, Any]):
    """A report maps the facts that a job did or found, and prints as its command does."""

    def __init__(
        self, facts: dict[str, Any], lines: dict[str, str] | None = None, name_width: int = 0
    ) -> None:
        self._facts, self._name_width = facts, name_width
        self._lines = lines or {name: str(fact) for name, fact in facts.items()}

    def __getitem__(self, name: str) -> Any:
        return self._facts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._facts)

    def __len__(self) -> int:
        return len(self._facts)

    def to_dict(self) -> dict[str, Any]:
        """Return what the command prints with --json."""
        return dict(self._facts)

    def to_pandas(self) -> Any:
        """Return the facts as a `pandas.Series`."""
        return optional_library("pandas", "to_pandas()").Series(self._facts)

    def __repr__(self) -> str:
        return aligned(self._lines, self._name_width)


def aligned(lines: Mapping[str, str], name_width: int = 0) -> str:
    """Set names and values in two columns."""
    width = max(name_width, *map(len, lines)) + 2
    return "\n".join(printable(f"{name:{width}}{value}") for name, value in lines.items())


def printable(text: str) -> str:
    r"""Return one line that a terminal shows as text, whatever a user's file has put in it.

    >>> print(printable("a\x1b[2J"))
    a\x1b[2J
    """
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def optional_library(module: str, needed_by: str) -> ModuleType:
    """Import a module of a library that gpubn does not install."""
    package = module.partition(".")[0]
    try:
        importlib.import_module(package)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        raise ModuleNotFoundError(
            f"{needed_by} needs {package}: run pip install {package}", name=package
        ) from error
    return importlib.import_module(module)
