"""Exact inference by bucket elimination. It mirrors kernels/analysis/buckets.cu.

The algorithm is Dechter's (1999, "Bucket elimination: a unifying framework for reasoning"). The
probability of some evidence is the product of all the tables, summed over the unobserved nodes.
Those sums are taken one node at a time, each over only the factors that mention the node;
`bucket_tree` says which those are. A step multiplies them into the bucket's *weights*, with 0 for
states that the evidence rules out, and sums the node away to leave a message for a later step. The
factors left at the end are over no nodes, and their product is the probability of the evidence.

For each setting of the separator, the weights are in proportion to the node's distribution given
that setting and the evidence. And the separator's nodes are all eliminated later. So the other
questions are answered by going back over the steps, from the last to the first:

- Drawing each node from its weights gives an exact draw from the posterior.
- With maxima in place of the sums, taking each node's best state gives the best assignment.
- A separator's posterior, times that distribution, is the posterior of the whole bucket. Its sums
  are the node's marginal, and the separator's posterior for each message in the bucket.

Every array has an axis for each of its nodes, and a last one for the cases.
"""

from itertools import accumulate, pairwise
from string import ascii_letters
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.base import MISSING, Arithmetic, Evidence
from gpubn.backends.numpy.analysis.bucket_tree import Bucket, BucketTree
from gpubn.random import philox
from gpubn.random.philox import Purpose
from gpubn.support.arrays import Bools, Floats, Ints, slices
from gpubn.tables.layout import NetworkArrays

Doubles: TypeAlias = NDArray[np.float64]
Cells: TypeAlias = NDArray[np.uint8]

SCORE_UNIT = 2**32
"""BEST scores are whole numbers, this many to a bit. Doubles add any network's exactly."""


_TINIEST, _LOWEST = np.finfo(np.float64).smallest_subnormal, np.finfo(np.float64).min
_LARGE = 2**10
"""From this many entries, an operation takes longer to do than to start."""

_CELLS_AT_ONCE = 2**20


def _encoded(probabilities: Doubles, arithmetic: Arithmetic) -> Doubles:
    if arithmetic == Arithmetic.PLAIN:
        return probabilities
    if arithmetic == Arithmetic.LOGS:
        return np.log(probabilities)
    return np.rint(np.log2(probabilities) * SCORE_UNIT)


def _total(weights: Doubles) -> Doubles:
    """State by state, as `np.sum` would round differently for different numbers of cases."""
    total = weights[0] + weights[1]
    for state in range(2, len(weights)):
        total += weights[state]
    return total


def _combined(times: np.ufunc, product: Doubles, factor: Doubles) -> Doubles:
    """A large product that is no view of another array is overwritten, as fresh memory is slow."""
    spare = product.size >= _LARGE and product.base is None
    if spare and np.broadcast(product, factor).size == product.size:
        return times(product, factor, out=product)
    return times(product, factor, order="C")


def _remove_node(product: Doubles, arithmetic: Arithmetic) -> tuple[Doubles, Doubles, Doubles]:
    """The bucket's weights, their totals, and its message. Weights are never logarithms."""
    if arithmetic == Arithmetic.PLAIN:
        return product, (totals := _total(product)), totals
    top = product.max(axis=0)
    if arithmetic == Arithmetic.BEST:
        return (weights := (product == top).astype(np.float64)), _total(weights), top
    weights = product - np.maximum(top, _LOWEST)
    totals = _total(np.exp(weights, out=weights))
    return weights, totals, np.log(totals) + top


class NumpyBuckets:
    """Some cases whose networks share a graph. They must agree on the tree's fixed nodes."""

    def __init__(
        self,
        networks: NetworkArrays,
        tree: BucketTree,
        evidence: Evidence,
        cases: range,
        cells: Cells,
    ) -> None:
        self.cases, self._networks, self._tree, self._evidence = cases, networks, tree, evidence
        self._cells = cells
        self._fixed = np.array(tree.fixed).nonzero()[0]
        # A node of one state is fixed even if it is not observed.
        self._fixed_states = self._cells[self._fixed, 0] % MISSING
        self._weights: list[Doubles] = []
        self._totals: list[Doubles] = []

    def _tables(self, arithmetic: Arithmetic) -> list[Doubles]:
        """Less their fixed nodes. The last axis has length 1 if the cases share a network."""
        tables, rows, graph = self._networks.tables, self._evidence.rows, self._tree.graph
        first, last = self.cases[0] // rows, self.cases[-1] // rows
        ends = [0, *self._networks.table_ends[first].tolist()]
        entries = tables.probabilities[tables.offsets[first] : tables.offsets[last + 1]]
        entries = entries.reshape(-1, ends[-1]).T.astype(np.float64, order="C")
        for node in self._evidence.intervened.nonzero()[0].tolist():
            entries[ends[node] : ends[node + 1]] = 1
        entries = _encoded(entries, arithmetic)
        if last > first and rows > 1:
            owners = np.arange(self.cases.start, self.cases.stop) // rows
            entries = entries.take(owners - first, axis=1)

        cuts: list[int | slice] = [slice(None)] * len(graph.states)
        for node, state in zip(self._fixed.tolist(), self._fixed_states.tolist(), strict=True):
            cuts[node] = state
        states_of, cut_of = graph.states.__getitem__, cuts.__getitem__
        return [
            entries[start:end].reshape(*map(states_of, family), -1)[tuple(map(cut_of, family))]
            for family, (start, end) in zip(graph.families, pairwise(ends), strict=True)
        ]

    def _allowed(self, bucket: Bucket) -> Doubles:
        """The evidence on the bucket's node, as a factor of ones and zeros."""
        states, cells = self._tree.graph.states[bucket.node], self._cells[bucket.node]
        allowed = (cells == np.arange(states)[:, None]) | (cells == MISSING)
        return allowed.reshape(-1, *[1] * len(bucket.separator), len(cells)).astype(np.float64)

    @np.errstate(divide="ignore", under="ignore")  # the logarithm of 0 is -inf
    def eliminate(self, arithmetic: Arithmetic, only: Bools | None = None) -> Doubles:
        times = np.multiply if arithmetic == Arithmetic.PLAIN else np.add
        observed = (self._cells.min(axis=1) != MISSING).tolist()
        if only is None or only.all():
            self._weights, self._totals, only = [], [], None
        factors = self._tables(arithmetic)
        for step, bucket in enumerate(self._tree.buckets):
            product = _encoded(self._allowed(bucket), arithmetic) if observed[bucket.node] else None
            for number, axes, spread, _ in bucket.factors:
                factor = factors[number].transpose(axes)[spread]
                product = factor if product is None else _combined(times, product, factor)
            assert product is not None
            weights, totals, message = _remove_node(product, arithmetic)
            factors.append(message)
            if only is None:
                self._weights.append(weights)
                self._totals.append(totals)
            else:
                self._weights[step] = np.where(only, weights, self._weights[step])
                self._totals[step] = np.where(only, totals, self._totals[step])

        whole = np.full(len(self.cases), times.identity, np.float64)
        for number in self._tree.constants:
            whole = times(whole, factors[number])
        return np.log(whole) if arithmetic == Arithmetic.PLAIN else whole

    @np.errstate(under="ignore")
    def marginals(self, out: Floats) -> None:
        cases, nodes, most_states = out.shape
        found = np.zeros((nodes, most_states, cases))
        found[self._fixed, self._fixed_states] = 1
        posteriors = dict.fromkeys(self._tree.constants, np.ones(cases))
        for own, bucket in reversed(list(enumerate(self._tree.buckets, nodes))):
            # Where a total is 0, so is the separator's posterior.
            shares = posteriors.pop(own) / np.maximum(self._totals.pop(), _TINIEST)
            joint = _combined(np.multiply, self._weights.pop(), shares)
            smallest = joint  # every message has the node's axis, so any gives its marginal
            for number, _, _, lacking in reversed(bucket.factors):
                if number >= nodes:
                    smallest = posteriors[number] = _sum_over(joint, lacking)
            states = len(joint)
            np.add.reduce(smallest.reshape(states, -1, cases), 1, out=found[bucket.node, :states])
        out[...] = (found / found.sum(axis=1, keepdims=True)).transpose(2, 0, 1)

    def best(self, out: Cells) -> None:
        zeros = np.zeros((len(self._tree.fixed), 1))  # they take the first of the best states
        out[...] = self._trace_back(np.arange(len(self.cases)), zeros).T

    def draw(self, out: Cells, key: int, serials: Ints, draws: range) -> None:
        case_serials, nodes = serials.view(np.uint64), out.shape[-1]
        listed = out.reshape(-1, nodes)
        for part in slices(len(listed), nodes, _CELLS_AT_ONCE):
            cases, numbers = divmod(np.arange(part.start, part.stop), len(draws))
            uniforms = _uniforms(key, case_serials[cases], draws.start + numbers, nodes)
            listed[part] = self._trace_back(cases, uniforms).T

    def _trace_back(self, cases: Ints, uniforms: Doubles) -> Cells:
        """(nodes, cases). A node takes the state in whose share of the weights its number falls."""
        values = np.zeros((len(self._tree.fixed), len(cases)), np.uint8)
        values[self._fixed] = self._fixed_states[:, None]
        for bucket, weights in zip(self._tree.buckets[::-1], self._weights[::-1], strict=True):
            setting = [values[other] for other in bucket.separator]
            chosen = weights[:, *setting, np.minimum(cases, weights.shape[-1] - 1)]
            *sums, total = accumulate(chosen)
            drawn = uniforms[bucket.node] * total
            for so_far in sums:
                values[bucket.node] += so_far <= drawn
        return values


def _sum_over(joint: Doubles, axes: tuple[int, ...]) -> Doubles:
    """`einsum` is slower to start than `sum`, and far quicker over many short axes."""
    if not axes:
        return joint
    if joint.size < _LARGE:
        return np.add.reduce(joint, axes)
    every = ascii_letters[: joint.ndim]
    kept = "".join(letter for axis, letter in enumerate(every) if axis not in axes)
    return np.einsum(f"{every}->{kept}", joint)


def _joined(low: NDArray[np.uint32], high: NDArray[np.uint32]) -> NDArray[np.uint64]:
    return high.astype(np.uint64) << np.uint64(32) | low


def _uniforms(key: int, serials: NDArray[np.uint64], draws: Ints, nodes: int) -> Doubles:
    """(nodes, draws): multiples of 2^-52, which can be 0 and not 1. Two nodes share a block."""
    pairs = np.arange(-(-nodes // 2))[:, None]
    words = philox.blocks(key, serials, Purpose.POSTERIOR, draws, draws >> 32 << 11 | pairs)
    halves = _joined(words[::2], words[1::2]) >> 12
    return (halves * 2.0**-52).swapaxes(0, 1).reshape(-1, len(draws))
