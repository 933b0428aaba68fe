"""Networks for the tests of inference, and their answers: gpubn's, and by brute force."""

import sys

import numpy as np

from gpubn.analysis import inference
from gpubn.analysis.relevance import Observations
from gpubn.backends.base import MISSING
from gpubn.backends.inference_loops import Likelihoods
from gpubn.inputs.names import Names
from gpubn.model.user_networks import network_from
from gpubn.support.arrays import to_host


def network(states, parents, tables):
    """A `Batch` of one. A table has its parents' axes as listed, and then its node's."""
    tables = [np.asarray(table, float) for table in tables]
    return network_from(Names.default(len(states)), states, parents, tables).batch


def awkward_network(rng, nodes, states=None, parents=None, coarse=False):
    """With zeros, tiny entries and table rows that miss 1; or if `coarse`, with many ties."""
    if states is None:
        states = rng.choice([1, 2, 2, 3, 5], nodes).tolist()
    if parents is None:
        order, density = rng.permutation(nodes), rng.random()
        parents = [[] for _ in order]
        for at, node in enumerate(order):
            parents[node] = order[:at][rng.random(at) < density][:3].tolist()
    tables = []
    for node, own in enumerate(parents):
        shape = [states[member] for member in (*own, node)]
        if coarse:
            tables.append(rng.multinomial(4, np.ones(shape[-1]) / shape[-1], shape[:-1]) / 4)
            continue
        table = rng.random(shape) * rng.choice([0, 1e-37, 1, 1, 1, 1], shape)
        table[table.max(axis=-1) < 1e-9] += rng.random(shape[-1])
        tables.append(table / table.sum(-1, keepdims=True) * rng.uniform(0.991, 1.009))
    return network(states, parents, tables)


def on(backend, array):
    return np.asarray(array) if backend == "numpy" else sys.modules["cupy"].asarray(array)


class Asker:
    """Puts questions to a batch on a backend, and brings the answers to the host."""

    def __init__(self, backend, batch, evidence, intervened=None, soft=None):
        """`intervened` flags nodes for every case, and `soft` is some nodes and their weights."""
        self.backend, self.batch, self.networks = backend, batch, batch.to(backend).arrays()
        self.seen = Observations(
            on(backend, np.asarray(evidence, np.uint8)),
            None if intervened is None else on(backend, intervened[None, None]),
            soft and Likelihoods(soft[0], on(backend, np.array(soft[1], float))),
        )

    def _ask(self, question, *arguments, **options):
        return to_host(question(self.networks, self.seen._replace(**options), *arguments))

    def log_evidence(self):
        return self._ask(inference.log_evidence)

    def marginals(self, nodes=None, **options):
        return self._ask(inference.marginals, int(self.batch.states.max()), nodes, **options)

    def joint(self, nodes, **options):
        shape = self.batch.states[:, nodes].max(axis=0).tolist()
        return self._ask(inference.joint, nodes, shape, **options)

    def most_probable(self, **options):
        return self._ask(inference.most_probable, **options)

    def draws(self, numbers=range(5), key=7, serials=None, **options):
        serials = on(self.backend, np.arange(len(self.batch)) if serials is None else serials)
        return self._ask(inference.posterior_draws, key, serials, numbers, **options)

    def check_width(self):
        inference.check_width(self.networks, self.seen)

    def everything(self):
        return self.log_evidence(), self.marginals(), self.most_probable(), self.draws()


def joint(batch, place, row=None, intervened=None):
    """The product of one network's tables, with 0 wherever the row of evidence disagrees."""
    states, nodes = batch.states[place].tolist(), batch.nodes
    entries = batch.tables.probabilities[batch.tables.offsets[place] :].astype(float)
    product = np.ones(states)
    for node in range(nodes):
        word = int(batch.parent_sets[place, node, 0])
        family = [parent for parent in range(nodes) if word >> parent & 1] + [node]
        shape = [states[member] for member in family]
        table, entries = np.split(entries, [np.prod(shape)])
        if intervened is None or not intervened[node]:
            product = np.einsum(product, range(nodes), table.reshape(shape), family, range(nodes))
        if row is not None and row[node] != MISSING:
            product = product * (np.indices(states, sparse=True)[node] == row[node])
    return product


def needed_joint(batch, place, row, intervened=None, asked=()):
    """As `joint`, over the asked and observed nodes and their ancestors. The rest stay at 0."""
    intervened = np.zeros(batch.nodes, bool) if intervened is None else intervened
    needed = (np.asarray(row) != MISSING) | np.isin(range(batch.nodes), asked)
    parents = batch.parent_sets[place, :, :1] >> np.arange(batch.nodes) & 1
    for _ in needed:
        needed = needed | parents[needed & ~intervened].any(axis=0)
    return joint(batch, place, np.where(needed, row, 0), intervened | ~needed)


def marginals_of(product, most_states):
    found = np.zeros((product.ndim, most_states))
    for node, states in enumerate(product.shape):
        found[node, :states] = np.einsum(product, range(product.ndim), [node]) / product.sum()
    return found


def possible_evidence(rng, batch, rows, share=0.4):
    """(networks, rows, nodes). Every possible assignment is as likely to be its source."""
    evidence = np.empty((len(batch), rows, batch.nodes), np.uint8)
    for place in range(len(batch)):
        evidence[place] = rng.choice(np.argwhere(joint(batch, place) > 0), rows)
    evidence[rng.random(evidence.shape) > share] = MISSING
    return evidence
