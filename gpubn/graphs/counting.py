"""The exact number of graphs in a space.

Trees have closed forms, from Cayley's n^(n - 2) labelled trees. With at most a limit on one side,
DAGs are counted by Robinson's recurrence (1973, "Counting labeled acyclic digraphs"). Any other
space is enumerated, if it is small enough.
"""

from math import comb

from gpubn.graphs import enumeration
from gpubn.graphs.exact import Family, obstacle, parent_set_counts, recipe_for
from gpubn.graphs.space import Space
from gpubn.graphs.start import too_many_arcs_for_the_width
from gpubn.support.values import Number, given

MAX_RECURRENCE_NODES = 400


class CountNotKnownError(ValueError):
    pass


def count(
    *,
    nodes: Number | None = None,
    kind: str | None = None,
    max_degree: Number | None = None,
    max_parents: Number | None = None,
    max_children: Number | None = None,
    min_arcs: Number | None = None,
    max_arcs: Number | None = None,
    arcs: Number | None = None,
    max_width: Number | None = None,
) -> int:
    """How many labelled graphs there are; the keywords are those of `gpubn.sample`.

    Raises ValueError if the space is empty, or if its size is not known.

    >>> count(nodes=4), count(nodes=5, max_parents=2)
    (446, 11605)
    """
    return size_of(Space.of(**given(locals())))


def size_of(space: Space) -> int:
    nodes, limit = space.nodes, obstacle(space) if space.max_width is None else "`max_width`"
    if space.max_arcs == 0:
        return 1
    if limit and nodes <= enumeration.MAX_NODES:
        if size := enumeration.size_of(space):
            return size
        raise too_many_arcs_for_the_width(space)
    if limit:
        raise CountNotKnownError(
            f"the number of {space} is not known: {limit} rules out the formulas, "
            f"and enumeration stops at {enumeration.MAX_NODES} nodes"
        )
    recipe = recipe_for(space)
    if recipe.family == Family.POLYTREES:  # a tree, and a direction for each edge
        return int(nodes ** (nodes - 2) * 2 ** (nodes - 1))
    if recipe.family == Family.ROOTED_TREES:  # a tree, and a root
        return int(nodes ** (nodes - 1))
    if recipe.family == Family.FORESTS:  # a tree with one more node, above all the roots
        return int((nodes + 1) ** (nodes - 1))
    if nodes > MAX_RECURRENCE_NODES:
        raise CountNotKnownError(
            f"the number of {space} is not known: "
            f"the recurrence stops at {MAX_RECURRENCE_NODES} nodes"
        )
    dags = _count_dags(nodes, recipe.max_parents)
    return _count_connected(dags) if space.connected else dags[-1]


def _count_dags(nodes: int, max_parents: int) -> list[int]:
    """On 0, 1, … nodes, by inclusion and exclusion over the sinks (Robinson's recurrence)."""
    parent_sets = parent_set_counts(nodes, max_parents)
    dags = [1]
    with_sinks: list[int] = []
    for size in range(1, nodes + 1):
        # [rest]: a DAG on `rest` nodes, with parents chosen among them for all the others.
        with_sinks = [
            ways * sets for ways, sets in zip([*with_sinks, dags[-1]], parent_sets, strict=False)
        ]
        dags.append(
            sum(
                (-1) ** (size - rest + 1) * comb(size, rest) * ways
                for rest, ways in enumerate(with_sinks)
            )
        )
    return dags


def _count_connected(graphs: list[int]) -> int:
    """Take away the graphs in which node 0's component is not everything."""
    connected = [0]
    for size in range(1, len(graphs)):
        split = sum(
            comb(size - 1, part - 1) * connected[part] * graphs[size - part]
            for part in range(1, size)
        )
        connected.append(graphs[size] - split)
    return connected[-1]
