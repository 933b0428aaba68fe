"""Algorithms 1 and 2 of Ide and Cozman (2002, "Random generation of Bayesian networks").

Algorithm 1 *toggles*: it draws an ordered pair of nodes, removes that arc if it is there, and else
adds it, unless the graph would be split or gain a cycle. Algorithm 2 does the like for polytrees.
They mirror kernels/chain/paper.cuh.
"""

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.numpy.chain import legality
from gpubn.backends.numpy.chain.graphs import Graphs
from gpubn.backends.numpy.chain.moves import Arcs, rewire
from gpubn.backends.numpy.chain.searches import leads_to, reach
from gpubn.backends.numpy.chain.step_words import StepWords
from gpubn.backends.numpy.common.sets import members
from gpubn.graphs.limits import BOTH, CHILDREN, PARENTS
from gpubn.random import philox
from gpubn.support.arrays import Bools, Ints

_PROPOSALS_AT_ONCE = 4096


def _distinct_pairs(
    nodes: int, tail_words: NDArray[np.uint32], head_words: NDArray[np.uint32]
) -> tuple[Ints, Ints]:
    tails, heads = philox.below(tail_words, nodes), philox.below(head_words, nodes - 1)
    return tails, heads + (heads >= tails)


def run_toggles(graphs: Graphs, key: int, networks: Ints, steps: range) -> None:
    """Make some steps of Algorithm 1."""
    nodes = graphs.space.nodes
    words = philox.words(key, networks, philox.Purpose.TOGGLES, steps.start, steps.stop)
    # One word makes a pair: the tail is the high half of word * nodes, and the low half is left.
    tails, heads = _distinct_pairs(nodes, words, words * np.uint32(nodes))
    window = min(max(1, _PROPOSALS_AT_ONCE // graphs.count), 8 * nodes)
    for at in range(0, len(steps), window):
        _run_window(graphs, tails[at : at + window], heads[at : at + window])


def _run_window(graphs: Graphs, tails: Ints, heads: Ints) -> None:
    """Make some steps, whose proposals are (steps, chains).

    In a sparse space most of them break a limit, and change nothing. So each pass screens all that
    a chain has left, and skips straight to the first that needs a search.
    """
    space, chains = graphs.space, graphs.chains
    steps = np.arange(len(tails))[:, None]
    done = np.zeros_like(chains)
    while len(chains):
        origins, arcs = chains * graphs.stride, graphs.arcs[chains]
        present = graphs.has(PARENTS, origins + heads, tails)
        fits = legality.ends_have_room(graphs, origins, tails, heads) & (arcs < space.max_arcs)
        viable = np.where(present, arcs > space.min_arcs, fits) & (steps >= done)

        moving = np.flatnonzero(viable.any(axis=0))
        step = viable.argmax(axis=0)[moving]
        chosen = step, moving
        _toggle(graphs, chains[moving], tails[chosen], heads[chosen], present[chosen])

        more = step + 1 < len(steps)
        moving, done = moving[more], step[more] + 1
        chains, tails, heads = chains[moving], tails[:, moving], heads[:, moving]


def _toggle(graphs: Graphs, chains: Ints, tails: Ints, heads: Ints, present: Bools) -> None:
    """Toggle one arc in each of some chains, once the limits are known to allow it."""
    origins = chains * graphs.stride
    removing, adding = present.nonzero()[0], (~present).nonzero()[0]
    graphs.set_arcs(origins[removing], tails[removing], heads[removing], -1)
    graphs.arcs[chains[removing]] -= 1
    adding = adding[~leads_to(graphs, origins[adding], heads[adding], tails[adding])]
    if graphs.space.connected:  # bridges are put back, along with the new arcs
        whole = legality.still_joined(graphs, origins[removing], heads[removing], tails[removing])
        adding = np.concatenate([adding, removing[~whole]])
    graphs.set_arcs(origins[adding], tails[adding], heads[adding], +1)
    graphs.arcs[chains[adding]] += 1


def regraft(graphs: Graphs, words: StepWords) -> None:
    """Make a step of Algorithm 2: j lets go of k, its neighbour on the path to i, and joins i."""
    i, j = _distinct_pairs(graphs.space.nodes, words.next(), words.next())
    origins, sites = graphs.origins, graphs.origins + j
    around = graphs.neighbours(BOTH, sites)

    # With j's own sets emptied, a search from i can reach j but not pass it. So the only neighbour
    # of j that it finds is k.
    held = graphs.sets[:, sites]
    graphs.sets[:, sites] = 0
    k = members(reach(graphs, BOTH, origins, graphs.single(i), graphs.single(j)) & around) - origins
    graphs.sets[:, sites] = held

    old = Arcs.between(j, graphs.has(CHILDREN, sites, k), k)
    new = Arcs.between(j, words.next() & 1 != 0, i)
    rewire(graphs, ~graphs.has(PARENTS, sites, i), [old], [new])
