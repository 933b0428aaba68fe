"""Tables in CSV files as people save them, read as text and a block at a time.

The separator and the header are found together, from the names that the header should hold. Arrow
parses the rest, and guesses no types: what a cell means is for `gpubn.inputs.vocabulary` to say.
"""

import csv
import gzip
import io
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple, TextIO

import pyarrow as pa
import pyarrow.csv

from gpubn.inputs.frames import Column, Frame, values_and_codes
from gpubn.inputs.vocabulary import Vocabulary, number_in
from gpubn.support.text import encoding_of
from gpubn.support.values import counted

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 50
_LONGEST_LINE = 2**24
_SAMPLE_BYTES = 2**20


class _Layout(NamedTuple):
    separator: str
    labels: list[str]
    """There is one for each cell of a row. It is blank where the header has none."""
    lines: int
    """There are this many lines up to the end of the header."""
    is_numbered: bool
    """If rows have numbers, even a case with nothing observed has one, so it is no empty row."""


def frames_in_csv(path: Path, nodes: Vocabulary, block_size: int) -> Iterator[Frame]:
    """Yield at least one frame. Each holds about `block_size` characters of the file."""
    opened: Callable[..., Any] = gzip.open if path.suffix.lower() == ".gz" else open
    with opened(path, "rb") as raw:
        encoding = encoding_of(_telling_sample(raw))
        raw.seek(0)
        file = io.TextIOWrapper(raw, encoding, newline="")
        head = list(islice(iter(partial(file.readline, _LONGEST_LINE), ""), _LINES_SEARCHED))
        if not any(line.strip("\ufeff \r\n" + _SEPARATORS) for line in head):
            raise ValueError("it has no header that names its columns")
        head[0] = head[0].removeprefix("\ufeff")
        layout = _layout_of(head, nodes)
        line = layout.lines + 1
        for block in _blocks(file, "".join(head[layout.lines :]), layout.separator, block_size):
            yield _frame_of(block, layout, line)
            line += block.count("\n") or block.count("\r")


def _telling_sample(file: IO[bytes]) -> bytes:
    """Return the first stretch that is not ASCII text, ending on a whole character, or nothing."""
    parts = iter(partial(file.read, _SAMPLE_BYTES), b"")
    sample = next((part for part in parts if not part.isascii() or b"\0" in part), b"")
    while sample and (len(sample) % 2 or sample[-1] > 127) and (more := file.read(1)):
        sample += more
    return sample


def _layout_of(head: list[str], nodes: Vocabulary) -> _Layout:
    choices = []
    for separator in _SEPARATORS:
        reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
        rows = [(cells, reader.line_num) for cells in reader if any(map(str.strip, cells))]
        if rows:
            found = [_labels_in(cells, nodes) for cells, _ in rows]
            at = _header_among([cells for cells, _ in rows], found)
            choices.append(((found[at], _filled(rows[at][0])), separator, rows[at:]))
    _, separator, ((labels, lines), *later) = max(choices, key=lambda choice: choice[0])
    header = "".join(head[:lines])
    labels = [label if f'"{label}"' in header else label.strip() for label in labels]
    labels = _label_for_each_cell(labels, [cells for cells, _ in later])
    is_numbered = not labels[0] and all(cells[0].strip() for cells, _ in later)
    return _Layout(separator, labels, lines, is_numbered)


def _labels_in(cells: list[str], nodes: Vocabulary) -> int:
    """Count the cells that name nodes. Numbers do not count, as a row of data may hold them too."""
    return sum(number_in(cell) is None and nodes.named_by(cell) is not None for cell in set(cells))


def _filled(cells: list[str]) -> int:
    """Count the cells that are not blank, and the first, which is blank above rows' numbers."""
    return 1 + sum(bool(cell.strip()) for cell in cells[1:])


def _header_among(rows: list[list[str]], labels_in: list[int]) -> int:
    """Return the position of the first row that is no title.

    If any row has labels, it is the first with a label that is as wide as the one with the most.
    That one may be a case, since states can be named as nodes are. With no labels to go by, it is
    a wide row, or one of numbers.
    """
    if any(labels_in):
        width = _filled(rows[labels_in.index(max(labels_in))])
        return next(
            at for at, cells in enumerate(rows) if labels_in[at] and _filled(cells) >= width
        )
    widest = max(map(_filled, rows))
    enough = widest - 1 if widest > 2 else widest  # R may put no cell above the rows' names
    return next(
        at
        for at, cells in enumerate(rows)
        if _filled(cells) >= enough or all(number_in(cell or 0) is not None for cell in cells)
    )


def _label_for_each_cell(labels: list[str], rows: list[list[str]]) -> list[str]:
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    # R's write.table puts no cell above the rows' names, which never repeat.
    has_row_names = labels[0].strip() and width == len(labels) + 1 and any(row[-1] for row in rows)
    if has_row_names and len({row[0] for row in rows}) == len(rows):
        return ["", *labels]
    labels = _trimmed(labels, 0)
    return labels + [""] * (width - len(labels))


def _trimmed(cells: list[str], width: int) -> list[str]:
    """Return the cells without blank ones at the end, past the first `width`."""
    while len(cells) > width and not cells[-1].strip():
        cells.pop()
    return cells


def _blocks(file: TextIO, waiting: str, separator: str, size: int) -> Iterator[str]:
    """Yield whole rows, less the empty ones that a spreadsheet leaves at the end of a file."""
    while True:
        more = file.read(size)
        pieces = [waiting, more, file.readline(_LONGEST_LINE)]
        quotes = sum(piece.count('"') for piece in pieces if '"' in piece)
        for _ in range(_LINES_SEARCHED):  # a quoted name may hold a line break
            if quotes % 2:
                pieces.append(file.readline(_LONGEST_LINE))
                quotes += pieces[-1].count('"')
        block = "".join(pieces)
        end = len(block.rstrip(separator + " \r\n"))
        last_line = io.StringIO(block[end:], newline="").readline() if end else ""
        end += len(last_line)
        yield block[:end]
        waiting = block[end:]
        if len(more) < size:
            return


def _frame_of(block: str, layout: _Layout, first_line: int) -> Frame:
    table = None
    if not _is_beyond_arrow(block, layout):
        with suppress(pa.ArrowInvalid):  # some rows have too many cells, or too few
            table = _parsed(block, layout)
    if table is None:
        even = io.StringIO()
        csv.writer(even, delimiter=layout.separator).writerows(
            cells for _, cells in _numbered_rows(block, layout, first_line)
        )
        table = _parsed(even.getvalue(), layout)

    def row_name(row: int) -> str:
        line, _ = next(islice(_numbered_rows(block, layout, first_line), row, None))
        return f"line {line}"

    pairs = zip(layout.labels, table.columns, strict=True)
    columns = [Column(label, *values_and_codes(cells)) for label, cells in pairs]
    return Frame(columns, table.num_rows, row_name)


def _is_beyond_arrow(block: str, layout: _Layout) -> bool:
    """Say whether a block has a blank before a quote, or an empty row that lacks its number."""
    if '"' in block and f'{layout.separator} "' in block:
        return True
    empty_row = layout.separator * (len(layout.labels) - 1)
    return layout.is_numbered and (block.startswith(empty_row) or f"\n{empty_row}" in block)


def _parsed(block: str, layout: _Layout) -> pa.Table:
    columns, text = list(map(str, range(len(layout.labels)))), (block or "\n").encode()
    at_once = max(2**20, 2**12 * len(columns))  # longer than a row, and small for the cache
    return pyarrow.csv.read_csv(
        pa.py_buffer(text),
        pyarrow.csv.ReadOptions(column_names=columns, block_size=at_once, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(columns, pa.dictionary(pa.int32(), pa.string())),
            check_utf8=False,
        ),
    )


def _numbered_rows(block: str, layout: _Layout, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with its line's number, and with exactly one cell for each label."""
    text, spaced = io.StringIO(block, newline=""), f'{layout.separator} "' in block
    reader = csv.reader(text, delimiter=layout.separator, skipinitialspace=spaced)
    width, needed = len(layout.labels), len(_trimmed(list(layout.labels), 0))
    for cells in reader:
        line = first_line + reader.line_num - 1
        if (len(cells) < needed or layout.is_numbered) and not any(map(str.strip, cells)):
            continue
        if not needed <= len(_trimmed(cells, width)) <= width:
            raise ValueError(
                f"line {line} has {counted(len(cells), 'cell')}, and the header has {needed:,}, "
                f"with {layout.separator!r} between them"
            )
        yield line, cells + [""] * (width - len(cells))
