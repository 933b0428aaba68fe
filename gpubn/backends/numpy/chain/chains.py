"""Runs chains in lock-step, a group at a time."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.numpy.chain import moves, paper
from gpubn.backends.numpy.chain.graphs import CHILDREN, PARENTS, Graphs
from gpubn.backends.numpy.chain.step_words import StepWords, words_by_step
from gpubn.backends.numpy.common.labels import relabel
from gpubn.graphs.plan import GraphPlan, start_planes
from gpubn.graphs.schedule import Move
from gpubn.support.arrays import numbers
from gpubn.support.progress import Progress

MOVES: dict[Move, Callable[[Graphs, StepWords], None]] = {
    Move.REDRAW_PARENTS: partial(moves.redraw, side=PARENTS),
    Move.REDRAW_CHILDREN: partial(moves.redraw, side=CHILDREN),
    Move.SLIDE: moves.slide,
    Move.SWAP: partial(moves.swap, nearby=False),
    Move.NEARBY_SWAP: partial(moves.swap, nearby=True),
    Move.REGRAFT: paper.regraft,
}

_TOGGLES_AT_ONCE = 2**16


def group_size(nodes: int) -> int:
    """Enough chains to repay the fixed cost of each call, and no more."""
    return min(2**15, 2**20 // nodes)


class NumpyChains:
    def __init__(self, plan: GraphPlan, networks: range) -> None:
        self._plan = plan
        groups = np.array_split(
            numbers(networks), -(-len(networks) // group_size(plan.space.nodes))
        )
        start = start_planes(plan.space, plan.method, plan.start)
        self._groups = [(group, Graphs(plan.space, start, len(group))) for group in groups]

    def advance(self, first_step: int, end_step: int, progress: Progress) -> None:
        plan, steps = self._plan, range(first_step, end_step)
        if plan.space.nodes == 1:
            return
        usual_words = 8 if Move.NEARBY_SWAP in plan.cycle else 4
        for networks, graphs in self._groups:
            if plan.cycle == (Move.TOGGLE,):
                # Large graphs are slow to search, and take fewer steps between reports.
                toggles = min(_TOGGLES_AT_ONCE, 2**23 // plan.space.nodes)
                stride = 4 * max(1, toggles // (4 * len(networks)))
                for at in range(0, len(steps), stride):
                    paper.run_toggles(graphs, plan.key, networks, steps[at : at + stride])
                    progress(len(networks) * len(steps[at : at + stride]))
                continue
            for step, words in zip(
                steps, words_by_step(plan.key, networks, steps, usual_words), strict=True
            ):
                MOVES[plan.cycle[step % len(plan.cycle)]](graphs, words)
                progress(len(networks))

    def parent_sets(self) -> NDArray[np.uint32]:
        groups = []
        for networks, graphs in self._groups:
            rows = graphs.parent_sets()
            groups.append(relabel(rows, self._plan.key, networks) if self._plan.relabels else rows)
        return np.concatenate(groups)
