"""`infer` for a table of cases: each one's marginals, straight into a file."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from gpubn.formats.posterior_files import Posteriors, write_posteriors
from gpubn.inputs.cases import evidence_in_parts
from gpubn.model import questions
from gpubn.model.batch import Batch
from gpubn.model.network import Network
from gpubn.support.arrays import Array, slices, to_host
from gpubn.support.progress import progress_bar
from gpubn.support.reports import Report

_PROBABILITIES_AT_ONCE = 2**22


def infer_cases(
    network: Network, batch: Batch, cases: Any, output: Path, overwrite: bool, progress: bool
) -> Report:
    """`batch` holds the network on the backend that is to solve it."""
    counts = {"cases": 0, "impossible": 0}
    parts = evidence_in_parts(network.batch, cases, "cases")
    first = next(parts)  # so that a file which cannot be read is refused before any is written

    def pieces() -> Iterator[Posteriors]:
        with progress_bar(progress, np.inf, "cases") as advance:
            for [rows] in chain([first], parts):
                each = network.nodes * int(network.states.max())
                for some in slices(len(rows), each, _PROBABILITIES_AT_ONCE):
                    piece = _posteriors(network, batch, rows[some])
                    counts["cases"] += len(piece.log_probs)
                    counts["impossible"] += int(np.isinf(piece.log_probs).sum())
                    advance(len(piece.log_probs))
                    yield piece

    write_posteriors(pieces(), network, output, overwrite)
    facts = {"network": batch.names.title or network.name, **counts, "output": str(output)}
    return Report(facts)


def _posteriors(network: Network, batch: Batch, rows: Array) -> Posteriors:
    with batch.selected():
        [log_probs] = to_host(questions.log_prob(batch, rows))
        possible = log_probs > -np.inf
        [marginals] = to_host(questions.marginals(batch, rows[possible], None))
    exists = np.arange(marginals.shape[-1]) < network.states[:, None]
    probabilities = np.zeros((exists.sum(), len(rows)), np.float32)
    probabilities[:, possible] = marginals[:, exists].T
    return Posteriors(probabilities, log_probs + 0.0)  # which turns -0 into 0
