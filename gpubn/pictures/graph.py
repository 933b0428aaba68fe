"""A graph as boxes and arrows. Lengths are in inches, and y grows downward."""

from typing import TYPE_CHECKING

import numpy as np

from gpubn.model.network import Network
from gpubn.pictures.fonts import Lettering
from gpubn.pictures.layout import lay_out

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Point = tuple[float, float]

_NODE_WIDTH, _NODE_HEIGHT = 0.66, 0.28
_NAME_POINTS, _ROOM_BESIDE_NAME = 9.5, 0.06
_LAYER_GAPS = (0.3, 0.85)
_GAP_PER_SIDEWAYS_INCH = 0.14
_ARROW_LENGTH, _ARROW_WIDTH, _ARROW_SPACING = 0.08, 0.06, 0.1
_WEIGHT_OF_FAR_NODE = 0.01
INK = "#1f2933"
_COLOURS = (
    *("#1f6fb2", "#d9730d", "#2b8a3e", "#c92a2a", "#7950b8"),
    *("#8c564b", "#d6479b", "#0c98a6", "#8f8a00", "#495057"),
)


class GraphPicture:
    """This draws a graph. An arc has its parent's colour, so the eye can follow it."""

    def __init__(self, network: Network) -> None:
        self._parents = network.all_parents
        self._lettering = Lettering("DejaVu Sans", _NAME_POINTS, network.names)
        self._names = list(map(self._lettering.shown, network.names))
        self._widths = [
            max(
                _NODE_WIDTH,
                _ARROW_SPACING * (len(parents) + 1),
                self._lettering.width(name) + 2 * _ROOM_BESIDE_NAME,
            )
            for name, parents in zip(self._names, self._parents, strict=True)
        ]
        layout = lay_out(self._parents, self._widths)
        self._layer, self._x = layout.layer, layout.x
        self._tops = self._layer_tops()
        edges = [
            x + side * self._widths[node] / 2 * (self._layer[node] == at)
            for at, row in enumerate(self._x)
            for node, x in row.items()
            for side in (-1, 1)
        ]
        self.left, self.right, self.bottom = min(edges), max(edges), self._tops[-1] + _NODE_HEIGHT
        self.colours = self._choose_colours()

    def _choose_colours(self) -> dict[int, str]:
        """Each node takes the colour that is least seen near it and its line."""
        colours: dict[int, str] = {}
        for node in sorted(range(len(self._layer)), key=lambda node: self._top_of(node)[::-1]):
            seen = dict.fromkeys(_COLOURS, 0.0)
            for colour in colours.values():
                seen[colour] += _WEIGHT_OF_FAR_NODE
            for row in (row for row in self._x if node in row):
                for other in filter(colours.__contains__, row):
                    seen[colours[other]] += abs(row[other] - row[node]) ** -2
            colours[node] = min(seen, key=seen.__getitem__)
        return colours

    def _layer_tops(self) -> list[float]:
        """Layers stand further apart where arcs travel far sideways."""
        sideways = [0.0] * len(self._x)
        for child, parents in enumerate(self._parents):
            at = self._layer[child]
            travels = (abs(self._x[at - 1][parent] - self._x[at][child]) for parent in parents)
            sideways[at] = max([sideways[at], *travels])
        gaps = np.clip(
            _LAYER_GAPS[0] + _GAP_PER_SIDEWAYS_INCH * np.array(sideways[1:]), *_LAYER_GAPS
        )
        return [0.0, *np.cumsum(gaps + _NODE_HEIGHT).tolist()]

    def _top_of(self, node: int) -> Point:
        return self._x[self._layer[node]][node], self._tops[self._layer[node]]

    def _arrow_tips(self) -> list[dict[int, Point]]:
        """Spread the arrows along each child's top as they come in, indexed [parent][child]."""
        tips: list[dict[int, Point]] = [{} for _ in self._parents]
        for child, parents in enumerate(self._parents):
            (x, y), above = self._top_of(child), self._x[self._layer[child] - 1]
            for rank, parent in enumerate(sorted(parents, key=above.__getitem__), 1):
                share = rank / (len(parents) + 1) - 0.5
                tips[parent][child] = (x + share * self._widths[child], y)
        return tips

    def draw(self, axes: "Axes") -> None:
        for parent, tips in enumerate(self._arrow_tips()):
            if tips:
                self._draw_arcs(axes, parent, tips)
        for node, name in enumerate(self._names):
            self._draw_node(axes, node, name)

    def _draw_arcs(self, axes: "Axes", parent: int, tips: dict[int, Point]) -> None:
        from matplotlib.collections import PolyCollection
        from matplotlib.patches import PathPatch
        from matplotlib.path import Path

        # Each stretch curves down to a point in a layer, and then runs straight on.
        ends = [
            (at, (row[parent], self._tops[at]), _NODE_HEIGHT)
            for at, row in enumerate(self._x)
            if parent in row
        ][1:]
        ends += [
            (self._layer[child], (x, y - _ARROW_LENGTH), _ARROW_LENGTH / 2)
            for child, (x, y) in tips.items()
        ]
        points: list[Point] = []
        for at, (x, y), straight in ends:
            from_x, from_y = self._x[at - 1][parent], self._tops[at - 1] + _NODE_HEIGHT
            bend = (y - from_y) / 2
            points += [
                (from_x, from_y),
                (from_x, from_y + bend),
                (x, y - bend),
                (x, y),
                (x, y + straight),
            ]
        codes = [Path.MOVETO, *[Path.CURVE4] * 3, Path.LINETO] * len(ends)
        colour = self.colours[parent]
        axes.add_artist(PathPatch(Path(points, codes), fill=False, edgecolor=colour, linewidth=1.1))
        head = np.array(
            [(0, 0), (-_ARROW_WIDTH / 2, -_ARROW_LENGTH), (_ARROW_WIDTH / 2, -_ARROW_LENGTH)]
        )
        heads = PolyCollection([head + tip for tip in tips.values()], facecolors=colour, zorder=2)
        axes.add_collection(heads, autolim=False)

    def _draw_node(self, axes: "Axes", node: int, name: str) -> None:
        from matplotlib.colors import to_rgba
        from matplotlib.patches import FancyBboxPatch

        (x, y), width, colour = self._top_of(node), self._widths[node], self.colours[node]
        box = FancyBboxPatch(
            (x - width / 2, y),
            width,
            _NODE_HEIGHT,
            "round,pad=0,rounding_size=0.08",
            facecolor=to_rgba(colour, 0.12),
            edgecolor=colour,
            linewidth=1.3,
        )
        axes.add_artist(box)
        style = self._lettering.style()
        axes.text(
            x, y + _NODE_HEIGHT / 2, name, ha="center", va="center_baseline", color=INK, **style
        )
