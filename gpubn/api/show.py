"""`show`: a network's picture, in a file."""

from gpubn.pictures.network import check_drawable, draw_network
from gpubn.runs.sources import SourceLike, chosen_places, network_at, open_source, stem_of
from gpubn.support.figures import check_picture_path, save_figure
from gpubn.support.files import PathName, user_path
from gpubn.support.reports import Report


def show(source: SourceLike, path: PathName, *, index: int = 0, overwrite: bool = False) -> Report:
    """Draw one network, with its tables if it is small, as a .png, .svg or .pdf file.

    `source` is a network, a batch, a store or a network's file; `index` picks the network.

    >>> import gpubn
    >>> show(gpubn.sample(nodes=5), "five.svg")["output"]
    'five.svg'
    """
    held, output = open_source(source), user_path(path)
    network = network_at(held, chosen_places(held, index)[0])
    check_drawable(network)
    check_picture_path(output, overwrite)
    save_figure(draw_network(network), output, overwrite)
    name = stem_of(held) or network.batch.names.title or str(network.id)
    return Report(
        {"id": network.id, "output": str(output)}, {"network": name, "output": str(output)}
    )
