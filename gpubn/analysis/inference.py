"""Exact inference on a batch of networks, given rows of evidence.

`gpubn.backends.numpy.analysis.buckets` explains the algorithm. In every function here `evidence` is
checked uint8 (networks or 1, rows, nodes), with MISSING in the cells that are not observed, and
neither the batch nor the rows are empty. `intervened` flags, on the host, the nodes whose own
tables are left out; every row must give those a state.
"""

import math
from collections.abc import Callable

import numpy as np

from gpubn.analysis.simulation import MAX_ROWS
from gpubn.backends import backend_of
from gpubn.backends.base import Arithmetic, Backend, Buckets, BucketTrees, Evidence, Question
from gpubn.backends.numpy.analysis import orders
from gpubn.support.arrays import Array, Bools, aligned_empty, module_of, slices, to_host
from gpubn.support.memory import check_room
from gpubn.tables.layout import NetworkArrays

_CELLS_HASHED_AT_ONCE = 2**22
_ENTRY_BYTES = 16
"""A double, and as much again for temporary arrays."""

_FAINT = -800 * math.log(2)
"""Evidence less probable than this is solved again, on logarithms.

An underflow loses under 2^-1022, and all that it is later multiplied by sums to about 1 at most
(2^59, if 4,096 tables each have rows that sum to 1.01). So above this bound, none can be seen.
"""


class ImpossibleEvidenceError(ValueError):
    """A row of evidence has probability 0. `network` is a place in the batch."""

    def __init__(self, network: int, row: int) -> None:
        super().__init__(network, row)
        self.network, self.row = network, row

    def __str__(self) -> str:
        return f"row {self.row} of the evidence is impossible in network {self.network}"


class TooWideError(ValueError):
    """One row of evidence would take too much memory. `network` is a place in the batch.

    `width` is its `induced_width`. `free_bytes` is at most 64 GiB, which is all that one row can
    use, and `needed_bytes` stops at about 10^300, so that it converts to a float.
    """

    def __init__(self, network: int, width: int, needed_bytes: int, free_bytes: int) -> None:
        super().__init__(network, width, needed_bytes, free_bytes)
        self.network, self.width = network, width
        self.needed_bytes, self.free_bytes = needed_bytes, free_bytes

    def __str__(self) -> str:
        return f"network {self.network}, of induced width {self.width:,}, is too wide to solve"


def log_evidence(
    networks: NetworkArrays, evidence: Array, intervened: Bools | None = None
) -> Array:
    """float64 (networks, rows): the log of each row's probability; -inf if it is impossible."""
    return _solve(networks, evidence, intervened, Question.PROBABILITY, (), np.float64, None)


def marginals(
    networks: NetworkArrays, evidence: Array, most_states: int, intervened: Bools | None = None
) -> Array:
    """float32 (networks, rows, nodes, most_states), with 0 past a node's own states."""

    def go_back(buckets: Buckets, out: Array) -> None:
        buckets.marginals(out)

    shape = (evidence.shape[2], most_states)
    return _solve(networks, evidence, intervened, Question.MARGINALS, shape, np.float32, go_back)


def most_probable(
    networks: NetworkArrays, evidence: Array, intervened: Bools | None = None
) -> Array:
    """uint8 (networks, rows, nodes): the most probable assignment that agrees with each row."""

    def go_back(buckets: Buckets, out: Array) -> None:
        buckets.best(out)

    shape = evidence.shape[2:]
    return _solve(networks, evidence, intervened, Question.BEST, shape, np.uint8, go_back)


def posterior_draws(
    networks: NetworkArrays,
    evidence: Array,
    key: int,
    serials: Array,
    draws: range,
    intervened: Bools | None = None,
) -> Array:
    """uint8 (networks, rows, draws, nodes). `draws` are neighbouring numbers."""
    if draws.step != 1 or draws.start < 0 or draws.stop > MAX_ROWS:
        raise ValueError(f"draws are numbered in turn, from 0 to {MAX_ROWS - 1:,}, not {draws}")
    case_serials = _case_serials(serials, evidence)

    def go_back(buckets: Buckets, out: Array) -> None:
        buckets.draw(out, key, case_serials[buckets.cases.start : buckets.cases.stop], draws)

    shape = (len(draws), evidence.shape[2])
    return _solve(networks, evidence, intervened, Question.DRAWS, shape, np.uint8, go_back)


def check_width(networks: NetworkArrays) -> None:
    """Raises the TooWideError that a question would, without the work of answering one."""
    _room_for_cases(networks, backend_of(networks.states).analysis.bucket_trees(networks), 0)


def _case_serials(serials: Array, evidence: Array) -> Array:
    """int64 (networks * rows,): a hash of each case's network, row number and cells.

    So other evidence gets independent draws from the same key. Each of those numbers is multiplied
    by a fixed random one, and the products are summed modulo 2^64.
    """
    xp, (_, rows, nodes) = module_of(evidence), evidence.shape
    factors = (np.random.Philox(0).random_raw(nodes + 2) | np.uint64(1)).view(np.int64)
    cells, of_cells = evidence.reshape(-1, nodes), xp.asarray(factors[2:])
    hashes = xp.empty(len(cells), np.int64)
    for part in slices(len(cells), nodes, _CELLS_HASHED_AT_ONCE):
        hashes[part] = (cells[part] * of_cells).sum(axis=1)
    by_row = hashes.reshape(-1, rows) + xp.arange(rows, dtype=np.int64) * factors[1]
    return (serials[:, None] * factors[0] + by_row).ravel()


def _solve(
    networks: NetworkArrays,
    cells: Array,
    intervened: Bools | None,
    question: Question,
    shape: tuple[int, ...],
    dtype: type[np.generic],
    go_back: Callable[[Buckets, Array], None] | None,
) -> Array:
    """An answer of that shape for each case: from `go_back`, or else its log-probability."""
    backend, (count, nodes) = backend_of(networks.states), networks.states.shape
    evidence = Evidence(cells, np.zeros(nodes, bool) if intervened is None else intervened)
    size = count * evidence.rows * math.prod(shape) * np.dtype(dtype).itemsize
    check_room(
        backend.free_bytes, size, "the answer needs", "take fewer networks or rows at a time"
    )
    trees = backend.analysis.bucket_trees(networks)
    free = _room_for_cases(networks, trees, size)

    answers = aligned_empty(backend.xp, (count * evidence.rows, *shape), dtype)
    most_entries = min(free // 2, backend.batch_bytes) // _ENTRY_BYTES
    for buckets in trees.groups(evidence, question, most_entries):
        logs = _eliminate(backend, buckets, question)
        out = answers[buckets.cases.start : buckets.cases.stop]
        if go_back is None:
            out[...] = logs
        elif (impossible := backend.find_first(logs == -np.inf)) is not None:
            raise ImpossibleEvidenceError(*divmod(buckets.cases[impossible], evidence.rows))
        else:
            go_back(buckets, out)
        del buckets  # its memory is the next group's
    return answers.reshape(count, evidence.rows, *shape)


def _eliminate(backend: Backend, buckets: Buckets, question: Question) -> Array:
    if question == Question.BEST:
        return buckets.eliminate(Arithmetic.BEST)
    logs = buckets.eliminate(Arithmetic.PLAIN)
    if backend.find_first(faint := logs < _FAINT) is None:
        return logs
    return backend.xp.where(faint, buckets.eliminate(Arithmetic.LOGS, faint), logs)


def _room_for_cases(networks: NetworkArrays, trees: BucketTrees, answer_bytes: int) -> int:
    """The bytes that the answer leaves. Raises TooWideError if some network needs more."""
    for wanted in (0, math.inf):  # before a refusal, the backend gives up all that it can spare
        free = max(0, backend_of(networks.states).free_bytes(wanted) - answer_bytes)
        most_entries = min(free // _ENTRY_BYTES, orders.MOST_ENTRIES)
        if (network := trees.first_too_wide(most_entries)) is None:
            return free
    assert network is not None
    parent_sets, states = networks.parent_sets[network], networks.states[network]
    width, entries = orders.difficulty(orders.Graph.of(to_host(parent_sets), to_host(states)))
    raise TooWideError(network, width, entries * _ENTRY_BYTES, most_entries * _ENTRY_BYTES)
