"""Finding the tables that a question needs.

A node that is neither asked about, nor observed, nor an ancestor of such a node, is *dropped*: each
row of its table sums to 1, so summing it away would change nothing (Shachter 1986, "Evaluating
influence diagrams", where it is called barren). That holds even for a file whose rows miss 1 a
little, so that such a table cannot move the answer to a question that it has no part in.

What is left is cut at the evidence, and falls into components. One that holds no asked node can
only scale the answer, unless it makes the evidence impossible. For that it needs an observed node
whose table has a zero, so the other components are not solved at all. NumPy often spares even
those: see `gpubn.backends.numpy.analysis.witnesses`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpubn.backends.base import MISSING
from gpubn.backends.inference_loops import Evidence, Likelihoods, Question, Solver
from gpubn.support import bits
from gpubn.support.arrays import Array, module_of, share_of, slices
from gpubn.tables.layout import NetworkArrays, remembered, table_starts

_ENTRIES_AT_ONCE = 2**24


class Observations(NamedTuple):
    """These are checked rows of evidence, on the batch's device."""

    cells: Array
    """uint8 (networks or 1, rows, nodes) has MISSING in the cells that are not observed."""
    intervened: Array | None = None
    """bool (networks or 1, rows or 1, nodes) flags observed nodes whose own tables are left out."""
    likelihoods: Likelihoods | None = None
    impossible: str = "raise"
    """With "raise", the first row of probability 0 raises ImpossibleEvidenceError.

    With "nan", such a row's probabilities are NaN, and its states are MISSING.
    """

    def share(self, places: slice, rows: slice | Array) -> "Observations":
        """Return some rows of some networks."""

        def own(array: Array) -> Array:
            return module_of(array).ascontiguousarray(share_of(array, places, rows))

        cells, intervened, soft, impossible = self
        intervened = None if intervened is None else own(intervened)
        soft = soft and Likelihoods(soft.nodes, own(soft.weights))
        return Observations(own(cells), intervened, soft, impossible)


class Draws(NamedTuple):
    """These settle the random words of posterior draws. Each case of the batch has a serial."""

    key: int
    serials: Array
    numbers: range


class Query(NamedTuple):
    """A query is a question with its details."""

    question: Question
    asked: Sequence[int] | None = None
    """MARGINALS is of these nodes alone. PROBABILITY omits a factor that they cannot change."""
    draws: Draws | None = None


class Reduction(NamedTuple):
    """A reduction holds what a solver is told, and what it leaves to its caller."""

    evidence: Evidence
    dropped: Array | None
    """bool (networks, rows, nodes) flags the dropped nodes, unless there can be none."""
    log_scale: Array | None
    """float64 (networks, rows) is what the soft evidence adds to the solver's logarithms."""


def reduce(networks: NetworkArrays, solver: Solver, seen: Observations, query: Query) -> Reduction:
    xp, (count, nodes), cells = module_of(seen.cells), networks.states.shape, seen.cells
    soft_nodes = seen.likelihoods.nodes if seen.likelihoods else ()
    log_weights, log_scale = _scaled_weights(networks.states, cells, seen.likelihoods)
    kept = xp.asarray(np.ones((1, 1, nodes), bool)) if seen.intervened is None else ~seen.intervened
    dropped = essential = None

    if (wanted := _wanted_nodes(solver, cells, query)) is not None:
        observed = cells != MISSING
        if soft_nodes:
            observed = observed | _flags(cells, soft_nodes)
        starts = xp.empty((count, *cells.shape[1:]), bool)
        starts[...] = observed | wanted
        needed = solver.ancestors(starts, kept)
        cells, kept, dropped = cells * needed, kept & needed, ~needed
        if query.asked is not None:
            essential = _asked_tables(networks, cells, query.question, wanted)
            essential = kept & (essential | observed & _tables_with_zeros(networks)[:, None])
    evidence = Evidence(cells.shape[1], cells, kept, essential, soft_nodes, log_weights)
    return Reduction(evidence, dropped, log_scale)


def _flags(cells: Array, nodes: Sequence[int]) -> Array:
    """Return a flag for each node, on the device of `cells`."""
    flags = np.zeros(cells.shape[2], bool)
    flags[list(nodes)] = True
    return module_of(cells).asarray(flags)


def _wanted_nodes(solver: Solver, cells: Array, query: Query) -> Array | None:
    """Flag the nodes that must stay although unobserved, or return None if all of them must."""
    if query.question == Question.DRAWS:
        # Dropped nodes are drawn afterwards, from their tables. A cheap network has no need to.
        cheap = solver.cheap()
        return None if int(cheap.view(np.uint8).min()) else cheap[:, None, None]
    if query.question == Question.PROBABILITY or query.asked is not None:
        return _flags(cells, query.asked or ())
    return None


def _asked_tables(networks: NetworkArrays, cells: Array, question: Question, asked: Array) -> Array:
    """Flag a table in each component that the answer depends on."""
    if question == Question.MARGINALS:
        return asked & (cells == MISSING)
    # The asked nodes have states here, so each of their tables may be in another component.
    asked_parents = networks.parent_sets & bits.pack_sets(module_of(asked), asked)
    return (asked | (asked_parents.max(axis=2) != 0))[:, None]


@remembered
def _tables_with_zeros(networks: NetworkArrays) -> Array:
    """Return bool (networks, nodes)."""
    xp, entries = module_of(networks.states), networks.tables.probabilities
    found = xp.zeros(networks.states.size, bool)
    for part in slices(len(entries), 1, _ENTRIES_AT_ONCE):
        if len(zeros := xp.flatnonzero(entries[part] == 0)):
            starts = table_starts(networks.table_ends, networks.tables.offsets)
            earlier = xp.searchsorted(zeros, starts - part.start)
            found |= earlier[1:] > earlier[:-1]
    return found.reshape(networks.states.shape)


def _scaled_weights(
    states: Array, cells: Array, likelihoods: Likelihoods | None
) -> tuple[Array, Array | None]:
    """Return the logarithms of soft evidence whose largest weights are 1, and of their scale.

    An observed node has only the weight of its state, which so goes wholly into the scale.
    """
    xp = module_of(cells)
    if not likelihoods or not likelihoods.nodes:
        return xp.empty((1, 1, 1, 1), np.float64), None
    nodes, weights = xp.asarray(np.array(likelihoods.nodes)), likelihoods.weights
    each, own = xp.arange(weights.shape[3]), cells.take(nodes, axis=2)[..., None]
    allowed = (each < states.take(nodes, axis=1)[:, None, :, None]) & (
        (own == MISSING) | (own == each)
    )
    with np.errstate(divide="ignore"):
        logs = xp.log(xp.where(allowed, weights, 0.0))
    tops = logs.max(axis=3)
    scaled = logs - xp.where(tops == -np.inf, 0.0, tops)[..., None]
    # They are added in turn, as how `xp.sum` rounds depends on the number of cases.
    return scaled, sum(tops[:, :, at] for at in range(len(nodes)))
