"""What a user gives for each node, in a list or a dict: its states, or its table."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.inputs import frames
from gpubn.inputs.names import Names
from gpubn.support.arrays import to_host
from gpubn.support.values import whole_number
from gpubn.tables.prior import MAX_STATES


def node_names(names: Iterable[Any] | None) -> Names | None:
    if isinstance(names, Mapping):
        raise ValueError("`names` must be a list, in the nodes' order")
    return None if names is None else Names.of(names)


def for_each_node(items: Any, names: Names, keyword: str) -> list[Any]:
    """Return the items in the nodes' order, from a list in that order or from a dict."""
    nodes = len(names.nodes)
    if hasattr(items, "items"):
        pairs = [(names.labelled(label), item) for label, item in items.items()]
        by_node = dict(pairs)
        if absent := set(range(nodes)).difference(by_node):
            raise ValueError(f"`{keyword}` has nothing for node {names.shown(min(absent))}")
        listed = [by_node[node] for node in range(nodes)] * (len(pairs) == nodes)
    else:
        is_list = isinstance(items, Iterable) and not isinstance(items, str | Set)
        listed = list(items) if is_list else []
    if len(listed) != nodes:
        raise ValueError(f"`{keyword}` must have one item for each of the {nodes} nodes")
    return listed


def fixed_states(
    names: Names, node_states: Any, state_names: Any
) -> tuple[Names, list[int] | None]:
    """Return the names with any for the states, and each node's number of states if it is given."""
    counts = None
    if node_states is not None:
        listed = for_each_node(node_states, names, "node_states")
        counts = [whole_number("node_states", count, 1, MAX_STATES) for count in listed]
    if state_names is None:
        return names, counts
    lists = for_each_node(state_names, names, "state_names")
    names = Names.of(names.nodes, lists, names.title)
    for node, own in enumerate(lists):
        if not 1 <= len(own) <= MAX_STATES or (counts and counts[node] != len(own)):
            wanted = counts[node] if counts else f"1 to {MAX_STATES}"
            raise ValueError(
                f"node {names.shown(node)} needs {wanted} `state_names`, not {len(own)}"
            )
    return names, list(map(len, lists))


def plain_tables(
    tables: Any, names: Names, counts: list[int] | None, parents: Sequence[Sequence[int]]
) -> tuple[list[NDArray[np.float64]], list[int]]:
    """Return each node's table, and its number of states: `counts`, or else as its table has it."""
    arrays = []
    for node, table in enumerate(for_each_node(tables, names, "tables")):
        if frames.has_labels(table):
            raise ValueError(
                f"the table of node {names.shown(node)} has labels, which would be ignored: "
                "pass a plain array, in the order of the states"
            )
        try:
            arrays.append(np.atleast_1d(to_host(table).astype(np.float64, copy=False)))
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"the table of node {names.shown(node)} must be an array of numbers ({error})"
            ) from None
    counts = counts or [table.shape[-1] for table in arrays]
    for node, (own, table) in enumerate(zip(parents, arrays, strict=True)):
        shape = tuple(counts[member] for member in (*own, node))
        # Another shape suggests another order, unless it is a plain list of table rows.
        if table.shape not in (shape, (math.prod(shape[:-1]), shape[-1])):
            raise ValueError(
                f"the table of node {names.shown(node)} must have shape {shape}, an axis for each "
                f"parent in ascending order and then its own, not {table.shape}"
            )
    return arrays, counts
