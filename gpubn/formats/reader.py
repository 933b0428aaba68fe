"""`read`: a network from its file."""

import stat

from gpubn.formats.contents import parse_file
from gpubn.formats.registry import choose_reader
from gpubn.model.network import Network
from gpubn.support.files import PathName, user_path


def read(path: PathName, format: str | None = None) -> Network:
    """Return the network in a BIF, XMLBIF, Hugin NET, GeNIe XDSL or UAI file, which may be gzipped.

    Its nodes are in the file's order, with the file's names and probabilities. The path's ending
    decides the format, unless `format` is "bif", "xmlbif", "net", "xdsl" or "uai".

    Raises ValueError, naming the node or the line, if the file is damaged or unsupported.

    >>> import gpubn
    >>> tables = [[0.8, 0.2], [[0.9, 0.1], [0.25, 0.75]]]
    >>> made = gpubn.from_adjacency([[0, 1], [0, 0]], names=["rain", "wet"], tables=tables)[0]
    >>> made.write("weather.bif")
    >>> net = read("weather.bif")
    >>> net.names, net.cpt("wet")[1].tolist()
    (['rain', 'wet'], [0.25, 0.75])
    """
    file = user_path(path)
    if stat.S_ISDIR(file.stat().st_mode):  # which also reports a missing file, whatever its ending
        raise ValueError(f"{file} is a folder, not a network file: gpubn.load opens a store")
    return parse_file(file, choose_reader(file, format))
