"""Drawing tables for graphs: those of a new run, or fresh ones for earlier networks."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gpubn.backends import backend_of, first_true
from gpubn.backends.base import Backend
from gpubn.model.batch import Batch, concatenate
from gpubn.model.keywords import table_law
from gpubn.model.origins import Redrawn
from gpubn.model.strong_tables import strengthen
from gpubn.support.arrays import Array, end_within, running_totals
from gpubn.support.memory import check_memory
from gpubn.support.values import Number, seed_or_fresh
from gpubn.tables.layout import Tables, table_starts
from gpubn.tables.prior import TablePrior
from gpubn.tables.sizes import ADVICE, MAX_ENTRIES, too_large


def checked_table_ends(backend: Backend, graphs: Batch) -> tuple[Array, Array, int]:
    """Return `Backend.table_ends`, each network's offset, and the number of entries in all."""
    ends = backend.table_ends(graphs.parent_sets, graphs.states)
    offsets = running_totals(backend.xp, ends[:, -1])
    total = int(offsets[-1])
    if total > MAX_ENTRIES and (huge := first_true(backend, ends[:, -1] > MAX_ENTRIES)):
        raise too_large(f"network {graphs.ids[huge[0]]} has")
    return ends, offsets, total


def with_tables(
    backend: Backend, graphs: Batch, most_entries: int, all_held: bool = False
) -> Iterator[Batch]:
    """Draw the tables that the graphs' origin calls for.

    They come in batches of at most `most_entries`, or else of one network. `all_held` says that the
    caller will keep and join them.
    """
    xp, origin, serials = backend.xp, graphs.origin, graphs.serials()
    ends, offsets, total = checked_table_ends(backend, graphs)
    if all_held:
        remedy = f"take fewer networks at a time, or {ADVICE}"
        check_memory(backend.free_bytes, 8 * total, "the tables need", remedy)

    begin = drawn = 0
    while begin < len(graphs):
        end, through = len(graphs), total
        if total - drawn > most_entries:
            end = end_within(xp, offsets, begin, most_entries)
            through = int(offsets[end])
        part = graphs[begin:end]
        own_offsets = offsets[begin : end + 1] - drawn if len(part) < len(graphs) else offsets
        layout = part.states, ends[begin:end], own_offsets, through - drawn
        entries = backend.draw_tables(origin.prior, origin.key, serials[begin:end], *layout)
        part = replace(part, tables=Tables(entries, own_offsets, on_grid=True))
        if origin.prior.min_strength:
            strengthen(backend, part, table_starts(ends[begin:end], own_offsets))
        yield part
        begin, drawn = end, through


def with_all_tables(graphs: Batch) -> Batch:
    backend = backend_of(graphs.states)
    return concatenate(list(with_tables(backend, graphs, backend.free_bytes(), all_held=True)))


def redrawn_origin(
    earlier: Batch,
    law: Mapping[str, Any],
    seed: Number | None,
    nodes: tuple[int, ...] | None,
) -> Redrawn:
    """Build an origin on the earlier one, so that redrawing with one seed changes tables."""
    states = earlier.origin.prior.fewest_states, earlier.origin.prior.most_states
    return Redrawn(
        nodes=earlier.nodes,
        prior=TablePrior.for_states(*states, **(law or table_law(earlier.origin.settings()))),
        seed=seed_or_fresh(seed),
        keyed_by_graph=earlier.origin.keyed_by_graph,
        source=earlier.origin.key,
        redrawn_nodes=nodes,
    )


def redraw(earlier: Batch, origin: Redrawn) -> Batch:
    """Give the same networks the fresh tables that `origin` calls for."""
    relabelled, nodes = replace(earlier, origin=origin), origin.redrawn_nodes
    if not len(earlier):
        xp = earlier.xp
        return replace(
            relabelled, tables=Tables(xp.zeros(0, np.float32), xp.zeros(1, np.int64), True)
        )
    if nodes is None:
        return with_all_tables(replace(relabelled, tables=None))
    return replace(relabelled, tables=_replace_some(relabelled, nodes) if nodes else earlier.tables)


def _replace_some(batch: Batch, nodes: tuple[int, ...]) -> Tables:
    """Draw the chosen tables as if they were all that the networks had, and splice them in."""
    backend, xp, origin = backend_of(batch.states), batch.xp, batch.origin
    _, states, old, ends = batch.arrays()
    check_memory(
        backend.free_bytes, 3 * old.nbytes, "redrawing needs", "take fewer networks at a time"
    )
    old_starts = table_starts(ends, old.offsets)
    sizes = (old_starts[1:] - old_starts[:-1]).reshape(states.shape)

    chosen = xp.asarray(np.array(nodes))
    starts = running_totals(xp, xp.ascontiguousarray(sizes[:, chosen]))
    offsets = xp.ascontiguousarray(starts[:: len(nodes)])
    chosen_ends = (starts[1:].reshape(len(batch), -1) - offsets[:-1, None]).astype(np.uint32)
    layout = xp.ascontiguousarray(states[:, chosen]), chosen_ends, offsets, int(offsets[-1])
    fresh = backend.draw_tables(origin.prior, origin.key, batch.serials(), *layout)

    sources = old_starts[:-1].reshape(states.shape).copy()
    sources[:, chosen] = starts[:-1].reshape(len(batch), -1) + len(old.probabilities)
    both = xp.concatenate([old.probabilities, fresh])
    spliced = replace(old, probabilities=backend.copy_spans(both, sources.ravel(), old_starts))
    if origin.prior.min_strength:
        strengthen(backend, replace(batch, tables=spliced), old_starts, chosen)
    return spliced
