"""The chains of a batch: one for each network, all making the same move at the same step.

That lets one NumPy call serve thousands of chains. Each takes its own random words, so no chain
depends on which others run beside it.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.numpy.chain import moves, paper, width_moves
from gpubn.backends.numpy.chain.graphs import Graphs
from gpubn.backends.numpy.chain.shared_searches import MOST_MEMBERS
from gpubn.backends.numpy.chain.step_words import StepWords, words_by_step
from gpubn.graphs.limits import CHILDREN, PARENTS
from gpubn.graphs.moves import WORTH_SHARING, Move, stretch_of
from gpubn.graphs.plan import GraphPlan, start_planes
from gpubn.random.labels import relabel
from gpubn.support.arrays import Ids, Ints, cut, numbers
from gpubn.support.progress import Progress

MOVES: dict[Move, Callable[[Graphs, StepWords], None]] = {
    Move.REDRAW_PARENTS: partial(moves.redraw, side=PARENTS),
    Move.REDRAW_CHILDREN: partial(moves.redraw, side=CHILDREN),
    Move.SLIDE: moves.slide,
    Move.SWAP: partial(moves.swap, nearby=False),
    Move.NEARBY_SWAP: partial(moves.swap, nearby=True),
    Move.REGRAFT: paper.regraft,
    Move.FLIP: width_moves.flip,
    Move.NEARBY_FLIP: width_moves.nearby_flip,
    Move.EXCHANGE: width_moves.exchange,
}

_SIDES = {Move.REDRAW_PARENTS: PARENTS, Move.REDRAW_CHILDREN: CHILDREN}

_TOGGLES_AT_ONCE = 2**16


def group_size(nodes: int) -> int:
    """Return how many chains are enough to repay the fixed cost of each call."""
    return min(2**15, 2**20 // nodes)


class NumpyChains:
    """This is the `gpubn.backends.base.ChainBatch` of the NumPy backend."""

    def __init__(self, plan: GraphPlan, networks: Ids) -> None:
        self._plan = plan
        self._stretch = math.gcd(stretch_of(plan.cycle), MOST_MEMBERS)
        at_once = group_size(plan.space.nodes)
        if self._stretch >= WORTH_SHARING:  # fewer calls to repay, and more to keep in the cache
            at_once //= 4
        how_many = -(-len(networks) // at_once)
        groups = np.array_split(numbers(networks), how_many)
        start = start_planes(plan.space, plan.method, plan.start)
        self._groups = [(group, Graphs(plan.space, start, len(group))) for group in groups]
        if plan.space.max_width is not None:
            for group, graphs in self._groups:
                width_moves.shuffle(graphs, plan.key, group)

    def advance(self, first_step: int, end_step: int, progress: Progress) -> None:
        if self._plan.space.nodes == 1:
            return
        run = self._run_toggles if self._plan.cycle == (Move.TOGGLE,) else self._run_moves
        for networks, graphs in self._groups:
            run(graphs, networks, range(first_step, end_step), progress)

    def _run_moves(self, graphs: Graphs, networks: Ints, steps: range, progress: Progress) -> None:
        cycle, length = self._plan.cycle, self._stretch
        usual_words = 8 if Move.NEARBY_SWAP in cycle else 4
        every_step = words_by_step(self._plan.key, networks, steps, usual_words)
        for number, alike in groupby(every_step, lambda words: words.step // length):
            move, stretch = cycle[number * length % len(cycle)], list(alike)
            if move in _SIDES and len(stretch) >= WORTH_SHARING:
                moves.redraw_stretch(graphs, stretch, side=_SIDES[move])
            else:
                for words in stretch:
                    MOVES[move](graphs, words)
            progress(len(networks) * len(stretch))

    def _run_toggles(
        self, graphs: Graphs, networks: Ints, steps: range, progress: Progress
    ) -> None:
        # Large graphs are slow to search, and take fewer steps between reports.
        toggles = min(_TOGGLES_AT_ONCE, 2**23 // graphs.space.nodes)
        stride = 4 * max(1, toggles // (4 * len(networks)))
        for some in cut(steps, stride):
            paper.run_toggles(graphs, self._plan.key, networks, some)
            progress(len(networks) * len(some))

    def parent_sets(self) -> NDArray[np.uint32]:
        groups = []
        for networks, graphs in self._groups:
            sets = graphs.parent_sets()
            groups.append(relabel(sets, self._plan.key, networks) if self._plan.relabels else sets)
        return np.concatenate(groups)
