"""Exact inference on a batch of networks, given rows of evidence.

`gpubn.analysis.relevance` explains which tables a question needs, and
`gpubn.backends.numpy.analysis.buckets` how they are solved. The functions share these arguments:

- `evidence` is checked uint8 (networks or 1, rows, nodes), with MISSING in the cells that are not
  observed. Neither the batch nor the rows are empty.
- `intervened` flags, on the host, the nodes whose own tables are left out. Every row must give
  those a state.
- `likelihoods` is checked soft evidence, on the batch's device.
- `impossible` says what a row of probability 0 gets. With "raise", the first raises
  ImpossibleEvidenceError. With "nan", its probabilities are NaN, and its states are MISSING.

Each raises TooWideError if what the question leaves of some network does not fit in memory.
"""

import math
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from gpubn.analysis.case_blocks import blocks
from gpubn.analysis.inference_errors import ImpossibleEvidenceError, TooWideError
from gpubn.analysis.relevance import Draws, Query
from gpubn.analysis.simulation import MAX_ROWS
from gpubn.backends import backend_of
from gpubn.backends.base import MISSING, Backend
from gpubn.backends.inference_loops import Likelihoods, Question
from gpubn.support.arrays import Array, Bools, aligned_empty, module_of, slices
from gpubn.support.memory import check_room
from gpubn.tables.layout import NetworkArrays

Impossible: TypeAlias = Literal["raise", "nan"]
IMPOSSIBLE_CHOICES = ("raise", "nan")

_CELLS_AT_ONCE = 2**22

_SURELY_FREE = 2**25
"""A lone case asks what is free only if it needs more bytes, as asking can outlast solving it."""


def log_evidence(
    networks: NetworkArrays,
    evidence: Array,
    intervened: Bools | None = None,
    *,
    likelihoods: Likelihoods | None = None,
) -> Array:
    """Return float64 (networks, rows): the log of each row's probability, or -inf if that is 0.

    With soft evidence, each assignment's probability is multiplied by its weights as they stand.
    """
    return _answers(networks, Query(Question.PROBABILITY, evidence, intervened, likelihoods))


def marginals(
    networks: NetworkArrays,
    evidence: Array,
    most_states: int,
    intervened: Bools | None = None,
    *,
    nodes: Sequence[int] | None = None,
    likelihoods: Likelihoods | None = None,
    impossible: Impossible = "raise",
) -> Array:
    """Return float32 (networks, rows, nodes, most_states), with 0 past a node's own states.

    `nodes` lists those that are wanted, each once and in any order. It is not empty, and by default
    all are wanted.
    """
    query = Query(Question.MARGINALS, evidence, intervened, likelihoods, nodes)
    shape = (evidence.shape[2] if nodes is None else len(nodes), most_states)
    return _answers(networks, query, shape, np.float32, impossible)


def joint(
    networks: NetworkArrays,
    evidence: Array,
    nodes: Sequence[int],
    intervened: Bools | None = None,
    *,
    likelihoods: Likelihoods | None = None,
    impossible: Impossible = "raise",
) -> Array:
    """Return float32 (networks, rows, *states): the joint posterior of one or more distinct nodes.

    Each has an axis, as long as its most states in the batch, with 0 past its own. The joint is
    found from the probability of each row together with each setting of the nodes.
    """
    backend, count, rows = backend_of(networks.states), len(networks.states), evidence.shape[1]
    xp = backend.xp
    shape = [int(networks.states[:, node].max()) for node in nodes]
    settings = math.prod(shape)
    needed = min(count * rows * settings, 10**299) * 28  # three doubles and a float for each
    check_room(backend.free_bytes, needed, "the joint needs", "take fewer nodes, networks or rows")

    logs = xp.empty((count, rows * settings), np.float64)
    for part in slices(rows * settings, networks.states.size, 4 * backend.analysis.cells_to_plan):
        numbers = xp.arange(part.start, part.stop)
        own_rows, stride = numbers // settings, settings
        cells = xp.empty((count, len(numbers), evidence.shape[2]), np.uint8)
        cells[...] = evidence.take(own_rows, axis=1)
        allowed = xp.ones(cells.shape[:2], bool)
        for node, size in zip(nodes, shape, strict=True):
            stride //= size
            state, seen = (numbers // stride % size).astype(np.uint8), cells[:, :, node]
            own = xp.where(
                seen == MISSING, xp.minimum(state, networks.states[:, node, None] - 1), seen
            )
            allowed &= own == state
            cells[:, :, node] = own
        soft = likelihoods
        if soft and soft.weights.shape[1] > 1:
            soft = soft._replace(weights=soft.weights.take(own_rows, axis=1))
        try:
            found = _answers(networks, Query(Question.PROBABILITY, cells, intervened, soft, nodes))
        except TooWideError as error:
            row, sizes = (part.start + error.row) // settings, error.args[2:]
            raise TooWideError(error.network, row, *sizes) from None
        logs[:, part] = xp.where(allowed, found, -np.inf)

    logs = logs.reshape(count * rows, settings)
    tops = logs.max(axis=1)
    answers = aligned_empty(xp, logs.shape, np.float32)
    with np.errstate(invalid="ignore", under="ignore"):  # an impossible row gives NaN
        weights = xp.exp(logs - tops[:, None])
        answers[...] = weights / weights.sum(axis=1)[:, None]
    _mark_impossible(backend, tops, answers, impossible, 0, rows)
    return answers.reshape(count, rows, *shape)


def most_probable(
    networks: NetworkArrays,
    evidence: Array,
    intervened: Bools | None = None,
    *,
    likelihoods: Likelihoods | None = None,
    impossible: Impossible = "raise",
) -> Array:
    """Return uint8 (networks, rows, nodes): the most probable assignment that agrees with a row."""
    query = Query(Question.BEST, evidence, intervened, likelihoods)
    return _answers(networks, query, evidence.shape[2:], np.uint8, impossible)


def posterior_draws(
    networks: NetworkArrays,
    evidence: Array,
    key: int,
    serials: Array,
    draws: range,
    intervened: Bools | None = None,
    *,
    likelihoods: Likelihoods | None = None,
    impossible: Impossible = "raise",
) -> Array:
    """Return uint8 (networks, rows, draws, nodes). `draws` are neighbouring numbers."""
    if draws.step != 1 or draws.start < 0 or draws.stop > MAX_ROWS:
        raise ValueError(f"draws are numbered in turn, from 0 to {MAX_ROWS - 1:,}, not {draws}")
    own = Draws(key, _case_serials(serials, evidence, likelihoods), draws)
    query = Query(Question.DRAWS, evidence, intervened, likelihoods, draws=own)
    return _answers(networks, query, (len(draws), evidence.shape[2]), np.uint8, impossible)


def check_width(networks: NetworkArrays, evidence: Array | None = None) -> None:
    """Raise the TooWideError that `most_probable` would, without the work of answering.

    No question needs more of a network. By default, nothing is observed.
    """
    backend = backend_of(networks.states)
    if evidence is None:
        evidence = backend.xp.full((1, 1, networks.states.shape[1]), MISSING, np.uint8)
    query = Query(Question.BEST, evidence, None, None)
    for _ in blocks(backend, networks, query, backend.free_bytes()):
        pass


def _case_serials(serials: Array, evidence: Array, likelihoods: Likelihoods | None) -> Array:
    """Return int64 (networks * rows,): a hash of each case's network, row number and evidence.

    So other evidence gets independent draws from the same key. Each of those numbers is multiplied
    by a fixed random one, and the products are summed modulo 2^64.
    """
    xp, (_, rows, nodes) = module_of(evidence), evidence.shape
    factors = _odd_numbers(0, nodes + 2)
    hashes = _hashes(evidence, factors[2:]) + xp.arange(rows, dtype=np.int64) * factors[1]
    if likelihoods:
        for at, node in enumerate(likelihoods.nodes):
            # Padding with zeros adds nothing, so its length does not matter.
            weights = xp.ascontiguousarray(likelihoods.weights[:, :, at] + 0.0).view(np.uint32)
            hashes = hashes + _hashes(weights, _odd_numbers(2 + node, weights.shape[2]))
    return (serials[:, None] * factors[0] + hashes).ravel()


def _odd_numbers(seed: int, count: int) -> Array:
    return (np.random.Philox(seed).random_raw(count) | np.uint64(1)).view(np.int64)


def _hashes(values: Array, factors: Array) -> Array:
    """Return the sum of the values times the factors, along the last of three axes."""
    xp, listed = module_of(values), values.reshape(-1, len(factors))
    hashes, moved = xp.empty(len(listed), np.int64), xp.asarray(factors)
    for part in slices(len(listed), len(factors), _CELLS_AT_ONCE):
        hashes[part] = (listed[part] * moved).sum(axis=1)
    return hashes.reshape(values.shape[:2])


def _answers(
    networks: NetworkArrays,
    query: Query,
    shape: tuple[int, ...] = (),
    dtype: type[np.generic] = np.float64,
    impossible: Impossible = "raise",
) -> Array:
    """Return an answer of that shape for each case. For PROBABILITY, that is its logarithm."""
    backend, count, rows = backend_of(networks.states), len(networks.states), query.cells.shape[1]
    size = count * rows * math.prod(shape) * np.dtype(dtype).itemsize
    free = _SURELY_FREE
    if count * rows > 1 or size > _SURELY_FREE // 16:
        remedy = "take fewer networks or rows at a time"
        free = check_room(backend.free_bytes, size, "the answer needs", remedy)
    answers = aligned_empty(backend.xp, (count * rows, *shape), dtype)
    for block in blocks(backend, networks, query, free, size):
        logs = block.solve(out := answers[block.cases])
        if query.question == Question.PROBABILITY:
            out[...] = logs
        else:
            _mark_impossible(backend, logs, out, impossible, block.cases.start, rows)
    return answers.reshape(count, rows, *shape)


def _mark_impossible(
    backend: Backend, logs: Array, out: Array, impossible: Impossible, first_case: int, rows: int
) -> None:
    if (first := backend.find_first(flags := logs == -np.inf)) is None:
        return
    if impossible == "raise":
        raise ImpossibleEvidenceError(*divmod(first_case + first, rows))
    out[backend.xp.flatnonzero(flags)] = MISSING if out.dtype == np.uint8 else np.nan
