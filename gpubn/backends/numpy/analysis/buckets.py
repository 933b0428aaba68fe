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

import math
from collections.abc import Mapping, Sequence
from itertools import count
from string import ascii_letters
from typing import Any, NamedTuple

import numpy as np

from gpubn.backends.base import MISSING
from gpubn.backends.inference_loops import SCORE_UNIT, Arithmetic, CaseIndex, Evidence, Question
from gpubn.backends.numpy.analysis.bucket_tree import Bucket, BucketTree
from gpubn.backends.numpy.analysis.families import Cells
from gpubn.backends.numpy.analysis.posterior_draws import CELLS_AT_ONCE, choose_states, uniforms
from gpubn.backends.numpy.analysis.shared_graph import Encodings, SharedGraph
from gpubn.support.arrays import Bools, Doubles, Floats, Ints, slices

_TINIEST, _LOWEST = np.finfo(np.float64).smallest_subnormal, np.finfo(np.float64).min
_LARGE = 2**10
"""From this many entries, an operation takes longer to do than to start."""

_EVERY_STATE = slice(None)


def _total(weights: Doubles) -> Doubles:
    """Add state by state, as `np.sum` would round differently for different numbers of cases."""
    if 2 < len(weights) < weights.size and weights.flags.c_contiguous:
        return np.add.reduce(weights)  # along the slowest of several axes, this does the same
    total = weights[0] + weights[1]
    for state in range(2, len(weights)):
        total += weights[state]
    return total


def _combined(times: np.ufunc, product: Doubles, factor: Doubles) -> Doubles:
    """Combine two factors. A large product that is no view is overwritten, to spare memory."""
    spare = product.size >= _LARGE and product.base is None
    if spare and np.broadcast(product, factor).size == product.size:
        return times(product, factor, out=product)
    return times(product, factor, order="C")


def _remove_node(product: Doubles, arithmetic: Arithmetic) -> tuple[Doubles, Doubles, Doubles]:
    """From a product in logarithms, return weights that are not, their totals, and the message."""
    top = product.max(axis=0)
    if arithmetic == Arithmetic.BEST:
        return (weights := (product == top).astype(np.float64)), _total(weights), top
    weights = product - np.maximum(top, _LOWEST)
    totals = _total(np.exp(weights, out=weights))
    return weights, totals, np.log(totals) + top


class CaseGroup(NamedTuple):
    """The networks of a group's cases share a graph."""

    graph: SharedGraph
    cases: CaseIndex
    cells: Cells
    """The evidence is (nodes, cases)."""
    kept: Bools | None
    """The flags of the kept tables are (nodes, cases), or None if the cases are cut."""
    tables: Encodings
    owners: Ints | int
    """This says which of the networks of `tables` each case has, or all have."""


class NumpyBuckets:
    """This solves a group, all of whose cases know the nodes that the tree cuts out."""

    def __init__(
        self, group: CaseGroup, tree: BucketTree, evidence: Evidence, question: Question
    ) -> None:
        self._graph, self.cases, cells, self._kept, self._tables, self._owners = group
        self._cells, self._tree, self._evidence = cells, tree, evidence
        self._goes_back = question != Question.PROBABILITY
        # A node of one state is cut out even if it is not observed.
        self._known_states = cells * (cells != MISSING)
        self._weights: list[Doubles] = []
        self._totals: list[Doubles] = []

    def _cut_tables(self, arithmetic: Arithmetic) -> dict[int, Doubles]:
        """Return the tables without their known nodes. The last axis may have length 1."""
        tables, families, scopes = self._tables, self._graph.families, self._tree.scopes
        known, owners = self._known_states, self._owners
        cuts: list[Any] = known[:, 0].tolist()
        varying = set()
        if known.shape[1] > 1 and len(self._tree.order) < len(known):
            varying = set((known != known[:, :1]).any(axis=1).nonzero()[0].tolist())
            varying.difference_update(self._tree.order)
        for node in self._tree.order:
            cuts[node] = _EVERY_STATE
        cut_of, found = cuts.__getitem__, {}
        for node, scope in scopes.items():
            family, table = families[node], tables[arithmetic, node]
            if varying and not varying.isdisjoint(family):
                others = [member for member in family if member not in scope]
                table = table.transpose(*map(family.index, scope + others), -1)
                chosen = table[..., *known[others], owners]
                found[node] = np.ascontiguousarray(chosen)
                continue
            if len(scope) < len(family):
                table = table[tuple(map(cut_of, family))]
            if 1 < table.shape[-1] < known.shape[1]:
                table = table.take(owners, axis=-1)
            found[node] = table
        if self._kept is not None:
            self._leave_out(found, self._kept, float(arithmetic == Arithmetic.PLAIN))
        return found

    def _leave_out(self, tables: dict[int, Doubles], kept: Bools, one: float) -> None:
        """Replace a table by ones in the cases that do not keep it, or drop it if none does."""
        ever = kept.max(axis=1).tolist()
        for node in tables.keys() & np.flatnonzero(~kept.all(axis=1)).tolist():
            if ever[node] or self._goes_back:  # going back needs the weights of every step
                tables[node] = np.where(kept[node], tables[node], one)
            else:
                del tables[node]

    def _soft_factors(self, arithmetic: Arithmetic) -> dict[int, Doubles]:
        """Return a factor of shape (states, cases) for each node that has soft evidence."""
        evidence, nodes = self._evidence, list(self._evidence.soft_nodes)
        if not nodes:
            return {}
        weights = evidence.pick(evidence.log_weights, self.cases).transpose(1, 2, 0)
        weights = np.where(self._cells[nodes, None] == MISSING, weights, 0)
        if arithmetic == Arithmetic.PLAIN:
            weights = np.exp(weights)
        elif arithmetic == Arithmetic.BEST:
            weights = np.rint(weights * (SCORE_UNIT / math.log(2)))
        return {node: weights[at, : self._graph.states[node]] for at, node in enumerate(nodes)}

    def _allowed(self, node: int, arithmetic: Arithmetic) -> Doubles:
        """Return the evidence on a node as a factor of ones and zeros, (states, cases)."""
        cells, states = self._cells[node], np.arange(self._graph.states[node], dtype=np.uint8)
        allowed = ((cells == states[:, None]) | (cells == MISSING)).astype(np.float64)
        return allowed if arithmetic == Arithmetic.PLAIN else np.log(allowed)

    @np.errstate(divide="ignore", under="ignore")  # the logarithm of 0 is -inf
    def eliminate(self, arithmetic: Arithmetic, only: Bools | None = None) -> Doubles:
        """Solve every case, as picking out those in `only` would save little."""
        times, (nodes, cases) = _times(arithmetic), self._cells.shape
        self._weights, self._totals = [], []
        factors, soft = self._cut_tables(arithmetic), self._soft_factors(arithmetic)
        # In a cut case, no node that has a bucket is observed.
        observed = self._kept is not None and (self._cells.min(axis=1) != MISSING).tolist()
        plain = arithmetic == Arithmetic.PLAIN
        for step, bucket in enumerate(self._tree.buckets):
            on_node = soft.get(node := bucket[0])
            if observed and observed[node]:
                allowed = self._allowed(node, arithmetic)
                on_node = allowed if on_node is None else times(allowed, on_node)
            product = _product(bucket, factors, on_node, times)
            if product is None:
                continue
            if plain:
                weights = product
                totals = factors[nodes + step] = _total(product)
            else:
                weights, totals, factors[nodes + step] = _remove_node(product, arithmetic)
            if self._goes_back:
                self._weights.append(weights)
                self._totals.append(totals)

        whole = np.zeros(cases) + times.identity
        for number in self._tree.constants:
            if number in factors:
                times(whole, factors[number], whole)
        return np.log(whole) if plain else whole

    @np.errstate(all="ignore")  # an impossible case divides by 0
    def marginals(self, out: Floats, nodes: Sequence[int] | None) -> None:
        (first_message, cases), buckets = self._cells.shape, self._tree.buckets
        known = self._known_states if nodes is None else self._known_states[list(nodes)]
        found = np.zeros((len(known), out.shape[2], cases))
        if len(buckets) < first_message:  # or else no node is cut out
            found[...] = known[:, None] == np.arange(out.shape[2], dtype=np.uint8)[:, None]
        columns = dict(zip(range(first_message) if nodes is None else nodes, count()))
        wanted = self._steps_towards(nodes)
        posteriors = dict.fromkeys(self._tree.constants, np.ones(cases))
        for own in reversed(wanted):
            node, _, factors = buckets[step := own - first_message]
            # Where a total is 0, so is the separator's posterior.
            above, totals = posteriors.pop(own), self._totals[step]
            np.maximum(totals, _TINIEST, out=totals)
            shares = np.divide(above, totals, out=totals if totals.shape == above.shape else None)
            joint = _combined(np.multiply, self._weights[step], shares)
            del self._weights[step:], self._totals[step:]
            smallest = joint  # every message has the node's axis, so any gives its marginal
            for number, fit in reversed(factors):
                if number in wanted:
                    smallest = posteriors[number] = _sum_over(joint, fit[2])
            if node in columns:
                states = len(joint)
                target = found[columns[node], :states]
                np.add.reduce(smallest.reshape(states, -1, cases), 1, out=target)
        found /= np.add.reduce(found, 1, keepdims=True)
        out[...] = found.transpose(2, 0, 1)

    def _steps_towards(self, nodes: Sequence[int] | None) -> range | dict[int, None]:
        """Return, in order, the messages that lead from these nodes' buckets to the last ones."""
        first_message, buckets = len(self._cells), self._tree.buckets
        if nodes is None:
            return range(first_message, first_message + len(buckets))
        wanted, on_the_way = [], set(nodes)
        for own, (node, separator, _) in enumerate(buckets, first_message):
            if node in on_the_way:
                wanted.append(own)
                on_the_way.update(separator[:1])
        return dict.fromkeys(wanted)

    def best(self, out: Cells) -> None:
        # The number 0 takes the first of the best states.
        zeros = dict.fromkeys(self._tree.order, 0.0)
        out[...] = self._trace_back(np.arange(len(out)), zeros).T

    def draw(self, out: Cells, key: int, serials: Ints, draws: range) -> None:
        listed = out.reshape(-1, out.shape[-1])
        for part in slices(len(listed), out.shape[-1], CELLS_AT_ONCE):
            cases, numbers = divmod(np.arange(part.start, part.stop), len(draws))
            chances = uniforms(key, serials[cases], draws.start + numbers, self._tree.order)
            listed[part] = self._trace_back(cases, chances).T

    def _trace_back(self, cases: Ints, numbers: Mapping[int, Doubles | float]) -> Cells:
        """Return (nodes, cases), with each node's state chosen from its weights by its number."""
        values, shared = self._known_states.take(cases, axis=1), np.zeros_like(cases)
        steps = zip(self._tree.buckets[::-1], self._weights[::-1], strict=True)
        for (node, separator, _), weights in steps:
            setting = [values[other] for other in separator]
            chosen = weights[:, *setting, cases if weights.shape[-1] > 1 else shared]
            values[node] = choose_states(chosen, numbers[node])
        return values


def _times(arithmetic: Arithmetic) -> np.ufunc:
    return np.multiply if arithmetic == Arithmetic.PLAIN else np.add


def _product(
    bucket: Bucket, factors: dict[int, Doubles], on_node: Doubles | None, times: np.ufunc
) -> Doubles | None:
    """Multiply a bucket's factors, and use them up. Return None if every one was left out."""
    (_, separator, held), product, used = bucket, on_node, False
    if on_node is not None:
        product = on_node.reshape(len(on_node), *[1] * len(separator), -1)
    for number, (axes, spread, _) in held:
        if (factor := factors.pop(number, None)) is None:
            continue
        if axes:
            factor = factor.transpose(axes)
        if spread:
            factor = factor[spread]
        if product is None:
            product = factor[...]  # as a view it is never overwritten, and a message must not be
        elif product.size < _LARGE:
            product = times(product, factor, order="C")
        else:
            product = _combined(times, product, factor)
        used = True
    return product if used else None


def _sum_over(joint: Doubles, axes: tuple[int, ...]) -> Doubles:
    """Sum some axes away. `einsum` is slow to start, and far quicker over many short axes."""
    if not axes:
        return joint
    if joint.size < _LARGE:
        return np.add.reduce(joint, axes)
    every = ascii_letters[: joint.ndim]
    kept = "".join(letter for axis, letter in enumerate(every) if axis not in axes)
    return np.einsum(f"{every}->{kept}", joint)
