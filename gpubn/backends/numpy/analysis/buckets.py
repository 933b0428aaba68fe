"""Exact inference by bucket elimination. It mirrors kernels/analysis/buckets.cu.

The algorithm is Dechter's (1999, "Bucket elimination: a unifying framework for reasoning"). The
probability of some evidence is the product of all the tables, summed over the unobserved nodes.
Those sums are taken one node at a time, each over only the factors that mention the node;
`bucket_tree` says which those are. A step multiplies them into the bucket's *weights*, with 0 for
states that the evidence rules out, and sums the node away to leave a message for a later step. The
last message is the probability of the evidence.

For each setting of the separator, the weights are in proportion to the node's distribution given
that setting and the evidence. And the separator's nodes are all eliminated later. So the other
questions are answered by going back over the steps, from the last to the first:

- Drawing each node from its weights gives an exact draw from the posterior.
- With maxima in place of the sums, taking each node's best state gives the best assignment.
- A separator's posterior, times that distribution, is the posterior of the whole bucket. Its sums
  are the node's marginal, and the posterior of each separator that sent the bucket a message.

Every array has an axis for each of its nodes, and a last one for the cases.
"""

from collections.abc import Iterator
from functools import reduce
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.base import MISSING, Arithmetic, Evidence, NetworkArrays
from gpubn.backends.numpy.analysis.bucket_tree import Bucket
from gpubn.backends.numpy.common import philox
from gpubn.backends.numpy.common.philox import Purpose
from gpubn.support.arrays import Bools, Floats, Ints, slices

Doubles: TypeAlias = NDArray[np.float64]
Cells: TypeAlias = NDArray[np.uint8]

SCORE_UNIT = 2**32
"""BEST scores are whole numbers, this many to a bit. Doubles add any network's exactly."""

ROW_PART = 2**23
"""The part of the counter that gives each row of evidence a serial of its own."""

_TINIEST, _LOWEST = np.finfo(np.float64).smallest_subnormal, np.finfo(np.float64).min
_DRAWS_AT_ONCE = 2**15
_CELLS_AT_ONCE = 2**24


def _encoded(probabilities: Doubles, arithmetic: Arithmetic) -> Doubles:
    if arithmetic == Arithmetic.PLAIN:
        return probabilities
    if arithmetic == Arithmetic.LOGS:
        return np.log(probabilities)
    return np.rint(np.log2(probabilities) * SCORE_UNIT)


def _total(weights: Doubles) -> Doubles:
    """State by state, as `np.sum` would round differently for different numbers of cases."""
    return reduce(np.add, weights)


def _remove_node(product: Doubles, arithmetic: Arithmetic) -> tuple[Doubles, Doubles, Doubles]:
    """The bucket's weights, their totals, and its message. Weights are never logarithms."""
    if arithmetic == Arithmetic.PLAIN:
        return product, (totals := _total(product)), totals
    top = reduce(np.maximum, product)
    if arithmetic == Arithmetic.BEST:
        return (weights := (product == top).astype(np.float64)), _total(weights), top
    weights = product - np.maximum(top, _LOWEST)
    totals = _total(np.exp(weights, out=weights))
    return weights, totals, np.log(totals) + top


class NumpyBuckets:
    """Some cases whose networks share a graph."""

    def __init__(
        self, networks: NetworkArrays, tree: list[Bucket], evidence: Evidence, cases: range
    ) -> None:
        self.cases, self._networks, self._tree, self._evidence = cases, networks, tree, evidence
        self._first = cases.start // evidence.rows
        self._states: list[int] = networks.states[self._first].tolist()
        self._cells = evidence.of(cases)
        lowest, highest = self._cells.min(axis=1).tolist(), self._cells.max(axis=1).tolist()
        # A node that every case gives the same state keeps only that one, which shrinks each array
        # that it is in. Other evidence is one more factor, of ones and zeros.
        self._kept = [
            slice(low, low + 1) if low == high != MISSING else slice(0, states)
            for low, high, states in zip(lowest, highest, self._states, strict=True)
        ]
        self._varies = [low != high for low, high in zip(lowest, highest, strict=True)]
        self._weights: list[Doubles] = []
        self._totals: list[Doubles] = []

    def _tables(self, arithmetic: Arithmetic) -> list[Doubles]:
        """For each node, (entries, cases); or (entries, 1) if the cases are all of one network."""
        tables, rows = self._networks.tables, self._evidence.rows
        last, ends = self.cases[-1] // rows, self._networks.table_ends[self._first].tolist()
        entries = tables.probabilities[tables.offsets[self._first] : tables.offsets[last + 1]]
        entries = entries.reshape(-1, ends[-1]).T.astype(np.float64, order="C")
        starts = [0, *ends[:-1]]
        for node in np.flatnonzero(self._evidence.intervened):
            entries[starts[node] : ends[node]] = 1
        entries = _encoded(entries, arithmetic)
        if last > self._first and rows > 1:
            owners = np.arange(self.cases.start, self.cases.stop) // rows
            entries = entries.take(owners - self._first, axis=1)
        return [entries[start:end] for start, end in zip(starts, ends, strict=True)]

    def _allowed(self, bucket: Bucket) -> Doubles:
        """The evidence on the bucket's node, as a factor."""
        kept, cells = self._kept[bucket.node], self._cells[bucket.node]
        allowed = (cells == np.arange(kept.start, kept.stop)[:, None]) | (cells == MISSING)
        return allowed.reshape(-1, *[1] * len(bucket.separator), len(cells)).astype(np.float64)

    @np.errstate(divide="ignore", under="ignore")  # the logarithm of 0 is -inf
    def eliminate(self, arithmetic: Arithmetic, only: Bools | None = None) -> Doubles:
        times = np.multiply if arithmetic == Arithmetic.PLAIN else np.add
        tables, states_of, kept_of = self._tables(arithmetic), self._states, self._kept
        messages: list[Doubles] = []
        for step, bucket in enumerate(self._tree):
            factors = []
            if self._varies[bucket.node] or states_of[bucket.node] == 1:
                factors.append(_encoded(self._allowed(bucket), arithmetic))
            for node, family, axes, fit in bucket.tables:
                table = tables[node].reshape(*map(states_of.__getitem__, family), -1)
                table = table[tuple(map(kept_of.__getitem__, family))]
                factors.append(table.transpose(axes)[fit.spread])
            for sender, fit in bucket.messages:
                factors.append(messages[sender][fit.spread])
            product = factors[0]
            for factor in factors[1:]:
                product = times(product, factor, order="C")

            weights, totals, message = _remove_node(product, arithmetic)
            messages.append(message)
            if only is None:
                self._weights[step:], self._totals[step:] = [weights], [totals]
            else:
                self._weights[step] = np.where(only, weights, self._weights[step])
                self._totals[step] = np.where(only, totals, self._totals[step])
        logs = np.log(message) if arithmetic == Arithmetic.PLAIN else message
        return logs.repeat(len(self.cases) // len(logs))  # cases that are all alike have one answer

    @np.errstate(under="ignore")
    def marginals(self, out: Floats) -> None:
        cases = len(self.cases)
        found = np.zeros((*out.shape[1:], cases))
        posteriors = {len(self._tree) - 1: np.ones(cases)}
        for step in reversed(range(len(self._tree))):
            bucket = self._tree[step]
            # Where a total is 0, so is the separator's posterior.
            shares = posteriors.pop(step) / np.maximum(self._totals.pop(), _TINIEST)
            joint = np.multiply(self._weights.pop(), shares, order="C")
            for sender, fit in bucket.messages:
                posteriors[sender] = np.add.reduce(joint, fit.lacking) if fit.lacking else joint
            marginal = found[bucket.node, self._kept[bucket.node]]
            np.add.reduce(joint.reshape(len(joint), -1, cases), 1, out=marginal)
        out[...] = (found / found.sum(axis=1, keepdims=True)).transpose(2, 0, 1)

    def best(self, out: Cells) -> None:
        cases = np.arange(len(self.cases))
        zeros = (np.zeros(len(cases)) for _ in self._tree)  # they take the first of the best states
        out[:, 0] = self._trace_back(cases, zeros).T

    def draw(self, out: Cells, key: int, serials: Ints, draws: range) -> None:
        networks, rows = divmod(np.arange(self.cases.start, self.cases.stop), self._evidence.rows)
        words = philox.blocks(key, serials[networks], Purpose.POSTERIOR, rows, ROW_PART)
        case_serials, nodes = _joined(words[0], words[1]), len(self._tree)
        listed = out.reshape(-1, nodes)
        for part in slices(len(listed), 1, min(_DRAWS_AT_ONCE, _CELLS_AT_ONCE // nodes)):
            cases, numbers = divmod(np.arange(part.start, part.stop), len(draws))
            uniforms = _uniforms(key, case_serials[cases], draws.start + numbers)
            listed[part] = self._trace_back(cases, uniforms).T

    def _trace_back(self, cases: Ints, uniforms: Iterator[Doubles]) -> Cells:
        """(nodes, cases). A node takes the state in whose share of the weights its number falls."""
        values = np.empty((len(self._tree), len(cases)), np.uint8)
        steps = zip(reversed(self._tree), reversed(self._weights), uniforms, strict=False)
        for bucket, weights, uniform in steps:
            setting = tuple(values[other] for other in bucket.separator)
            lanes = np.minimum(cases, weights.shape[-1] - 1)
            sums = weights[:, *setting, lanes].cumsum(axis=0)
            values[bucket.node] = (sums <= uniform * sums[-1]).sum(axis=0)
        return values + np.array([kept.start for kept in self._kept], np.uint8)[:, None]


def _joined(low: NDArray[np.uint32], high: NDArray[np.uint32]) -> NDArray[np.uint64]:
    return high.astype(np.uint64) << np.uint64(32) | low


def _uniforms(key: int, serials: NDArray[np.uint64], draws: Ints) -> Iterator[Doubles]:
    """For one step after another, a multiple of 2^-52 for each draw. It can be 0, and not 1."""
    for pair in range(2**11):
        words = philox.blocks(key, serials, Purpose.POSTERIOR, draws, draws >> 32 << 11 | pair)
        yield from (_joined(words[::2], words[1::2]) >> 12) * 2.0**-52
