"""Algorithms 1 and 2 of Ide and Cozman. They mirror kernels/chain/paper.cuh."""

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.numpy.chain.graphs import BOTH, CHILDREN, PARENTS, Graphs
from gpubn.backends.numpy.chain.moves import Arcs, rewire
from gpubn.backends.numpy.chain.searches import joined, leads_to, reach
from gpubn.backends.numpy.chain.step_words import StepWords
from gpubn.backends.numpy.common import philox
from gpubn.backends.numpy.common.sets import members
from gpubn.support.arrays import Bools, Ints

_PROPOSALS_AT_ONCE = 4096


def _distinct_pairs(
    nodes: int, tail_words: NDArray[np.uint32], head_words: NDArray[np.uint32]
) -> Arcs:
    tails, heads = philox.below(tail_words, nodes), philox.below(head_words, nodes - 1)
    return Arcs(tails, heads + (heads >= tails))


def run_toggles(graphs: Graphs, key: int, networks: Ints, steps: range) -> None:
    """Algorithm 1."""
    nodes = graphs.space.nodes
    words = philox.words(key, networks, philox.Purpose.TOGGLES, steps.start, steps.stop)
    tails, heads = _distinct_pairs(nodes, words, words * np.uint32(nodes))
    window = min(max(1, _PROPOSALS_AT_ONCE // graphs.count), 8 * nodes)
    for at in range(0, len(steps), window):
        _run_window(graphs, tails[at : at + window], heads[at : at + window])


def _run_window(graphs: Graphs, tails: Ints, heads: Ints) -> None:
    """Screen each chain's next proposals together, and search only for its first survivor."""
    space, chains = graphs.space, graphs.chains
    order = np.arange(len(tails))[:, None]
    done = np.zeros_like(chains)
    while len(chains):
        origins, arcs = chains * graphs.width, graphs.arcs[chains]
        present = graphs.has(PARENTS, origins + heads, tails)
        fits = graphs.has_room(CHILDREN, origins + tails) & graphs.has_room(
            PARENTS, origins + heads
        )
        viable = np.where(present, arcs > space.min_arcs, fits & (arcs < space.max_arcs))
        viable &= order >= done
        moving = np.flatnonzero(viable.any(axis=0))
        step = viable.argmax(axis=0)[moving] if len(order) > 1 else np.zeros_like(moving)
        _toggle(
            graphs, chains[moving], tails[step, moving], heads[step, moving], present[step, moving]
        )
        more = step + 1 < len(order)
        moving, done = moving[more], step[more] + 1
        chains, tails, heads = chains[moving], tails[:, moving], heads[:, moving]


def _toggle(graphs: Graphs, chains: Ints, tails: Ints, heads: Ints, present: Bools) -> None:
    origins = chains * graphs.width
    removing, adding = present.nonzero()[0], (~present).nonzero()[0]
    graphs.set_arcs(origins[removing], tails[removing], heads[removing], -1)
    graphs.arcs[chains[removing]] -= 1
    adding = adding[~leads_to(graphs, origins[adding], heads[adding], tails[adding])]
    if graphs.space.connected:
        ends = graphs.single(heads[removing]), graphs.single(tails[removing])
        whole = joined(graphs, origins[removing], *ends)
        adding = np.concatenate([adding, removing[~whole]])
    graphs.set_arcs(origins[adding], tails[adding], heads[adding], +1)
    graphs.arcs[chains[adding]] += 1


def regraft(graphs: Graphs, words: StepWords) -> None:
    """Algorithm 2: j lets go of its neighbour on the path to i, and is joined to i instead."""
    i, j = _distinct_pairs(graphs.space.nodes, words.next(), words.next())
    origins, places = graphs.origins, graphs.origins + j
    around = graphs.neighbours(BOTH, places)
    # With its own rows emptied, a search can reach j but not pass it.
    held = graphs.rows[:, places]
    graphs.rows[:, places] = 0
    k = members(reach(graphs, BOTH, origins, graphs.single(i), graphs.single(j)) & around) - origins
    graphs.rows[:, places] = held
    old = Arcs.between(j, graphs.has(CHILDREN, places, k), k)
    new = Arcs.between(j, words.next() & 1 != 0, i)
    rewire(graphs, ~graphs.has(PARENTS, places, i), [old], [new])
