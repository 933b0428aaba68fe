"""Writing one network as text, under a name that the user chose."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from gpubn.formats.handover import Handover, notice_path
from gpubn.formats.registry import Format, choose_format
from gpubn.formats.uai_problems import files_beside
from gpubn.model.network import Network
from gpubn.support.claims import claimed, folder_of, new_file
from gpubn.support.files import Inputs, blaming, check_new_file
from gpubn.support.markers import Record, checksum_of, is_as_recorded, marker_path, read_marker

_PIECES_AT_ONCE = 64


def write_network(network: Network, path: Path, format_name: str | None, overwrite: bool) -> None:
    file_format = choose_format(path, format_name)
    file_format.check_tables(network.probabilities is not None)
    file_format.check_names(network.batch.names)
    write_file(network, path, file_format, overwrite)


def write_file(
    network: Network, path: Path, file_format: Format, overwrite: bool, inputs: Inputs = ()
) -> None:
    """Write the file. If it was the model of a problem, the evidence and answers go with it."""
    companions = [path.with_name(name) for name in files_beside(path.name)]
    if not any(map(os.path.lexists, [*companions, notice_path(path.parent, path.name)])):
        with new_file(path, overwrite, inputs) as draft:
            _write_text(draft, file_format.render(network))
        return
    with claimed_problem(path, overwrite, inputs) as handover:
        if overwrite and path.is_file():  # the user named it, so it needs no record
            handover.stale[path.name] = Record(checksum_of(path), "")
        handover.take(staged(handover.scratch, path.name, file_format.render(network)))


@contextmanager
def claimed_problem(model: Path, overwrite: bool, inputs: Inputs) -> Iterator[Handover]:
    """Claim a model's name, to replace what gpubn recorded of it, its evidence and its answers."""
    folder, name = model.parent, model.name
    check_new_file(model, True, inputs)
    with claimed(folder, name) as scratch:
        stale: dict[str, Record] = {}
        for marker in (marker_path(folder), marker_path(folder, name)):
            records = read_marker(marker)
            for each in (name, *files_beside(name)):
                if is_as_recorded(folder / each, records):
                    check_new_file(folder / each, overwrite, inputs)
                    stale[each] = records[each]
        check_new_file(model, overwrite)
        yield (handover := Handover(folder, name, scratch, name, stale))
        handover.finish()


def staged(scratch: Path, name: str, pieces: Iterable[str]) -> dict[str, str]:
    """Write a text into a scratch folder, and return what `Handover.take` needs of it."""
    with blaming(folder_of(scratch) / name):
        _write_text(scratch / name, pieces)
        return {name: checksum_of(scratch / name)}


def _write_text(path: Path, pieces: Iterable[str]) -> None:
    rest = iter(pieces)
    with path.open("wb") as file:
        while text := "".join(islice(rest, _PIECES_AT_ONCE)):
            file.write(text.encode())
