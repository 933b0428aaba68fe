"""Drawing tables again until all their arcs reach `min_strength`.

An arc's strength depends only on its child's table, and tables are independent. So keeping each
node's first strong table gives exactly the prior, conditioned on every arc being strong.
`gpubn.tables.tries` sets the rounds in which the candidates come.

The work is done on lists of tables, on their device. A table is known by its *owner*,
network * nodes + node.
"""

from collections.abc import Iterator
from types import ModuleType

import numpy as np

from gpubn.backends import first_true
from gpubn.backends.base import Backend
from gpubn.model.batch import Batch
from gpubn.random.constants import NODE_STRIDE
from gpubn.random.keys import derive_key
from gpubn.support import bits
from gpubn.support.arrays import (
    Array,
    end_within,
    numbers,
    repeated,
    running_totals,
    spans,
    to_host,
)
from gpubn.tables import tries
from gpubn.tables.layout import ListedTables

_BYTES_PER_ENTRY = 128
"""A step takes a fraction of that. Steps are kept short so that a refusal comes soon."""


def strengthen(backend: Backend, batch: Batch, starts: Array, nodes: Array | None = None) -> None:
    """Replace the weak tables, in place, in a batch that has just been drawn and is not yet shared.

    `starts` are its `table_starts`. Given `nodes`, only theirs are looked at.
    Raises FloorTooHighError.
    """
    owners, own_starts = backend.xp.arange(batch.states.size, dtype=np.int64), starts
    if nodes is not None:
        owners = owners.reshape(batch.states.shape)[:, nodes].ravel()
        own_starts = starts[owners]
    probabilities = batch.require_tables().probabilities
    listed = ListedTables(batch.parent_sets, batch.states, owners, probabilities, own_starts)
    weakest = backend.weakest_arcs(listed)
    weak = backend.xp.flatnonzero(~is_strong(weakest, batch.origin.prior.min_strength))
    if len(weak):
        rounds, owners = _Rounds(backend, batch, starts), owners[weak]
        rounds.refuse_the_hopeless(owners, weakest[weak])
        rounds.redraw(owners, 0)


def is_strong(strengths: Array, floor: float | None) -> Array:
    """Compare strengths with the floor itself, which float32 might round down."""
    return strengths.astype(np.float64) >= floor


class _Rounds:
    def __init__(self, backend: Backend, batch: Batch, starts: Array) -> None:
        self._backend, self._batch, self._starts = backend, batch, starts
        self._prior, self._states = batch.origin.prior, batch.states.ravel()
        self._serials = numbers(batch.serials(), backend.xp)

    def refuse_the_hopeless(self, owners: Array, weakest: Array) -> None:
        """Refuse tables with one state or a one-state parent, and large ones far too weak."""
        batch, states = self._batch, self._states[owners]
        if self._prior.fewest_states == 1:
            constant = bits.pack_sets(self._backend.xp, batch.states == 1)[owners // batch.nodes]
            parents = batch.parent_sets.reshape(batch.states.size, -1)[owners]
            self._refuse_any(owners, states == 1)
            self._refuse_any(owners, parents & constant != 0)
        table_rows = self._sizes(owners) // states
        self._refuse_any(owners, tries.is_hopeless(self._prior, table_rows, weakest))

    def redraw(self, owners: Array, round_number: int) -> None:
        """Redraw the owners' tables from this round on, until all are strong.

        Each step's tables are seen through before the next's, so a hopeless one is met early.
        """
        sizes = self._sizes(owners)
        self._refuse_any(owners, tries.is_spent(round_number, self._prior, sizes))
        counts = tries.candidates_in(round_number, self._prior, sizes)
        work = counts * (
            sizes * tries.work_per_entry(self._prior) + self._batch.parent_sets.shape[2]
        )
        for step in _steps(self._backend.xp, work, self._backend.batch_bytes // _BYTES_PER_ENTRY):
            still_weak = self._try(owners[step], sizes[step], counts[step], round_number)
            if len(still_weak):
                self.redraw(still_weak, round_number + 1)

    def _try(self, owners: Array, sizes: Array, counts: Array, round_number: int) -> Array:
        """Give each owner the first strong one of its candidates, and return those with none."""
        xp, batch = self._backend.xp, self._batch
        fresh = self._draw(owners, sizes * counts, round_number)
        firsts = running_totals(xp, counts)
        whose = repeated(xp.arange(len(owners), dtype=np.int64), counts)
        starts = running_totals(xp, sizes[whose])
        listed = ListedTables(batch.parent_sets, batch.states, owners[whose], fresh, starts)
        strong = is_strong(self._backend.weakest_arcs(listed), self._prior.min_strength)

        strong_before = running_totals(xp, strong)[firsts]
        found = strong_before[1:] > strong_before[:-1]
        lucky = xp.flatnonzero(found)
        if len(lucky):
            chosen, sizes = xp.flatnonzero(strong)[strong_before[lucky]], sizes[lucky]
            targets = spans(self._starts[owners[lucky]], sizes)
            batch.require_tables().probabilities[targets] = fresh[spans(starts[chosen], sizes)]
        return owners[xp.flatnonzero(~found)]

    def _draw(self, owners: Array, entries: Array, round_number: int) -> Array:
        """Draw each owner's candidates as one long table, of a network with no other node."""
        nodes, offsets = self._batch.nodes, running_totals(self._backend.xp, entries)
        networks = owners // nodes
        return self._backend.draw_tables(
            self._prior,
            derive_key("stronger", self._batch.origin.key, round_number),
            self._serials[networks] + (owners - networks * nodes) * NODE_STRIDE,
            self._states[owners].reshape(-1, 1),
            entries.astype(np.uint32).reshape(-1, 1),
            offsets,
            int(offsets[-1]),
        )

    def _sizes(self, owners: Array) -> Array:
        return self._starts[1:][owners] - self._starts[owners]

    def _refuse_any(self, owners: Array, flags: Array) -> None:
        """Refuse if any of the flags is set. Their first axis is the owners'."""
        if not (found := first_true(self._backend, flags)):
            return
        batch, (network, node) = self._batch, divmod(int(owners[found[0]]), self._batch.nodes)
        parents = bits.unpack_sets(np, to_host(batch.parent_sets[network, node]), batch.nodes)
        states = to_host(batch.states[network])
        described = f"node {batch.names.shown(node)} of {batch.shown(network)}"
        raise tries.refusal(self._prior, described, (*states[parents].tolist(), int(states[node])))


def _steps(xp: ModuleType, work: Array, most: int) -> Iterator[slice]:
    """Cut a list into runs that each take at most that much work, or hold one item."""
    totals, begin = running_totals(xp, work), 0
    while begin < len(work):
        end = end_within(xp, totals, begin, most)
        yield slice(begin, end)
        begin = end
