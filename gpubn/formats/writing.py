"""Writing one network as text."""

from itertools import islice
from pathlib import Path

from gpubn.formats.registry import Format, choose_format
from gpubn.model.network import Network
from gpubn.support.files import check_new_file, whole_file

_PIECES_AT_ONCE = 64


def write_network(network: Network, path: Path, format_name: str | None, overwrite: bool) -> None:
    file_format = choose_format(path, format_name)
    file_format.check_tables(network.probabilities is not None)
    file_format.check_names(network.batch.names)
    check_new_file(path, overwrite)
    write_text(network, path, file_format)


def write_text(
    network: Network, path: Path, file_format: Format, scratch: Path | None = None
) -> None:
    file_format.check_names(network.batch.names)
    pieces = file_format.render(network)
    with whole_file(path, scratch) as temporary, temporary.open("wb") as file:
        while text := "".join(islice(pieces, _PIECES_AT_ONCE)):
            file.write(text.encode())
