"""The exact number of graphs in a space.

Trees have closed forms, from Cayley's n^(n - 2) labelled trees. With at most a limit on one side,
DAGs are counted by Robinson's recurrence (1973, "Counting labeled acyclic digraphs"), which can
also tell them apart by their number of arcs. Any other space is enumerated, if it is small enough.
"""

from math import comb, factorial

from gpubn.graphs import enumeration
from gpubn.graphs.exact import Family, most_arcs_by_parents, obstacle, parent_set_counts, recipe_for
from gpubn.graphs.space import Space
from gpubn.graphs.start import too_many_arcs_for_the_width

MAX_RECURRENCE_NODES = 400
MAX_NODES_TIMES_ARCS = 6000
"""Under a limit on arcs the recurrence stops at this size, which takes a few seconds."""


class CountNotKnownError(ValueError):
    pass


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
    if recipe.weighted:
        return _count_by_arcs(space, recipe.max_parents)
    return _count(parent_set_counts(nodes, recipe.max_parents), space.connected)


def _count_by_arcs(space: Space, max_parents: int) -> int:
    """Count the graphs in a space that has a limit on arcs.

    With a weight x on each arc, a count is a polynomial, and that of m arcs goes with x^m.

    If x is a power of two above every such count, they stand side by side in the bits of one
    integer, and the same recurrences serve.
    """
    nodes, fewest = space.nodes, space.enforced_min_arcs
    # With no upper limit it is quicker to count the graphs with too few arcs, and take them away.
    from_all = space.max_arcs == most_arcs_by_parents(nodes, max_parents)
    wanted = range(fewest) if from_all else range(fewest, space.max_arcs + 1)
    if nodes * wanted[-1] > MAX_NODES_TIMES_ARCS:
        raise CountNotKnownError(
            f"the number of {space} is not known: under a limit on arcs the recurrence stops "
            f"where nodes times arcs passes {MAX_NODES_TIMES_ARCS:,}"
        )
    # A graph of m arcs is m of the ordered pairs, and is also an order with m of its pairs.
    pairs = comb(nodes, 2)
    bound = max(
        min(comb(2 * pairs, m), factorial(nodes) * comb(pairs, m)) for m in range(wanted.stop)
    )
    digit = bound.bit_length()
    parent_sets = [
        sum(comb(among, size) << digit * size for size in range(min(max_parents, wanted[-1]) + 1))
        for among in range(nodes + 1)
    ]
    packed = _count(parent_sets, space.connected, mask=(1 << digit * wanted.stop) - 1)
    size = sum(packed >> digit * arcs & (1 << digit) - 1 for arcs in wanted)
    if from_all:
        return _count(parent_set_counts(nodes, max_parents), space.connected) - size
    return size


def _count(parent_sets: list[int], connected: bool, mask: int = -1) -> int:
    """Count DAGs from F(0) .. F(nodes). Only the low bits that are in the mask are worked out."""
    dags = _count_dags(parent_sets, mask)
    return _count_connected(dags, mask) if connected else dags[-1]


def _count_dags(parent_sets: list[int], mask: int) -> list[int]:
    """Count the DAGs on 0, 1, … nodes, by inclusion and exclusion over the sinks (Robinson)."""
    dags = [1]
    with_sinks: list[int] = []
    for size in range(1, len(parent_sets)):
        # Entry `rest` counts the DAGs on that many nodes, with parents among them for all others.
        with_sinks = [
            ways * sets & mask
            for ways, sets in zip([*with_sinks, dags[-1]], parent_sets, strict=False)
        ]
        dags.append(
            sum(
                (-1) ** (size - rest + 1) * comb(size, rest) * ways
                for rest, ways in enumerate(with_sinks)
            )
            & mask
        )
    return dags


def _count_connected(graphs: list[int], mask: int) -> int:
    """Count connected graphs, by taking away those in which node 0's component is not all."""
    connected = [0]
    for size in range(1, len(graphs)):
        split = sum(
            comb(size - 1, part - 1) * connected[part] * graphs[size - part]
            for part in range(1, size)
        )
        connected.append(graphs[size] - split & mask)
    return connected[-1]
