"""The hot loops of exact inference, and the words that both backends use for it.

A *case* is one network with one row of evidence, and is numbered network * rows + row. A node is
*free* in a case if it is unobserved and has several states. The other nodes are *known*.

A network is *cheap* if eliminating all its nodes takes few entries (`gpubn.backends.orders`). Its
cases are solved *whole*, side by side in one order. Every case of another network is *cut*: the
known nodes are taken out of its tables, so that the free ones fall into *components* that share no
table, and it gets an order of its own. The order settles ties and draws, so for those it depends on
nothing but the network and the row.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, IntEnum, auto
from typing import NamedTuple, Protocol, TypeAlias

from gpubn.support.arrays import Array, module_of

SCORE_UNIT = 2**32
"""BEST scores are whole numbers, this many to a bit. Doubles add any network's exactly."""

CaseIndex: TypeAlias = slice | Array
"""This has the numbers of some cases, in ascending order. An array of them is int64."""


class Arithmetic(IntEnum):
    """This says how inference multiplies probabilities, and removes a node from their product."""

    PLAIN = 0
    """It takes products and sums of doubles, which are quick and may underflow."""
    LOGS = 1
    """It takes the same products and sums, on logarithms."""
    BEST = 2
    """It takes maxima in place of sums, on logarithms rounded to whole numbers for exact ties."""


class Question(Enum):
    """This says what an elimination is for. The last two have answers that depend on its order."""

    PROBABILITY = auto()
    MARGINALS = auto()
    BEST = auto()
    DRAWS = auto()


class Likelihoods(NamedTuple):
    """In soft evidence, each of some nodes has a factor with a weight for each of its states."""

    nodes: Sequence[int]
    """No node is listed twice."""
    weights: Array
    """These float64 (networks or 1, rows or 1, listed nodes, states) are finite and at least 0.

    The last axis is long enough for each listed node, and is padded with 0.
    """


class Evidence(NamedTuple):
    """This is what a solver is told. Each array has the first axes (networks or 1, rows or 1)."""

    rows: int
    cells: Array
    """uint8 (..., nodes) holds each node's state, or MISSING."""
    kept: Array
    """bool (..., nodes) flags the tables that count. A node without its table has a state."""
    essential: Array | None
    """bool (..., nodes) flags some kept tables. Only their components need solving."""
    soft_nodes: Sequence[int]
    log_weights: Array
    """float64 (..., soft nodes, states) is at most 0. It counts only where a cell is MISSING."""

    def pick(self, array: Array, cases: CaseIndex) -> Array:
        """Return the item of such an array for each of the cases."""
        xp, listed = module_of(array), array.reshape(-1, *array.shape[2:])
        if isinstance(cases, slice):
            if array.shape[1] == self.rows and cases.stop <= len(listed):
                return listed[cases]
            cases = xp.arange(cases.start, cases.stop)
        return listed[(cases if array.shape[1] == self.rows else cases // self.rows) % len(listed)]


class Buckets(Protocol):
    """These solve a group of cases at once; see `gpubn.backends.numpy.analysis.buckets`.

    Each `out` is contiguous, with an item for each case. An impossible case's item means nothing.
    """

    cases: CaseIndex

    def eliminate(self, arithmetic: Arithmetic, only: Array | None = None) -> Array:
        """Return each case's log-probability, or with BEST a score. It is -inf if impossible.

        With flags in `only`, the other cases may keep their last elimination, and get no answer.
        """

    def marginals(self, out: Array, nodes: Sequence[int] | None) -> None:
        """Fill float32 (cases, those nodes or all, most states). It uses the elimination up."""

    def best(self, out: Array) -> None:
        """Fill uint8 (cases, nodes) with the best assignments, after an elimination with BEST."""

    def draw(self, out: Array, key: int, serials: Array, draws: range) -> None:
        """Fill uint8 (cases, draws, nodes) with posterior draws. Each case has a serial."""


class CasePlan(Protocol):
    """A plan gives each of some cases its order of elimination. It counts memory in entries."""

    solved: Array | None
    """bool (networks, rows, nodes) flags the tables that the groups multiply.

    With MARGINALS, it may also flag essential ones that were shown to leave the evidence possible.
    A cut case leaves out the components that are not essential, and may leave out any table with no
    free node. It may be None if the groups multiply every kept table.
    """

    too_wide: int | None
    """This is the first case that needs too many entries. If there is one, there are no groups."""

    def groups(self, most_entries: int) -> Iterator[Buckets]:
        """Yield every case once. A group takes about `most_entries` at most, or is one case."""


class Solver(Protocol):
    """A solver does exact inference on a batch of networks."""

    def cheap(self) -> Array:
        """Return bool (networks,), which flags the cheap networks."""

    def ancestors(self, nodes: Array, kept: Array) -> Array:
        """Return bool (networks, rows, nodes), with the flagged `nodes` and all their ancestors.

        `nodes` has that shape too. `kept` is as in `Evidence`, and other nodes have no parents.
        """

    def plan(self, evidence: Evidence, question: Question, most_entries: int) -> CasePlan:
        """Plan every case, unless one needs more than `most_entries`."""

    def draw_forward(
        self, drawn: Array, dropped: Array, key: int, serials: Array, draws: range
    ) -> None:
        """Complete uint8 (cases, draws, nodes), by drawing some nodes from their own tables.

        `dropped` is bool (networks, rows, nodes) and flags those nodes. Each case has a serial.
        """
