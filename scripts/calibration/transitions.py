"""The chain's exact law on up to 6 nodes, from its transition matrices.

Every move ignores labels, and the result is relabelled, so the states are isomorphism classes.
That holds under a limit on width too: on so few nodes the width does not depend on the labels (see
`gpubn.graphs.enumeration`), and the start is relabelled instead, which comes to the same.

The moves are restated here as probabilities; the tests check the samplers against them.
"""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from itertools import combinations, islice, permutations, product
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gpubn.graphs import limits
from gpubn.graphs.limits import CHILDREN, PARENTS
from gpubn.graphs.moves import Move
from gpubn.graphs.schedule import chain_schedule, rejects_wide, schedule_for
from gpubn.graphs.small_graphs import SmallGraphs
from gpubn.graphs.space import Space
from gpubn.graphs.start import typical_graph
from gpubn.support.values import without_none

MAX_NODES = 6
Floats = NDArray[np.float64]


class Classes:
    """These are all the DAGs on some nodes, up to relabelling."""

    def __init__(self, nodes: int) -> None:
        self.nodes = nodes
        # A graph's code has a ternary digit for each pair of nodes.
        tails, heads = np.triu_indices(nodes, 1)
        self.digit = np.zeros((nodes, nodes), np.int64)
        self.digit[tails, heads] = 3 ** np.arange(len(tails))
        self.digit[heads, tails] = 2 * self.digit[tails, heads]

        ordered = np.arange(2 ** len(tails))[:, None] >> np.arange(len(tails)) & 1
        orders = np.array(list(permutations(range(nodes))))
        codes = (ordered.astype(float) @ self.digit[orders[:, tails], orders[:, heads]].T).astype(
            int
        )
        _, examples, classes = np.unique(codes.min(axis=1), return_index=True, return_inverse=True)
        self.class_of_code = np.full(3 ** len(tails), -1, np.int16)  # -1: it has a cycle
        self.class_of_code[codes] = classes[:, None]
        self.sizes = np.bincount(self.class_of_code[self.class_of_code >= 0])

        self.graphs = np.zeros((len(examples), nodes, nodes), bool)
        self.graphs[:, tails, heads] = ordered[examples]
        self.codes = (self.graphs * self.digit).sum(axis=(1, 2))
        self.around = self.graphs | self.graphs.swapaxes(1, 2)
        self.degrees = np.stack([self.graphs.sum(axis=1), self.graphs.sum(axis=2)])
        self.arcs = self.graphs.sum(axis=(1, 2))
        self._examples = SmallGraphs.of(self.graphs)

    def classify(self, adjacency: NDArray[np.bool_]) -> NDArray[np.int16]:
        return self.class_of_code[(adjacency * self.digit).sum(axis=(-1, -2))]

    def inside(self, space: Space) -> NDArray[np.bool_]:
        return limits.inside(space, self._examples)

    def edge(self, graphs: Any, one: int, two: int) -> Any:
        """Return what the arc between two nodes adds to these graphs' codes."""
        forward, backward = self.graphs[graphs, one, two], self.graphs[graphs, two, one]
        return forward * self.digit[one, two] + backward * self.digit[two, one]


@cache
def classes_on(nodes: int) -> Classes:
    if nodes > MAX_NODES:
        raise ValueError(f"transition matrices are computed for at most {MAX_NODES} nodes")
    return Classes(nodes)


def _columns(entries: list[tuple[Any, ...]]) -> list[NDArray[Any]]:
    if not entries:
        return [np.zeros(0, int)] * 4
    return [
        np.concatenate(part)
        for part in zip(*(np.broadcast_arrays(*entry) for entry in entries), strict=True)
    ]


@cache
def _redraws(classes: Classes, of_children: bool) -> list[NDArray[Any]]:
    """List (class, node, size of the new set, new class) for every acyclic redraw."""
    graphs = classes.graphs.swapaxes(1, 2) if of_children else classes.graphs
    digit = classes.digit.T if of_children else classes.digit
    descends = _descendants(classes, of_children)
    entries = []
    for node, size in product(range(classes.nodes), repeat=2):
        bare = classes.codes - graphs[:, :, node] @ digit[:, node]
        for chosen in map(list, combinations(range(classes.nodes), size)):
            able = np.flatnonzero(~descends[:, node, chosen].any(axis=1))
            entries.append(
                (able, node, size, classes.class_of_code[bare[able] + digit[chosen, node].sum()])
            )
    return _columns(entries)


def _redraw_proposals(classes: Classes, space: Space, of_children: bool) -> tuple[Any, Any, Floats]:
    graphs = classes.graphs.swapaxes(1, 2) if of_children else classes.graphs
    side = CHILDREN if of_children else PARENTS
    willing = limits.has_room(space, 1 - side, classes.degrees)[:, None, :] | graphs.swapaxes(1, 2)
    size = (willing & ~_descendants(classes, of_children)).sum(axis=2)
    elsewhere = classes.arcs[:, None] - classes.degrees[side]
    fewest, most = limits.neighbour_bounds(space, side, classes.degrees[1 - side], elsewhere)
    most = most.clip(0, size)
    fewest = fewest.clip(0, most)

    # Entry [size, k] counts the subsets of `size` things that have fewer than k members.
    span = range(classes.nodes)
    fewer = np.cumsum([[0, *(comb(among, count) for count in span)] for among in span], axis=1)
    choices = fewer[size, most + 1] - fewer[size, fewest]

    inside = classes.inside(space)
    proposals = _redraws(classes, of_children)
    legal = np.flatnonzero(inside[proposals[0]] & inside[proposals[3]])
    old, node, _, new = (column[legal] for column in proposals)
    return old, new, 1 / (choices[old, node] * classes.nodes)


@cache
def _descendants(classes: Classes, turned_round: bool) -> NDArray[np.bool_]:
    steps = classes.graphs | np.eye(classes.nodes, dtype=bool)
    return np.linalg.matrix_power(steps.swapaxes(1, 2) if turned_round else steps, classes.nodes)


@cache
def _slides(classes: Classes) -> list[NDArray[Any]]:
    """List (class, node, the neighbour it leaves, new class) for every slide."""
    entries = []
    for (node, left), reached in product(
        permutations(range(classes.nodes), 2), range(classes.nodes)
    ):
        if reached != node:
            vacant = ~classes.around[:, node, reached] | (reached == left)
            able = np.flatnonzero(classes.around[:, node, left] & vacant)
            bare = classes.codes[able] - classes.edge(able, node, left)
            for digit in (classes.digit[node, reached], classes.digit[reached, node]):
                entries.append((able, node, left, classes.class_of_code[bare + digit]))
    return _columns(entries)


def _room_on_either_side(classes: Classes, space: Space) -> NDArray[np.bool_]:
    for_a_parent = limits.has_room(space, PARENTS, classes.degrees)
    return for_a_parent | limits.has_room(space, CHILDREN, classes.degrees)


def _slide_proposals(classes: Classes, space: Space) -> tuple[Any, Any, Floats]:
    degrees = classes.degrees.sum(axis=0)
    room = _room_on_either_side(classes, space)
    strangers = (room[:, None, :] & ~classes.around & ~np.eye(classes.nodes, dtype=bool)).sum(
        axis=2
    )
    old, node, _, new = _slides(classes)
    return old, new, 1 / (2 * classes.nodes * degrees * (strangers + 1))[old, node]


@cache
def _swap_proposals(classes: Classes, nearby: bool) -> tuple[Any, Any, Floats]:
    nodes, around = classes.nodes, classes.around
    step = around / np.maximum(around.sum(axis=2, keepdims=True), 1)
    entries = []
    for one, two, of_one, of_two in product(range(nodes), repeat=4):
        if one == two or {of_one, of_two} & {one, two}:
            continue
        vacant = (of_one == of_two) | ~(around[:, one, of_two] | around[:, two, of_one])
        able = np.flatnonzero(around[:, one, of_one] & around[:, two, of_two] & vacant)
        chance = step[able, one, of_one] * step[able, two, of_two] / nodes
        bare = (
            classes.codes[able] - classes.edge(able, one, of_one) - classes.edge(able, two, of_two)
        )
        directions: list[tuple[Any, ...]]
        if nearby:
            between = [node for node in range(nodes) if node not in (of_one, of_two)]
            two_steps = (step[able, one][:, between] * step[able, :, two][:, between]).sum(axis=1)
            chance *= two_steps + step[able, one, two] * step[able, two, one]
            directions = [(classes.graphs[able, one, of_one], classes.graphs[able, two, of_two])]
        else:
            chance /= 4 * nodes
            directions = list(product((False, True), repeat=2))
        for one_outward, two_outward in directions:
            code = bare + np.where(
                one_outward, classes.digit[one, of_two], classes.digit[of_two, one]
            )
            code += np.where(two_outward, classes.digit[two, of_one], classes.digit[of_one, two])
            entries.append((able, classes.class_of_code[code], chance))
    old, new, chance = _columns(entries)[:3]
    acyclic = new >= 0
    shape = (len(classes.sizes),) * 2
    merged = sparse.csr_array((chance[acyclic], (old[acyclic], new[acyclic])), shape=shape).tocoo()
    return merged.row, merged.col, merged.data


@cache
def _flips(classes: Classes) -> list[NDArray[Any]]:
    """List (class, one, two, new class) for both of the changes that a pair of nodes can make."""
    entries, every = [], np.arange(len(classes.sizes))
    for one, two in permutations(range(classes.nodes), 2):
        held = classes.edge(every, one, two)
        for digit in (0, classes.digit[one, two], classes.digit[two, one]):
            able = np.flatnonzero(held != digit)
            changed = classes.codes[able] - held[able] + digit
            entries.append((able, one, two, classes.class_of_code[changed]))
    return _columns(entries)


def _flip_proposals(classes: Classes, space: Space, nearby: bool) -> tuple[Any, Any, Floats]:
    if nearby:
        degrees = classes.degrees.sum(axis=0)
        each_pair = classes.around / np.maximum(degrees * (degrees - 1), 1)[:, None, :]
        pairs = each_pair @ classes.around
    else:
        willing = _room_on_either_side(classes, space)[:, None, :] | classes.around
        willing &= ~np.eye(classes.nodes, dtype=bool)
        pairs = willing / np.maximum(willing.sum(axis=2, keepdims=True), 1)
    old, one, two, new = _flips(classes)
    return old, new, pairs[old, one, two] / (2 * classes.nodes)


def transition_matrix(space: Space, move: Move) -> Any:
    """Build a move's matrix, as [new, old] over all classes. It never leaves the space."""
    classes = classes_on(space.nodes)
    if move == Move.EXCHANGE:
        return sparse.eye_array(len(classes.sizes), format="csr")
    if move in (Move.FLIP, Move.NEARBY_FLIP):
        old, new, chance = _flip_proposals(classes, space, move == Move.NEARBY_FLIP)
    elif move == Move.SLIDE:
        old, new, chance = _slide_proposals(classes, space)
    elif move in (Move.SWAP, Move.NEARBY_SWAP):
        old, new, chance = _swap_proposals(classes, move == Move.NEARBY_SWAP)
    else:
        old, new, chance = _redraw_proposals(classes, space, move == Move.REDRAW_CHILDREN)
    inside = np.append(classes.inside(space), False)  # index -1 is a graph with a cycle
    legal = inside[old] & inside[new]
    count = len(classes.sizes)
    moves = sparse.csr_array(
        (chance[legal], (new[legal], old[legal])), shape=(count, count), dtype=float
    )
    return moves + sparse.diags_array(1 - moves.sum(axis=0))


def laws(space: Space, cycle: tuple[Move, ...]) -> Iterator[Floats]:
    """Yield the probability of each class after 0, 1, 2, ... steps."""
    classes = classes_on(space.nodes)
    if space.max_width is not None and Move.EXCHANGE not in cycle:
        # It rejects, which leaves the wider space's law over its narrow graphs.
        narrow = classes.inside(space)
        for law in laws(space.without_width, cycle):
            yield law * narrow / (float(law @ narrow) or 1)
    matrices = {move: transition_matrix(space, move) for move in set(cycle)}
    law = np.zeros(len(classes.sizes))
    law[classes.classify(typical_graph(space))] = 1
    while True:
        for move in cycle:
            yield law
            law = matrices[move] @ law


def uniform_law(space: Space) -> Floats:
    classes = classes_on(space.nodes)
    weights = classes.sizes * classes.inside(space)
    return weights / weights.sum()


def distance_at_default_steps(space: Space) -> float:
    """Return the total-variation distance from uniform.

    Most limits on the width of so few nodes are met by rejection. The chain that keeps within the
    limit is put to the test all the same, and the worse of the two is returned.
    """
    distances = []
    default = schedule_for(space, "chain", rejects_wide(space, "chain", None))
    for schedule in {default, chain_schedule(space)}:
        law = next(islice(laws(space, schedule.cycle), schedule.steps, None))
        distances.append(abs(law - uniform_law(space)).sum() / 2)
    return float(max(distances))


def all_spaces(nodes: int) -> list[Space]:
    """List every space with no limit on width, once. Polytrees are among the connected ones."""
    found: dict[Space, None] = {}
    for kind, (degree, parents, children) in product(
        ("connected", "dag"), product(range(nodes), repeat=3)
    ):
        if max(parents, children) <= degree <= parents + children:
            most = Space.of(nodes, "dag", degree, parents, children).max_arcs
            for max_arcs in range(nodes - 1 if kind == "connected" else 0, most + 1):
                for min_arcs in range(max_arcs + 1):
                    found[Space.of(nodes, kind, degree, parents, children, min_arcs, max_arcs)] = (
                        None
                    )
    return list(found)


def all_spaces_under_a_width(nodes: int) -> list[Space]:
    """List every space with a limit on width that is not empty, once."""
    limited = (
        Space.of(**without_none(asdict(space)), max_width=width)
        for space in all_spaces(nodes)
        for width in range(space.max_parents, nodes - 2)
    )
    inside = classes_on(nodes).inside
    return [space for space in limited if space.max_width and inside(space).any()]
