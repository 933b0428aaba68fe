"""What `infer` gives: one case's marginals as a table for people, or many cases' as a file."""

import math
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.analysis.inference_errors import TooWideError
from gpubn.backends.base import MISSING
from gpubn.formats.posterior_files import Posteriors, write_posteriors
from gpubn.inputs.cases import evidence_in_parts
from gpubn.model import questions
from gpubn.model.batch import Batch
from gpubn.model.network import Network
from gpubn.support.arrays import Array, Ints, slices, to_host
from gpubn.support.files import Inputs
from gpubn.support.progress import progress_bar
from gpubn.support.reports import Report, aligned, optional_library, printable

_PROBABILITIES_AT_ONCE = 2**22
_BAR_WIDTH = 20


class Posterior:
    """This is the outcome of `infer`. It prints as `gpubn infer` does.

    Attributes:
        marginals (dict): Each state's probability, by name, for each node that was asked for.
        given (dict): The evidence, by name.
        log_probability (float): The natural logarithm of the evidence's probability. It is NaN if
            it alone is too costly to find, as it can be when `nodes` is given.
        network (Network): The network that was asked.
        name (str): The name that the report gives it.
    """

    def __init__(
        self,
        network: Network,
        name: str,
        evidence: NDArray[np.uint8],
        log_probability: float,
        marginals: NDArray[np.float32],
        asked: list[int] | None = None,
    ) -> None:
        nodes = list(zip(network.names, network.state_names, strict=True))
        answered = nodes if asked is None else [nodes[node] for node in asked]
        self.network, self.name = network, name
        self.given = {
            name: states[state]
            for (name, states), state in zip(nodes, evidence, strict=True)
            if state != MISSING
        }
        self.log_probability = log_probability
        self.marginals = {
            name: dict(zip(states, row[: len(states)], strict=True))
            for (name, states), row in zip(answered, marginals.tolist(), strict=True)
        }

    def to_dict(self) -> dict[str, Any]:
        """Return what `gpubn infer --json` prints."""
        known = not math.isnan(self.log_probability)
        return {
            "network": self.name,
            "id": self.network.id,
            "given": self.given,
            "probability": math.exp(self.log_probability) if known else None,
            "log_probability": self.log_probability if known else None,
            "marginals": self.marginals,
        }

    def to_pandas(self) -> Any:
        """Return a `pandas.DataFrame` with the columns node, state and probability."""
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
            "log10 P": f"{self.log_probability / math.log(10):.6g}",
        }
        if math.isnan(self.log_probability):
            head["P(given)"] = head["log10 P"] = "too costly to find"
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


def infer_cases(
    network: Network,
    batch: Batch,
    asked: list[int] | None,
    cases: Any,
    output: Path,
    overwrite: bool,
    inputs: Inputs,
    progress: bool,
) -> Report:
    """Answer many cases into a file. `batch` is the network, on the backend that solves it."""
    counts = {"cases": 0, "impossible": 0}
    nodes = list(range(network.nodes)) if asked is None else asked
    each = len(nodes) * int(network.states.max())
    parts = evidence_in_parts(network.batch.titled(batch.names.title), cases, "cases")
    first = next(parts)  # so that a file which cannot be read is refused before any is written

    def pieces() -> Iterator[Posteriors]:
        with progress_bar(progress, np.inf, "cases") as advance:
            for rows in chain([first], parts):
                for some in slices(len(rows), each, _PROBABILITIES_AT_ONCE):
                    numbers = counts["cases"] + np.arange(some.stop - some.start)[None]
                    with batch.selected(), questions.explained(batch, has_rows=True, rows=numbers):
                        piece = _posteriors(batch, asked, network.states[nodes], rows[some])
                    counts["cases"] += len(piece.log_probs)
                    counts["impossible"] += int(np.isinf(piece.log_probs).sum())
                    if costly := int(np.isnan(piece.log_probs).sum()):
                        counts["without_log_prob"] = counts.get("without_log_prob", 0) + costly
                    advance(len(piece.log_probs))
                    yield piece

    write_posteriors(pieces(), network, nodes, output, overwrite, inputs)
    facts = {"network": batch.names.title or network.name, **counts, "output": str(output)}
    return Report(facts)


def _posteriors(batch: Batch, asked: list[int] | None, states: Ints, rows: Array) -> Posteriors:
    """Answer some cases. `states` has the number of states of each node that is answered."""
    [marginals] = to_host(questions.marginals(batch, rows, nodes=asked, impossible="nan"))
    log_probs = np.where(np.isnan(marginals[:, 0, 0]), -np.inf, affordable_log_probs(batch, rows))
    exists = np.arange(marginals.shape[-1]) < states[:, None]
    probabilities = np.ascontiguousarray(marginals[:, exists].T)
    return Posteriors(probabilities, log_probs + 0.0)  # which turns -0 into 0


def affordable_log_probs(batch: Batch, rows: Array) -> NDArray[np.float64]:
    """Return each row's log-probability under one network, or NaN if that is too costly to find.

    It needs all the ancestors of the evidence, which the marginals of some nodes may not.
    """
    try:
        return to_host(questions.log_prob(batch, rows))[0]
    except TooWideError:
        if len(rows) == 1:
            return np.array([np.nan])
    return np.concatenate([affordable_log_probs(batch, row[None]) for row in rows])
