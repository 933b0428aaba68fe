"""`infer`: one network's exact marginals, as a table for people."""

import math
from dataclasses import replace
from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.base import MISSING
from gpubn.inputs.cases import Given, evidence_from
from gpubn.model import questions
from gpubn.model.network import Network
from gpubn.runs.sources import SourceLike, chosen_places, network_at, open_source, stem_of
from gpubn.support.arrays import to_host
from gpubn.support.reports import aligned, optional_library, printable
from gpubn.support.values import Number

_BAR_WIDTH = 20


class Posterior:
    """The outcome of `infer`. It prints as `gpubn infer` does."""

    def __init__(
        self,
        network: Network,
        name: str,
        evidence: NDArray[np.uint8],
        log_probability: float,
        marginals: NDArray[np.float32],
    ) -> None:
        nodes = list(zip(network.names, network.state_names, strict=True))
        self.network, self.name = network, name
        self.given = {
            name: states[state]
            for (name, states), state in zip(nodes, evidence, strict=True)
            if state != MISSING
        }
        """The evidence, by name."""
        self.log_probability = log_probability
        """Of the evidence."""
        self.marginals = {
            name: dict(zip(states, row[: len(states)], strict=True))
            for (name, states), row in zip(nodes, marginals.tolist(), strict=True)
        }
        """For each node, each state's probability."""

    def to_dict(self) -> dict[str, Any]:
        """What `gpubn infer --json` prints."""
        return {
            "network": self.name,
            "id": self.network.id,
            "given": self.given,
            "probability": math.exp(self.log_probability),
            "log_probability": self.log_probability,
            "marginals": self.marginals,
        }

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` with the columns node, state and probability."""
        rows = [(node, *each) for node, states in self.marginals.items() for each in states.items()]
        return optional_library("pandas", "to_pandas()").DataFrame(
            rows, columns=["node", "state", "probability"]
        )

    def __repr__(self) -> str:
        head = {
            "network": self.name,
            "given": ", ".join(f"{node}={state}" for node, state in self.given.items())
            or "nothing",
            "P(given)": f"{Decimal(self.log_probability).exp():.6g}",  # a float could underflow
        }
        states = chain.from_iterable(self.marginals.values())
        node_width = max(len(printable(node)) for node in ["node", *self.marginals])
        state_width = max(len(printable(state)) for state in ["state", *states])
        lines = [aligned(head), "", f"{'node':{node_width}}  {'state':{state_width}}  probability"]
        for node, marginal in self.marginals.items():
            shown = {self.given[node]: 1.0} if node in self.given else marginal
            for at, (state, probability) in enumerate(shown.items()):
                bar = "(given)" if node in self.given else "#" * round(_BAR_WIDTH * probability)
                number = f"{probability:.2e}" if 0 < probability < 1e-4 else f"{probability:.6f}"
                label, name = "" if at else printable(node), printable(state)
                lines.append(
                    f"{label:{node_width}}  {name:{state_width}}  {number:>11}  {bar}".rstrip()
                )
        return "\n".join(lines)


def infer(
    source: SourceLike, given: Given | None = None, *, index: Number = 0, backend: str = "auto"
) -> Posterior:
    """Every node's exact marginal in one network, by name, and the probability of the evidence.

    `source` is a network, a batch, a store or a network's file; `index` is the network's place.
    `given` is a dict, or one row of an array or a frame.

    >>> import gpubn
    >>> tables = [[0.8, 0.2], [[0.9, 0.1], [0.4, 0.6]]]
    >>> nets = gpubn.from_adjacency([[0, 1], [0, 0]], names=["rain", "wet"], tables=tables)
    >>> round(infer(nets, {"wet": 1}).marginals["rain"]["state1"], 6)
    0.6
    """
    held = open_source(source)
    network = network_at(held, chosen_places(held, index)[0])
    [rows] = evidence_from(network.batch, given).states
    if len(rows) != 1:
        raise ValueError(
            f"`given` must be one row, not {len(rows):,}: `marginals` takes any number"
        )
    evidence, batch, stem = rows[0], network.batch.to(backend), stem_of(held)
    if stem:  # errors name it as the table does; inside, many files call theirs "unknown"
        batch = replace(batch, names=replace(batch.names, title=stem))
    marginals = to_host(questions.marginals(batch, evidence, None))[0]
    observed = (evidence != MISSING).any()
    log_probability = to_host(questions.log_prob(batch, evidence[None])).item() if observed else 0.0
    return Posterior(network, stem or network.name, evidence, log_probability, marginals)
