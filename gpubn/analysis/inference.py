"""Exact inference on a batch of networks, given rows of evidence.

`gpubn.analysis.relevance` explains which tables a question needs, and
`gpubn.backends.numpy.analysis.buckets` how they are solved. Each function raises TooWideError if
what the question leaves of some network does not fit in memory.
"""

import math
from collections.abc import Sequence

import numpy as np

from gpubn.analysis.case_blocks import blocks
from gpubn.analysis.inference_errors import ImpossibleEvidenceError, TooWideError
from gpubn.analysis.relevance import Draws, Observations, Query
from gpubn.backends import backend_of
from gpubn.backends.base import MISSING, Backend
from gpubn.backends.cell_draws import odd_numbers
from gpubn.backends.inference_loops import Question
from gpubn.support.arrays import Array, aligned_empty, module_of, slices
from gpubn.support.memory import check_memory
from gpubn.tables.layout import NetworkArrays

IMPOSSIBLE_CHOICES = ("raise", "nan")

_CELLS_AT_ONCE = 2**22

_SURELY_FREE = 2**25
"""A lone case asks what is free only if it needs more bytes, as asking can outlast solving it."""


def log_evidence(networks: NetworkArrays, seen: Observations) -> Array:
    """Return float64 (networks, rows): the log of each row's probability, or -inf if that is 0.

    With soft evidence, each assignment's probability is multiplied by its weights as they stand.
    """
    return _answers(networks, seen, Query(Question.PROBABILITY))


def marginals(
    networks: NetworkArrays, seen: Observations, most_states: int, nodes: Sequence[int] | None
) -> Array:
    """Return float32 (networks, rows, nodes, most_states), with 0 past a node's own states.

    `nodes` lists those that are wanted, each once and in any order. It is None for all.
    """
    shape = (seen.cells.shape[2] if nodes is None else len(nodes), most_states)
    return _answers(networks, seen, Query(Question.MARGINALS, nodes), shape, np.float32)


def joint(
    networks: NetworkArrays, seen: Observations, nodes: Sequence[int], shape: Sequence[int]
) -> Array:
    """Return float32 (networks, rows, *shape): the joint posterior of one or more distinct nodes.

    Each has an axis, as long as its most states in the batch, with 0 past its own. The joint is
    found from the probability of each row together with each setting of the nodes.
    """
    backend, count, rows = backend_of(networks.states), len(networks.states), seen.cells.shape[1]
    xp, settings = backend.xp, math.prod(shape)
    if not count * rows:
        return xp.zeros((count, rows, *shape), np.float32)
    needed = min(count * rows * settings, 10**299) * 28  # three doubles and a float for each
    check_memory(
        backend.free_bytes, needed, "the joint needs", "take fewer nodes, networks or rows"
    )

    logs = xp.empty((count, rows * settings), np.float64)
    for part in slices(rows * settings, networks.states.size, 4 * backend.analysis.cells_to_plan):
        numbers = xp.arange(part.start, part.stop)
        some, stride = seen.share(slice(None), numbers // settings), settings
        cells = xp.empty((count, len(numbers), seen.cells.shape[2]), np.uint8)
        cells[...] = some.cells
        allowed = xp.ones(cells.shape[:2], bool)
        for node, size in zip(nodes, shape, strict=True):
            stride //= size
            state, given = (numbers // stride % size).astype(np.uint8), cells[:, :, node]
            last = networks.states[:, node, None] - 1
            own = xp.where(given == MISSING, xp.minimum(state, last), given)
            allowed &= own == state
            cells[:, :, node] = own
        try:
            found = _answers(
                networks, some._replace(cells=cells), Query(Question.PROBABILITY, nodes)
            )
        except TooWideError as error:
            error.row = (part.start + error.row) // settings
            raise
        logs[:, part] = xp.where(allowed, found, -np.inf)

    logs = logs.reshape(count * rows, settings)
    tops = logs.max(axis=1)
    answers = aligned_empty(xp, logs.shape, np.float32)
    with np.errstate(invalid="ignore", under="ignore"):  # an impossible row gives NaN
        weights = xp.exp(logs - tops[:, None])
        answers[...] = weights / weights.sum(axis=1)[:, None]
    _mark_impossible(backend, tops, answers, seen.impossible, 0, rows)
    return answers.reshape(count, rows, *shape)


def most_probable(networks: NetworkArrays, seen: Observations) -> Array:
    """Return uint8 (networks, rows, nodes): the most probable assignment that agrees with a row."""
    return _answers(networks, seen, Query(Question.BEST), seen.cells.shape[2:], np.uint8)


def posterior_draws(
    networks: NetworkArrays, seen: Observations, key: int, serials: Array, draws: range
) -> Array:
    """Return uint8 (networks, rows, draws, nodes). `draws` are neighbouring numbers."""
    query = Query(Question.DRAWS, draws=Draws(key, _case_serials(serials, seen), draws))
    return _answers(networks, seen, query, (len(draws), seen.cells.shape[2]), np.uint8)


def check_width(networks: NetworkArrays, seen: Observations) -> None:
    """Raise the TooWideError that `most_probable` would, without the work of answering.

    No question needs more of a network.
    """
    backend = backend_of(networks.states)
    for _ in blocks(backend, networks, seen, Query(Question.BEST), backend.free_bytes()):
        pass


def _case_serials(serials: Array, seen: Observations) -> Array:
    """Return int64 (networks * rows,): a hash of each case's network, row number and evidence.

    So other evidence gets independent draws from the same key. Each of those numbers is multiplied
    by a fixed random one, and the products are summed modulo 2^64.
    """
    xp, (_, rows, nodes) = module_of(seen.cells), seen.cells.shape
    factors = odd_numbers(0, nodes + 2)
    hashes = _hashes(seen.cells, factors[2:]) + xp.arange(rows, dtype=np.int64) * factors[1]
    if soft := seen.likelihoods:
        for at, node in enumerate(soft.nodes):
            # Padding with zeros adds nothing, so its length does not matter.
            weights = xp.ascontiguousarray(soft.weights[:, :, at] + 0.0).view(np.uint32)
            hashes = hashes + _hashes(weights, odd_numbers(2 + node, weights.shape[2]))
    return (serials[:, None] * factors[0] + hashes).ravel()


def _hashes(values: Array, factors: Array) -> Array:
    """Return the sum of the values times the factors, along the last of three axes."""
    xp, listed = module_of(values), values.reshape(-1, len(factors))
    hashes, moved = xp.empty(len(listed), np.int64), xp.asarray(factors)
    for part in slices(len(listed), len(factors), _CELLS_AT_ONCE):
        hashes[part] = (listed[part] * moved).sum(axis=1)
    return hashes.reshape(values.shape[:2])


def _answers(
    networks: NetworkArrays,
    seen: Observations,
    query: Query,
    shape: tuple[int, ...] = (),
    dtype: type[np.generic] = np.float64,
) -> Array:
    """Return an answer of that shape for each case. For PROBABILITY, that is its logarithm."""
    backend, count, rows = backend_of(networks.states), len(networks.states), seen.cells.shape[1]
    size = count * rows * math.prod(shape) * np.dtype(dtype).itemsize
    if not size:
        return backend.xp.zeros((count, rows, *shape), dtype)
    free = _SURELY_FREE
    if count * rows > 1 or size > _SURELY_FREE // 16:
        remedy = "take fewer networks or rows at a time"
        free = check_memory(backend.free_bytes, size, "the answer needs", remedy)
    answers = aligned_empty(backend.xp, (count * rows, *shape), dtype)
    for block in blocks(backend, networks, seen, query, free, size):
        logs = block.solve(out := answers[block.cases])
        if query.question == Question.PROBABILITY:
            out[...] = logs
        else:
            _mark_impossible(backend, logs, out, seen.impossible, block.cases.start, rows)
    return answers.reshape(count, rows, *shape)


def _mark_impossible(
    backend: Backend, logs: Array, out: Array, impossible: str, first_case: int, rows: int
) -> None:
    if (first := backend.find_first(flags := logs == -np.inf)) is None:
        return
    if impossible == "raise":
        raise ImpossibleEvidenceError(*divmod(first_case + first, rows))
    out[backend.xp.flatnonzero(flags)] = MISSING if out.dtype == np.uint8 else np.nan
