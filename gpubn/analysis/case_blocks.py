"""Solving a batch's cases a *block* at a time: some of its networks, with some of their rows.

All of a block's cases are planned, and refused if one is too wide, before any of them is solved.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpubn.analysis import relevance
from gpubn.analysis.inference_errors import TooWideError
from gpubn.analysis.relevance import Observations, Query, Reduction
from gpubn.backends import orders
from gpubn.backends.base import MISSING, Backend
from gpubn.backends.inference_loops import Arithmetic, Buckets, CasePlan, Question, Solver
from gpubn.support.arrays import Array, slices, to_host
from gpubn.tables.layout import NetworkArrays

_ENTRY_BYTES = 16
"""An entry takes a double, and as much again for temporary arrays."""

_CELL_BYTES = 64
"""A plan takes up to a quarter of this for each cell of evidence, and the groups need the rest."""

_FEWEST_ROWS = 4
"""Planning for a network takes about as much memory as it does for this many of its rows."""

_FAINT = -800 * math.log(2)
"""Evidence less probable than this is solved again, on logarithms.

An underflow loses under 2^-1022, and all that it is later multiplied by sums to about 1 at most
(2^59, if 4,096 tables each have rows that sum to 1.01). So above this bound, none can be seen.
"""


class Block(NamedTuple):
    """A block holds cases that are ready to be solved. Within it, they are numbered from 0."""

    backend: Backend
    cases: slice
    """This is where they are among the batch's cases."""
    networks: NetworkArrays
    query: Query
    solver: Solver
    reduction: Reduction
    plan: CasePlan
    most_entries: int

    def solve(self, out: Array) -> Array:
        """Fill `out` with each case's answer, and return float64 that is -inf if it is impossible.

        For PROBABILITY those are the answers, and `out` is left alone.
        """
        logs = self.backend.xp.empty(self.cases.stop - self.cases.start, np.float64)
        for buckets in self.plan.groups(self.most_entries):
            logs[buckets.cases] = self._eliminate(buckets)
            if self.query.question != Question.PROBABILITY:
                self._read_off(buckets, out)
            del buckets  # its memory is the next group's
        if self.query.draws and (dropped := self.reduction.dropped) is not None:
            key, serials, numbers = self.query.draws
            self.solver.draw_forward(out, dropped, key, serials[self.cases], numbers)
        for term in (self._looked_up(), self.reduction.log_scale):
            if term is not None:
                logs += term.ravel()
        return logs

    def _eliminate(self, buckets: Buckets) -> Array:
        if self.query.question == Question.BEST:
            return buckets.eliminate(Arithmetic.BEST)
        logs = buckets.eliminate(Arithmetic.PLAIN)
        if self.backend.find_first(faint := logs < _FAINT) is None:
            return logs
        return self.backend.xp.where(faint, buckets.eliminate(Arithmetic.LOGS, faint), logs)

    def _read_off(self, buckets: Buckets, out: Array) -> None:
        """Fill a group's share of `out`, after its elimination."""
        own = out[buckets.cases]
        if self.query.draws:
            key, serials, numbers = self.query.draws
            buckets.draw(own, key, serials[self.cases][buckets.cases], numbers)
        elif self.query.question == Question.BEST:
            buckets.best(own)
        else:
            buckets.marginals(own, self.query.asked)
        if not isinstance(buckets.cases, slice):  # then its share was a copy
            out[buckets.cases] = own

    def _looked_up(self) -> Array | None:
        """Score the tables that have no free node, as complete data is scored."""
        evidence, xp = self.reduction.evidence, self.backend.xp
        if self.plan.solved is None:
            return None
        counted = evidence.kept if evidence.essential is None else evidence.essential
        if self.backend.find_first(closed := counted & ~self.plan.solved) is None:
            return None
        # Other questions need only know whether a score is -inf, which takes an entry of 0.
        probabilities = self.networks.tables.probabilities
        if self.query.question != Question.PROBABILITY and float(probabilities.min()) > 0:
            return None
        cells = xp.ascontiguousarray(evidence.cells * (evidence.cells != MISSING))
        # A cell that is forced to its own state adds nothing to the score.
        forced = xp.ascontiguousarray(xp.where(closed, np.uint8(MISSING), cells))
        return self.backend.analysis.log_prob(self.networks, cells, forced)


def blocks(
    backend: Backend,
    networks: NetworkArrays,
    seen: Observations,
    query: Query,
    free: int,
    answer_bytes: int = 0,
) -> Iterator[Block]:
    """Yield the batch's cases in order. `free` is how many bytes the answer leaves."""
    (count, nodes), rows = networks.states.shape, seen.cells.shape[1]
    row_cells = nodes + (8 * seen.likelihoods.weights[0, 0].size if seen.likelihoods else 0)
    most_cells = min(backend.analysis.cells_to_plan, free // _CELL_BYTES)
    for places in slices(count, row_cells * max(rows, _FEWEST_ROWS), most_cells):
        some = _networks_at(networks, places)
        solver = backend.analysis.solver(some)
        for stretch in slices(rows, row_cells, most_cells):
            reduction = relevance.reduce(some, solver, seen.share(places, stretch), query)
            plan = solver.plan(reduction.evidence, query.question, _most_entries(free))
            # Before a refusal, the backend gives up all that it can spare.
            if plan.too_wide is not None:
                more = backend.free_bytes(math.inf) - answer_bytes
                if _most_entries(more) > _most_entries(free):
                    free = more
                    plan = solver.plan(reduction.evidence, query.question, _most_entries(free))
            first = places.start * rows + stretch.start
            if plan.too_wide is not None:
                network, row = divmod(first + plan.too_wide, rows)
                width, entries = _difficulty(some, reduction, plan, plan.too_wide)
                usable = _most_entries(free) * _ENTRY_BYTES
                needed = max(entries * _ENTRY_BYTES, usable + _ENTRY_BYTES)
                raise TooWideError(network, row, width, needed, usable)
            cases = slice(first, (places.stop - 1) * rows + stretch.stop)
            group_entries = free // 4 // _ENTRY_BYTES
            yield Block(backend, cases, some, query, solver, reduction, plan, group_entries)


def _most_entries(free_bytes: int) -> int:
    return min(free_bytes // _ENTRY_BYTES, orders.MOST_ENTRIES)


def _networks_at(networks: NetworkArrays, places: slice) -> NetworkArrays:
    parent_sets, states, tables, ends = networks
    if places == slice(0, len(states)):
        return networks
    own = tables.between(places.start, places.stop)
    return NetworkArrays(parent_sets[places], states[places], own, ends[places])


def _difficulty(
    networks: NetworkArrays, reduction: Reduction, plan: CasePlan, case: int
) -> tuple[int, int]:
    """Return the width and the entries of what is left of one case."""
    evidence, own = reduction.evidence, slice(case, case + 1)
    tables = evidence.kept if plan.solved is None else plan.solved
    cells, solved = (to_host(evidence.pick(each, own))[0] for each in (evidence.cells, tables))
    states = to_host(networks.states[case // evidence.rows])
    free = ((cells == MISSING) & (states > 1)).tolist()
    families = orders.families_of(to_host(networks.parent_sets[case // evidence.rows]))
    scopes = ([node for node in families[at] if free[node]] for at in solved.nonzero()[0].tolist())
    return orders.difficulty(orders.MoralGraph.of(states.tolist(), scopes))
