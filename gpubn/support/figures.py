"""Making and saving matplotlib figures, without pyplot and its global state."""

from pathlib import Path
from typing import TYPE_CHECKING

from gpubn.support.claims import new_file
from gpubn.support.files import check_new_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ENDINGS = (".png", ".svg", ".pdf")
_DOTS_PER_INCH = 150


def new_figure(width: float, height: float) -> "Figure":
    """Make an empty figure, measured in inches."""
    return _figure_class()(figsize=(width, height), facecolor="white")


def check_picture_path(path: Path, overwrite: bool) -> None:
    """Fail before any work is spent on a picture that cannot be saved."""
    if path.suffix.lower() not in _ENDINGS:
        raise ValueError(f"a picture's name must end in .png, .svg or .pdf, and {path} does not")
    _figure_class()
    check_new_file(path, overwrite)


def save_figure(figure: "Figure", path: Path, overwrite: bool) -> None:
    """Save a figure, so that its file appears whole or not at all."""
    with new_file(path, overwrite) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=_DOTS_PER_INCH)


def _figure_class() -> "type[Figure]":
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ValueError(
            'pictures need matplotlib: run pip install -e ".[plot]" in the gpubn folder'
        ) from error
    return Figure
