"""Checking a whole network that a user brings: from a file, another library, or arrays."""

import graphlib
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.space import MAX_NODES
from gpubn.model.names import Names
from gpubn.model.network import Network
from gpubn.model.origins import Brought
from gpubn.model.structure import Structure
from gpubn.support.arrays import running_totals, spans
from gpubn.support.keys import digest
from gpubn.tables.layout import Tables
from gpubn.tables.prior import MAX_STATES, TablePrior
from gpubn.tables.sizes import MAX_ENTRIES

ROW_SUM_TOLERANCE = 0.01
_MOST_PARENTS = 32
"""Only nodes of one state can be so many. A table has an axis for each, and NumPy's are limited."""


def check_structure(names: Names, states: Sequence[int], parents: Sequence[Sequence[int]]) -> None:
    """Refuse what is no DAG, or is past gpubn's limits. Call it before allocating any table."""
    if not 1 <= len(states) <= MAX_NODES:
        raise ValueError(f"a network has 1 to {MAX_NODES:,} nodes, not {len(states):,}")
    for node, count in enumerate(states):
        if not 1 <= count <= MAX_STATES:
            raise ValueError(
                f"node {names.shown(node)} has {count:,} states, and may have 1 to {MAX_STATES}"
            )
    entries = 0
    for node, own in enumerate(parents):
        if len(set(own)) < len(own):
            raise ValueError(f"node {names.shown(node)} has the same parent twice")
        if len(own) > _MOST_PARENTS:
            raise ValueError(
                f"node {names.shown(node)} has {len(own):,} parents, and may have {_MOST_PARENTS}"
            )
        entries += math.prod([states[parent] for parent in own], start=states[node])
        if entries > MAX_ENTRIES:
            raise ValueError(
                f"the table of node {names.shown(node)} takes the network past the limit of "
                f"{MAX_ENTRIES:,} probabilities"
            )
    if cycle := find_cycle(names, parents):
        raise ValueError(f"the graph has a cycle: {cycle}")


def find_cycle(names: Names, parents: Sequence[Sequence[int]]) -> str | None:
    try:
        graphlib.TopologicalSorter(dict(enumerate(parents))).prepare()
    except graphlib.CycleError as error:
        return " -> ".join(map(names.shown, error.args[1]))
    return None


def network_from(
    names: Names,
    states: Sequence[int],
    parents: Sequence[Sequence[int]],
    tables: Sequence[NDArray[Any]],
    first: int = 0,
) -> Network:
    """A node's parents may come in any order.

    Its table follows that order, with the node's own state changing fastest; only its size is
    checked, not its shape. Raises ValueError, naming the node, for anything unsound.
    """
    check_structure(names, states, parents)
    flat = []
    for node, (own, table) in enumerate(zip(parents, tables, strict=True)):
        shape = [states[member] for member in (*own, node)]
        if table.size != math.prod(shape):
            raise ValueError(
                f"the table of node {names.shown(node)} has {table.size:,} probabilities, "
                f"and needs {math.prod(shape):,}"
            )
        ascending = sorted(range(len(own)), key=own.__getitem__)
        flat.append(table.reshape(shape).transpose(*ascending, len(own)).ravel())
    structure = Structure(tuple(tuple(sorted(own)) for own in parents), tuple(states), names)
    entries = _checked_entries(structure, flat)

    contents = structure.parent_sets.tobytes(), bytes(structure.states), entries.data
    prior = TablePrior.for_states(min(states), max(states))
    origin = Brought(nodes=len(states), prior=prior, seed=None, digest=digest(*contents))
    graph = structure.repeated(np, origin, range(first, first + 1))
    return Network(replace(graph, tables=Tables(entries, np.array([0, len(entries)]), False)))


def _checked_entries(structure: Structure, tables: list[NDArray[Any]]) -> NDArray[np.float32]:
    """All the tables end to end, meeting what `Tables` guarantees."""
    given, states = np.concatenate(tables, dtype=np.float64), np.array(structure.states)
    sizes = np.array([table.size for table in tables])
    starts = running_totals(np, sizes)

    def refuse(entry: int, fault: str) -> ValueError:
        node = int(starts.searchsorted(entry, "right")) - 1
        row = _row_name(structure, node, (entry - starts[node]) // states[node])
        return ValueError(f"the table of node {structure.names.shown(node)}{row} {fault}")

    for entry in np.flatnonzero(~(np.isfinite(given) & (given >= 0)))[:1]:
        raise refuse(entry, f"holds {given[entry]:g}, which is no probability")
    rows = sizes // states
    row_starts = np.repeat(starts[:-1], rows) + spans(0 * rows, rows) * np.repeat(states, rows)
    with np.errstate(over="ignore"):
        sums = np.add.reduceat(given, row_starts)
    # The allowance keeps a row of three times 0.33 on the right side.
    for row in np.flatnonzero(abs(sums - 1) > ROW_SUM_TOLERANCE + 1e-6)[:1]:
        raise refuse(row_starts[row], f"sums to {sums[row]:.6g}, not 1")

    # What is possible must stay possible, and GPUs take anything smaller than this for 0.
    smallest = np.finfo(np.float32).smallest_normal
    return np.where(given > 0, np.maximum(given, smallest), 0).astype(np.float32)


def _row_name(structure: Structure, node: int, row: int) -> str:
    names, parents = structure.names, structure.parents[node]
    if not parents:
        return ""
    counts = [structure.states[parent] for parent in parents]
    setting = (
        f"{names.nodes[parent]}={names.of_states(parent, count)[state]}"
        for parent, count, state in zip(parents, counts, np.unravel_index(row, counts), strict=True)
    )
    return f", given {', '.join(setting)!r},"
