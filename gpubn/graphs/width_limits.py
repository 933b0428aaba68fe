"""How hard a limit on width binds, which decides how it is met.

If about half or more of the graphs that meet the other limits are narrow enough, graphs are drawn
without the limit and the wide ones are drawn again. That is quick, and adds no bias of its own.
Otherwise the chain must keep within the limit at every step.

The choice must follow from the space alone, so beyond a few nodes it rests on an estimate. A wrong
one would cost time, and never uniformity.
"""

from functools import lru_cache

from gpubn.graphs import enumeration
from gpubn.graphs.space import Space

_COUNTED_NODES = 6
"""On up to this many nodes the narrow graphs are counted, which takes milliseconds."""

_LARGE, _CAUTION_IF_LARGE = 128, 1.06
"""Large graphs vary little in width, so an estimate a little too low would reject them all."""

# A graph with x spare arcs a node, beyond a tree's, has a width of about nodes * x / (x + halfway).
# Halfway depends on how evenly the parents are spread, as large families make wide cliques. These
# values, and the margins that are added, keep the estimate above the median width.
_HALFWAY_BY_PARENTS, _MARGIN_BY_PARENTS = 2.85, 0.6
_HALFWAY_BY_CHILDREN = 1.1
_HALFWAY, _MARGIN = 1.9, 1.7
_SPARE_IF_SPLIT = 0.12
"""A graph in pieces has cycles even with no arc to spare: as many as from this many more a node."""


@lru_cache(maxsize=64)
def seldom_binds(space: Space) -> bool:
    """Say whether the space has a limit on width that about half of its graphs meet anyway.

    >>> [seldom_binds(Space.of(64, max_parents=2, max_width=width)) for width in (8, 18)]
    [False, True]
    """
    if space.max_width is None:
        return False
    if space.nodes <= _COUNTED_NODES:
        return 2 * enumeration.size_of(space) >= enumeration.size_of(space.without_width)
    usual = usual_width(space.without_width)
    if space.nodes > _LARGE:
        usual = min(usual * _CAUTION_IF_LARGE, (usual + space.nodes) / 2)
    return space.max_width >= usual


def usual_width(space: Space) -> float:
    """Estimate the median width in a space with no limit on it, erring on the high side.

    It is many times too high for full bands, and for graphs with far fewer arcs than nodes.
    """
    nodes, density = space.nodes, space.density
    spare = max(0, density - 1)
    if not space.connected:
        spare += _SPARE_IF_SPLIT * min(density, 1 / density) ** 3

    halfway, margin = _HALFWAY, _MARGIN
    arcs_are_free = space.max_arcs == space.capacity and not space.enforced_min_arcs
    if space.max_children == nodes - 1 and arcs_are_free and 2 * space.max_parents < nodes:
        halfway, margin = _HALFWAY_BY_PARENTS, _MARGIN_BY_PARENTS * max(1, spare)
    elif space.max_children < space.max_parents:
        halfway = _HALFWAY_BY_CHILDREN
    return nodes * spare / (spare + halfway) + margin
