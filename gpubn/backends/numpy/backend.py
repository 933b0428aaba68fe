"""Runs chains in groups that fit the processor's cache."""

import platform
from collections.abc import Callable
from functools import partial
from types import ModuleType

import numpy as np
import psutil
from numpy.typing import NDArray

from gpubn import bits
from gpubn.backends.base import Progress
from gpubn.backends.numpy import moves, paper, philox, tables
from gpubn.backends.numpy.graphs import CHILDREN, PARENTS, Graphs, Ints
from gpubn.backends.numpy.step_words import StepWords, words_by_step
from gpubn.plan import Plan
from gpubn.schedule import Move

MOVES: dict[Move, Callable[[Graphs, StepWords], None]] = {
    Move.REDRAW_PARENTS: partial(moves.redraw, side=PARENTS),
    Move.REDRAW_CHILDREN: partial(moves.redraw, side=CHILDREN),
    Move.SLIDE: moves.slide,
    Move.SWAP: partial(moves.swap, nearby=False),
    Move.NEARBY_SWAP: partial(moves.swap, nearby=True),
    Move.REGRAFT: paper.regraft,
}

_TOGGLES_AT_ONCE = 2**16


def _group_size(nodes: int) -> int:
    """Enough chains to repay the fixed cost of each call, and no more."""
    return min(16384, max(64, 2**18 // nodes))


def _numbers(networks: range) -> Ints:
    return networks.start + np.arange(len(networks))


class NumpyChains:
    def __init__(self, plan: Plan, networks: range) -> None:
        self._plan = plan
        groups = np.array_split(
            _numbers(networks), -(-len(networks) // _group_size(plan.space.nodes))
        )
        self._groups = [
            (group, Graphs(plan.space, plan.start_planes(), len(group))) for group in groups
        ]

    def advance(self, first_step: int, end_step: int, progress: Progress) -> None:
        plan, steps = self._plan, range(first_step, end_step)
        space = plan.space
        if space.nodes == 1:
            return
        unlimited = (
            space.min_arcs < space.nodes and space.max_arcs == space.nodes * (space.nodes - 1) // 2
        )
        for networks, graphs in self._groups:
            if plan.cycle == (Move.TOGGLE,):
                stride = 4 * max(1, _TOGGLES_AT_ONCE // (4 * len(networks)))
                for at in range(0, len(steps), stride):
                    paper.run_toggles(graphs, plan.seed, networks, steps[at : at + stride])
                    progress(len(networks) * len(steps[at : at + stride]))
                continue
            usual_words = 1 + bits.words_per_row(space.nodes) if unlimited else 8
            for step, words in zip(
                steps, words_by_step(plan.seed, networks, steps, usual_words), strict=True
            ):
                MOVES[plan.cycle[step % len(plan.cycle)]](graphs, words)
                progress(len(networks))

    def parent_rows(self) -> NDArray[np.uint32]:
        groups = []
        for networks, graphs in self._groups:
            rows = graphs.parent_rows()
            groups.append(
                _relabel(rows, self._plan.seed, networks) if self._plan.relabels else rows
            )
        return np.concatenate(groups)


def _relabel(rows: NDArray[np.uint32], seed: int, networks: Ints) -> NDArray[np.uint32]:
    """Give each graph uniformly random labels, by the inside-out Fisher-Yates shuffle."""
    count, nodes, _ = rows.shape
    origins = np.arange(count) * nodes
    label_words = philox.words(seed, networks, philox.Purpose.LABELS, 0, nodes)
    labels = np.zeros(count * nodes, np.int64)
    for node, word in enumerate(label_words):
        other = origins + philox.below(word, node + 1)
        labels[node::nodes] = labels.take(other)
        labels[other] = node

    relabelled = np.empty_like(rows)
    stride = max(1, 2**22 // nodes**2)  # bounds the lists of arcs
    for at in range(0, count, stride):
        some, label = rows[at : at + stride], labels[at * nodes :]
        children, parents = bits.arcs_of(some)
        graph = children - children % nodes
        children, parents = graph + label.take(children), label.take(graph + parents)
        relabelled[at : at + stride] = bits.rows_from_arcs(len(some), nodes, children, parents)
    return relabelled


class NumpyBackend:
    name = "numpy"
    xp: ModuleType = np
    batch_bytes = 2**28

    def __init__(self) -> None:
        self.device = f"{platform.machine()} CPU"

    def free_bytes(self) -> int:
        return int(psutil.virtual_memory().available)

    def chains_at_once(self, plan: Plan) -> int:
        return _group_size(plan.space.nodes)

    def start_chains(self, plan: Plan, networks: range) -> NumpyChains:
        return NumpyChains(plan, networks)

    def draw_states(self, plan: Plan, networks: range) -> NDArray[np.uint8]:
        return tables.draw_states(plan, _numbers(networks))

    def count_rows(
        self, plan: Plan, parent_rows: NDArray[np.uint32], states: NDArray[np.uint8]
    ) -> Ints:
        return tables.count_rows(parent_rows, states)

    def draw_tables(
        self, plan: Plan, first: int, states: NDArray[np.uint8], rows: Ints, starts: Ints
    ) -> tables.Floats:
        return tables.draw_tables(plan, first, states, rows, starts)
