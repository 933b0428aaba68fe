"""A network's picture: its graph, and beside it any tables. Lengths are in inches."""

import io
from itertools import chain
from typing import TYPE_CHECKING

from gpubn.model.network import Network
from gpubn.pictures.fonts import Lettering
from gpubn.pictures.graph import INK, GraphPicture, Point
from gpubn.pictures.tables import shows_tables, table_lines
from gpubn.support.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NODES = 128
MOST_ARCS = 1500
_MOST_NODES_IN_NOTEBOOK = 64

_MARGIN = 0.25
_TABLE_POINTS = 8
_LINE_HEIGHT = 0.16
_TABLE_GAP = 0.25
_LEAST_COLUMN_HEIGHT = 4.0


def check_drawable(network: Network) -> None:
    arcs = network.arc_count
    if network.nodes > MOST_NODES or arcs > MOST_ARCS:
        name = repr(network.batch.names.title or network.id)
        raise ValueError(
            f"network {name} has {network.nodes:,} nodes and {arcs:,} arcs, and a picture "
            f"holds at most {MOST_NODES} nodes and {MOST_ARCS:,} arcs: export it as dot instead"
        )


def notebook_picture(network: Network) -> str | None:
    """Return a picture as SVG, or None if the network is large or matplotlib is missing."""
    if network.nodes > _MOST_NODES_IN_NOTEBOOK:
        return None
    try:
        figure = draw_network(network)
    except ValueError:
        return None
    picture = io.StringIO()
    figure.savefig(picture, format="svg")
    return picture.getvalue()


def draw_network(network: Network) -> "Figure":
    check_drawable(network)
    figure = new_figure(1, 1)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    graph = GraphPicture(network)
    graph.draw(axes)
    right, bottom = graph.right, graph.bottom
    if shows_tables(network):
        right, lowest = _draw_tables(axes, network, graph)
        bottom = max(bottom, lowest)
    axes.set_xlim(graph.left - _MARGIN, right + _MARGIN)
    axes.set_ylim(bottom + _MARGIN, -_MARGIN)
    figure.set_size_inches(right - graph.left + 2 * _MARGIN, bottom + 2 * _MARGIN)
    return figure


def _draw_tables(axes: "Axes", network: Network, graph: GraphPicture) -> Point:
    """Draw the tables in columns to the right of the graph, and return their far corner."""
    left = right = graph.right + 2 * _TABLE_GAP
    top = bottom = 0.0
    names = chain(network.names, *network.state_names)
    lettering = Lettering("DejaVu Sans Mono", _TABLE_POINTS, names)
    for node in range(network.nodes):
        lines = table_lines(network, node, lettering.shown)
        height, width = len(lines) * _LINE_HEIGHT, max(map(lettering.width, lines))
        if top and top + height > max(graph.bottom, _LEAST_COLUMN_HEIGHT):
            left, top = right + _TABLE_GAP, 0
        colour = graph.colours[node]
        for row, line in enumerate(lines):
            axes.text(
                left,
                top + (row + 0.5) * _LINE_HEIGHT,
                line,
                va="center_baseline",
                weight="normal" if row else "bold",
                color=INK if row else colour,
                **lettering.style(),
            )
        axes.plot([left, left + width], [top + 2 * _LINE_HEIGHT] * 2, color=colour, linewidth=0.6)
        right, bottom = max(right, left + width), max(bottom, top + height)
        top += height + _TABLE_GAP
    return right, bottom
