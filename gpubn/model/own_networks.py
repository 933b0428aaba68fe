"""The states and tables that come with a user's graphs, when those are whole networks."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpubn.inputs import libraries
from gpubn.inputs.graphs import Graphs, Item
from gpubn.inputs.names import Names
from gpubn.model.batch import Batch, concatenate
from gpubn.model.node_order import reordered
from gpubn.model.user_networks import as_brought, network_from
from gpubn.support.arrays import Array, to_host
from gpubn.tables.prior import TablePrior

_WAY_OUT = "take them one at a time, or pass their adjacency matrices alone"


class Contents(NamedTuple):
    """This is what graphs bring besides their arcs, with nodes in the order of their names."""

    names: Names
    states: Array | None = None
    """This uint8 (count, nodes) is on the host."""
    networks: Batch | None = None
    """If they bring tables, this has them, as the user's own networks, numbered from 0."""


def contents_of(graphs: Graphs, with_tables: bool) -> Contents:
    """Gather what graphs bring. Unless `with_tables`, ignore tables, and states that clash."""
    parts = [_contents_of_item(item, graphs.names, with_tables) for item in graphs.items]
    batches = [part.networks for part in parts if part.networks is not None]
    if 0 < len(batches) < len(parts):
        raise ValueError(f"some of the graphs bring tables, and others do not: {_WAY_OUT}")
    state_names, *others = {part.names.states for part in parts}
    if others and with_tables:
        raise ValueError(
            "the networks of a batch share the names of their states, and these differ in those "
            f"names or in their order: {_WAY_OUT}"
        )
    if others or all(part.states is None for part in parts):
        return Contents(graphs.names)
    title, *other_titles = {part.names.title for part in parts}
    usual = TablePrior.of().most_states
    states = [
        np.full(item.matrices.shape[:2], usual, np.uint8) if part.states is None else part.states
        for item, part in zip(graphs.items, parts, strict=True)
    ]
    names = Names(graphs.names.nodes, state_names, None if other_titles else title)
    return Contents(names, np.concatenate(states), _joined(batches, names) if batches else None)


def _joined(batches: list[Batch], names: Names) -> Batch:
    whole = batches[0] if len(batches) == 1 else concatenate([one.to("numpy") for one in batches])
    return as_brought(replace(whole, names=names, ids=range(len(whole))))


def _contents_of_item(item: Item, names: Names, with_tables: bool) -> Contents:
    batch: Batch | None = item.batch
    if batch is not None:
        with batch.selected():
            own = Contents(batch.names, to_host(batch.states))
        batch = batch if with_tables and batch.tables else None
    elif described := libraries.describe(item.model, with_tables):
        own_names, states, parents, tables = described
        batch = None if tables is None else network_from(own_names, states, parents, tables).batch
        own = Contents(own_names, np.array([states], np.uint8))
    else:
        return Contents(names)
    if item.order is None:
        return own._replace(networks=batch)
    assert own.states is not None
    state_names = own.names.states and tuple(own.names.states[node] for node in item.order)
    moved = replace(names, states=state_names, title=own.names.title)
    return Contents(moved, own.states[:, item.order], batch and reordered(batch, moved, item.order))
