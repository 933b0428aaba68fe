"""Names as a picture shows them: as plain text, in fonts that have their letters."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

_LONGEST_NAME = 80
_POINTS_PER_INCH = 72
_ALLOWANCE = 1.03
"""Letters that are fitted to pixels may come out a little wider."""


class Lettering:
    """This is one font at one size, backed by any installed fonts that the names need."""

    def __init__(self, family: str, points: float, names: Iterable[str]) -> None:
        from matplotlib.font_manager import FontProperties, findfont

        self._points, self._families = points, [family]
        letters = {letter for name in names for letter in name if letter.isprintable()}
        lacking = letters - _letters_in(findfont(FontProperties(family=[family])), letters)
        if lacking:
            others, lacking = _fonts_for(frozenset(lacking))
            self._families += others
        self._drawable = letters - lacking

    def shown(self, name: str) -> str:
        """Spell as Python does any letter that no font has, so that names stay distinct."""
        if len(name) > _LONGEST_NAME:
            half = _LONGEST_NAME // 2
            return f"{self.shown(name[:half])}…{self.shown(name[1 - half :])}"
        return "".join(
            letter if letter in self._drawable else ascii(letter)[1:-1] for letter in name
        )

    def style(self) -> dict[str, Any]:
        """Return keywords for `Axes.text`. Without the last two, a $ would begin a formula."""
        return {
            "family": self._families,
            "size": self._points,
            "parse_math": False,
            "usetex": False,
        }

    def width(self, text: str) -> float:
        """Measure some text, in inches."""
        from matplotlib.font_manager import FontProperties
        from matplotlib.textpath import text_to_path

        font = FontProperties(family=self._families, size=self._points)
        points, _, _ = text_to_path.get_text_width_height_descent(text, font, ismath=False)
        return _ALLOWANCE * points / _POINTS_PER_INCH


def columns_in(text: str) -> int:
    """Count the columns that text takes at a fixed width: two for 雨, and none for an accent."""
    return sum(
        0 if unicodedata.combining(letter) else 1 + (unicodedata.east_asian_width(letter) in "WF")
        for letter in text
    )


def _letters_in(font_file: str, letters: Iterable[str]) -> set[str]:
    from matplotlib.font_manager import get_font

    font = get_font(font_file)
    return {letter for letter in letters if font.get_char_index(ord(letter))}


@lru_cache(maxsize=8)
def _fonts_for(letters: frozenset[str]) -> tuple[list[str], set[str]]:
    """Return the families that have some of these letters, and the letters that none has."""
    from matplotlib.font_manager import FontProperties, findfont, fontManager

    families, lacking = [], set(letters)
    upright = {font.name for font in fontManager.ttflist if font.style == "normal"}
    # Last Resort has a mere box for every letter, and the cm fonts have TeX's symbols for some.
    for family in sorted(upright, key=lambda name: (not name.startswith("DejaVu"), name)):
        if lacking and not family.startswith(("Last Resort", "cm")):
            found = _letters_in(findfont(FontProperties(family=[family])), lacking)
            families += [family] * bool(found)
            lacking -= found
    return families, lacking
