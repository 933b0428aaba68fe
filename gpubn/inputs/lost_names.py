"""Catching names that pandas has destroyed before gpubn sees them.

`pandas.read_csv` turns the text None or NA into NaN. The Child and Insurance networks both have a
state named None, and every case with it would pass for one in which that node was not observed.
"""

from typing import Any

from gpubn.inputs.frames import Frame
from gpubn.inputs.labelled_cases import INTERVENED_COLUMN
from gpubn.inputs.names import Names
from gpubn.inputs.vocabulary import BLANK_WORDS

_LOST_BY_PANDAS = BLANK_WORDS | {"None"}


def check_for_lost_names(data: Any, frame: Frame, names: Names) -> None:
    """Raise ValueError if `data` is pandas' and a column has NaN where such a name never occurs."""
    if frame.row_name is None or not hasattr(data, "iloc"):
        return
    for at, column in enumerate(frame.columns):
        node = names.find_node(column.label) if column.has_label else None
        if node is not None:
            whose, own = f"node {names.shown(node)} has a state", names.of_states(node, 0)
        else:
            whose, own = "a node is", names.nodes if column.label == INTERVENED_COLUMN else ()
        texts = (value for value in column.values if isinstance(value, str))
        lost = _LOST_BY_PANDAS.intersection(own).difference(texts)
        if lost and _has_nan(data.iloc[:, at]):
            raise ValueError(
                f"{whose} named {min(lost)!r}, which pandas may have read as NaN: pass the file's "
                "path, or read it with keep_default_na=False. If those cells are truly missing, "
                'put "" in them'
            )


def _has_nan(cells: Any) -> bool:
    """A None is the user's own, since no reader of text leaves one."""
    return any(cell is not None for cell in cells[cells.isna()])
