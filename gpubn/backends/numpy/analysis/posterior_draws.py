"""Choosing states at random for posterior draws. It mirrors kernels/analysis/posterior.cuh."""

from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.numpy.analysis.families import Cells
from gpubn.backends.numpy.analysis.shared_graph import SharedGraph
from gpubn.random import philox
from gpubn.random.philox import Purpose
from gpubn.support.arrays import Bools, Doubles, Ints, slices

CELLS_AT_ONCE = 2**20


def uniforms(key: int, serials: Ints, draws: Ints, nodes: list[int]) -> dict[int, Doubles]:
    """Return each node's numbers for the draws: multiples of 2^-52, which can be 0 and not 1."""
    pairs = sorted({node // 2 for node in nodes})  # two nodes share a block
    parts = draws >> 32 << 11 | np.array(pairs, np.int64)[:, None]
    words = philox.blocks(key, serials.view(np.uint64), Purpose.POSTERIOR, draws, parts)
    numbers = ((words[1::2].astype(np.uint64) << 32 | words[::2]) >> 12) * 2.0**-52
    position = {pair: at for at, pair in enumerate(pairs)}
    return {node: numbers[node % 2, position[node // 2]] for node in nodes}


def choose_states(weights: Doubles, numbers: Doubles | float) -> NDArray[Any]:
    """Return the states in whose shares of the weights, (states, draws), the numbers fall."""
    *sums, total = accumulate(weights)
    drawn, states = numbers * total, np.zeros(len(total), np.uint8)
    for so_far in sums:
        states += so_far <= drawn
    return states


def draw_forward(
    graph: SharedGraph, drawn: Cells, dropped: Bools, key: int, serials: Ints, draws: range
) -> None:
    """Complete `drawn`, (cases, draws, nodes), where `dropped`, (cases, nodes), has a flag."""
    rows, listed = len(drawn) // len(graph.places), drawn.reshape(-1, drawn.shape[2])
    ever = np.asarray(dropped.any(axis=0)).tolist()
    nodes = [node for node in reversed(graph.lists.children_first) if ever[node]]
    for part in slices(len(listed), len(nodes), CELLS_AT_ONCE) if nodes else ():
        cases, numbers = divmod(np.arange(part.start, part.stop), len(draws))
        cells, chances = listed[part], uniforms(key, serials[cases], draws.start + numbers, nodes)
        for node in nodes:
            which = dropped[:, node].take(cases).nonzero()[0]
            table_row = np.zeros(len(which), np.int64)
            for parent in graph.families[node][:-1]:
                table_row = table_row * graph.states[parent] + cells[which, parent]
            first = graph.table_starts[node] + table_row * graph.states[node]
            entries = first + np.arange(graph.states[node])[:, None]
            weights = graph.probabilities[cases[which] // rows, entries].astype(np.float64)
            cells[which, node] = choose_states(weights, chances[node][which])
