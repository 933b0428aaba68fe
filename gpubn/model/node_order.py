"""The same networks, with their nodes and states in another order."""

from dataclasses import replace

import numpy as np

from gpubn.inputs.names import Names
from gpubn.model.batch import Batch, concatenate
from gpubn.support import bits
from gpubn.support.arrays import Ints, running_totals, slices, spans
from gpubn.tables.prior import MAX_STATES

_ENTRIES_AT_ONCE = 2**20


def reordered(batch: Batch, names: Names, order: Ints | None = None) -> Batch:
    """Return the networks on the host, under `names`, with node `order[i]` as node i.

    Without an order, nodes are matched by name. States always are.
    """
    host, number = batch.to("numpy"), {name: at for at, name in enumerate(batch.names.nodes)}
    order = np.array([number[name] for name in names.nodes]) if order is None else order
    old_states = np.tile(np.arange(MAX_STATES), (batch.nodes, 1))
    if names.states and batch.names.states:
        for node, states in zip(order, names.states, strict=True):
            old_states[node, : len(states)] = list(map(batch.names.states[node].index, states))
    entries = len(host.tables.probabilities) / len(host) if host.tables else batch.nodes
    parts = slices(len(host), entries, _ENTRIES_AT_ONCE)
    return replace(concatenate([_moved(host[at], order, old_states) for at in parts]), names=names)


def _moved(batch: Batch, order: Ints, old_states: Ints) -> Batch:
    """Node `order[i]` becomes node i, and state `old_states[j, s]` of node j becomes state s."""
    (count, nodes), new_number = batch.states.shape, order.argsort()
    children, parents = bits.arcs_of(batch.parent_sets)
    firsts = children // nodes * nodes
    new_children = firsts + new_number[children - firsts]
    parent_sets = bits.sets_from_arcs(count, nodes, new_children, new_number[parents])
    graphs = replace(batch, parent_sets=parent_sets, states=batch.states.take(order, axis=1))
    if batch.tables is None:
        return graphs

    # Each table gets the same number of axes: its parents', then some of length 1, then its own.
    slots = np.arange(len(children)) - children.searchsorted(children)
    members = np.zeros((count * nodes, slots.max(initial=-1) + 2), np.int64)
    sizes = np.ones_like(members)
    members[children, slots], members[:, -1] = parents, np.tile(np.arange(nodes), count)
    sizes[children, slots] = batch.states.ravel()[firsts + parents]
    sizes[:, -1] = batch.states.ravel()
    spanned = sizes[:, ::-1].cumprod(axis=1)[:, ::-1]
    strides = spanned // sizes * (sizes > 1)
    ranks = new_number[members]
    ranks[:, -1] = nodes

    # Every axis in its new turn splits each run of entries into one for each of its states.
    owners = (np.arange(count)[:, None] * nodes + order).ravel()
    sources = running_totals(np, spanned[:, 0])[owners]
    for axes in ranks.argsort(axis=1).T:
        own = owners, axes[owners]
        lengths = sizes[own]
        states = old_states[members[own].repeat(lengths), spans(np.zeros_like(lengths), lengths)]
        sources = sources.repeat(lengths) + states * strides[own].repeat(lengths)
        owners = owners.repeat(lengths)
    entries = batch.tables.probabilities[sources]
    return replace(graphs, tables=replace(batch.tables, probabilities=entries))
