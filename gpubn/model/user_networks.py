"""Checking a whole network that a user brings: from a file, another library, or arrays."""

import graphlib
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.space import MAX_NODES
from gpubn.inputs.names import Names
from gpubn.inputs.table_rows import SMALLEST_ENTRY, normalised, row_sizes_of
from gpubn.model.batch import Batch
from gpubn.model.network import Network
from gpubn.model.origins import Brought
from gpubn.model.structure import Structure
from gpubn.random.keys import digest
from gpubn.support.arrays import gathered, running_totals
from gpubn.tables.layout import Tables
from gpubn.tables.prior import MAX_STATES, TablePrior
from gpubn.tables.sizes import MAX_ENTRIES

ROW_SUM_TOLERANCE = 0.01
_ENTRIES_AT_ONCE = 2**18
_SWEEPS = 8
_prior_for_states = cache(TablePrior.for_states)
_MOST_PARENTS = 32
"""Only nodes of one state can be so many. A table has an axis for each, and NumPy's are limited."""


def check_node_count(nodes: int) -> None:
    if not 1 <= nodes <= MAX_NODES:
        raise ValueError(f"a network has 1 to {MAX_NODES:,} nodes, not {nodes:,}")


def _check_structure(
    names: Names, states: Sequence[int], parents: Sequence[Sequence[int]]
) -> list[int]:
    """Refuse what is no DAG, or is past gpubn's limits, and return the sizes of the tables."""
    check_node_count(len(states))
    for node, count in enumerate(states):
        if not 1 <= count <= MAX_STATES:
            raise ValueError(
                f"node {names.shown(node)} has {count:,} states, and may have 1 to {MAX_STATES}"
            )
    sizes, entries = [], 0
    for node, own in enumerate(parents):
        if len(set(own)) < len(own):
            raise ValueError(f"node {names.shown(node)} has the same parent twice")
        if len(own) > _MOST_PARENTS:
            raise ValueError(
                f"node {names.shown(node)} has {len(own):,} parents, and may have {_MOST_PARENTS}"
            )
        size = states[node]
        for parent in own:
            size *= states[parent]
        sizes.append(size)
        entries += size
        if entries > MAX_ENTRIES:
            raise ValueError(
                f"the table of node {names.shown(node)} takes the network past the limit of "
                f"{MAX_ENTRIES:,} probabilities"
            )
    if cycle := find_cycle(names, parents):
        raise ValueError(f"the graph has a cycle: {cycle}")
    return sizes


def find_cycle(names: Names, parents: Sequence[Sequence[int]]) -> str | None:
    if _is_plainly_acyclic(parents):
        return None
    try:
        graphlib.TopologicalSorter(dict(enumerate(parents))).prepare()
    except graphlib.CycleError as error:
        return " -> ".join(map(names.shown, error.args[1]))
    return None


def _is_plainly_acyclic(parents: Sequence[Sequence[int]]) -> bool:
    """Try to put a graph in order by a few sweeps, at a fraction of the cost of a full search."""
    placed: set[int] = set()
    for _ in range(_SWEEPS):
        for node, own in enumerate(parents):
            if node not in placed and placed.issuperset(own):
                placed.add(node)
        if len(placed) == len(parents):
            return True
    return False


def network_from(
    names: Names,
    states: Sequence[int],
    parents: Sequence[Sequence[int]],
    tables: Iterable[NDArray[Any]],
    first: int = 0,
) -> Network:
    """Check a whole network, and build it. A node's parents may come in any order.

    Its table follows that order, with the node's own state changing fastest; only its size is
    checked, not its shape. Raises ValueError, naming the node, for anything unsound. A table
    row that misses 1 by up to ROW_SUM_TOLERANCE is divided by its sum.

    No table is asked for until the structure has passed, so a generator may allocate them.
    """
    sizes = _check_structure(names, states, parents)
    structure = Structure(tuple(map(tuple, map(sorted, parents))), tuple(states), names)
    entries, filled = np.empty(sum(sizes), np.float32), 0
    stretches = _stretches(structure, parents, tables, sizes)
    # Small tables are checked together, since a NumPy call costs more than their entries do.
    groups: Iterable[list[_Rows]] = (
        gathered(stretches, lambda rows: len(rows.entries), _ENTRIES_AT_ONCE)
        if len(entries) > _ENTRIES_AT_ONCE
        else [list(stretches)]
    )
    for group in groups:
        checked = _checked_entries(structure, group)
        entries[filled : filled + len(checked)] = checked
        filled += len(checked)

    # The key comes from the entries as given, so what a seed gives does not hang on the division.
    counts = np.array([states], np.uint8)
    origin = _origin_of(structure.parent_sets, counts, entries)
    entries = normalised(entries, row_sizes_of(counts[0], np.array(sizes)))
    graph = structure.repeated(np, origin, range(first, first + 1))
    return Network(replace(graph, tables=Tables(entries, np.array([0, len(entries)]), False)))


def as_brought(networks: Batch) -> Batch:
    """Return checked networks as the user's own, whichever runs or files they came from."""
    host = networks.to("numpy")
    origin = _origin_of(host.parent_sets, host.states, host.require_tables().probabilities)
    return replace(networks, origin=origin)


def _origin_of(parent_sets: NDArray[Any], states: NDArray[Any], entries: NDArray[Any]) -> Brought:
    contents = parent_sets.tobytes(), states.tobytes(), np.ascontiguousarray(entries).data
    prior = _prior_for_states(int(states.min()), int(states.max()))
    return Brought(nodes=states.shape[1], prior=prior, seed=None, digest=digest(*contents))


@dataclass(slots=True)
class _Rows:
    """These are whole table rows of one node."""

    node: int
    first_entry: int
    entries: NDArray[Any]


def _stretches(
    structure: Structure,
    parents: Sequence[Sequence[int]],
    tables: Iterable[NDArray[Any]],
    sizes: list[int],
) -> Iterator[_Rows]:
    """Yield the tables with their parents in ascending order, and any huge one cut up."""
    states = structure.states
    for node, (own, table, size) in enumerate(zip(parents, tables, sizes, strict=True)):
        if table.size != size:
            raise ValueError(
                f"the table of node {structure.names.shown(node)} has {table.size:,} "
                f"probabilities, and needs {size:,}"
            )
        if tuple(own) != structure.parents[node]:
            table = table.reshape(*map(states.__getitem__, own), -1)
            table = table.transpose(*map(own.index, structure.parents[node]), -1)
        if size <= _ENTRIES_AT_ONCE:
            yield _Rows(node, 0, table.ravel())
            continue
        flat, stride = table.ravel(), _ENTRIES_AT_ONCE // states[node] * states[node]
        for start in range(0, size, stride):
            yield _Rows(node, start, flat[start : start + stride])


def _checked_entries(structure: Structure, stretches: list[_Rows]) -> NDArray[np.float32]:
    """Return the stretches end to end, with rows that are near enough to distributions."""
    stated = np.concatenate([rows.entries for rows in stretches], dtype=np.float64)
    states = np.array([structure.states[rows.node] for rows in stretches])
    sizes = np.array([len(rows.entries) for rows in stretches])

    def refuse(entry: int, fault: str) -> ValueError:
        starts = running_totals(np, sizes)
        at = int(starts.searchsorted(entry, "right")) - 1
        node, row = (
            stretches[at].node,
            (stretches[at].first_entry + entry - starts[at]) // states[at],
        )
        setting = row_name(structure.names, structure.states, structure.parents[node], row)
        return ValueError(f"the table of node {structure.names.shown(node)}{setting} {fault}")

    if not (stated.min() >= 0 and stated.max() < math.inf):
        entry = int(np.argmin(np.isfinite(stated) & (stated >= 0)))
        raise refuse(entry, f"holds {stated[entry]:g}, which is no probability")
    row_sizes = row_sizes_of(states, sizes)
    row_starts = row_sizes.cumsum(dtype=np.intp)
    row_starts -= row_sizes
    with np.errstate(over="ignore"):
        sums = np.add.reduceat(stated, row_starts)
    # The allowance keeps a table row of three times 0.33 on the right side.
    allowed = ROW_SUM_TOLERANCE + 1e-6
    if sums.min() < 1 - allowed or sums.max() > 1 + allowed:
        row = np.argmax((sums < 1 - allowed) | (sums > 1 + allowed))
        raise refuse(row_starts[row], f"sums to {sums[row]:.6g}, not 1")

    entries = stated.astype(np.float32)
    np.maximum(entries, SMALLEST_ENTRY, out=entries)
    entries *= stated > 0
    return entries


def row_name(names: Names, states: Sequence[int], parents: Sequence[int], row: int) -> str:
    """Say, for a message, which states of these parents a table row is for."""
    if not parents:
        return ""
    counts = [states[parent] for parent in parents]
    setting = (
        f"{names.nodes[parent]}={names.of_states(parent, count)[state]}"
        for parent, count, state in zip(parents, counts, np.unravel_index(row, counts), strict=True)
    )
    return f", given {', '.join(setting)!r},"
