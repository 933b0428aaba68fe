"""`infer`: one network's exact marginals, for one case or for a file of them."""

from typing import overload

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.base import MISSING
from gpubn.formats.destination import inputs_of
from gpubn.formats.uai import read_evidence
from gpubn.inputs.cases import Given, evidence_from
from gpubn.inputs.node_sets import Nodes, asked_nodes
from gpubn.model import questions
from gpubn.model.batch import Batch
from gpubn.model.network import Network
from gpubn.runs.sources import SourceLike, chosen_places, network_at, open_source, stem_of
from gpubn.studies.posteriors import Posterior, affordable_log_probs, infer_cases
from gpubn.support.arrays import to_host
from gpubn.support.files import PathName, user_path
from gpubn.support.reports import Report
from gpubn.support.values import flag, name_list


@overload
def infer(
    source: SourceLike,
    given: Given | None = None,
    *,
    evidence: PathName | None = None,
    nodes: Nodes | None = None,
    index: int = 0,
    backend: str = "auto",
) -> Posterior: ...
@overload
def infer(
    source: SourceLike,
    *,
    cases: Given,
    path: PathName,
    nodes: Nodes | None = None,
    index: int = 0,
    backend: str = "auto",
    overwrite: bool = False,
    progress: bool = False,
) -> Report: ...
def infer(
    source: SourceLike,
    given: Given | None = None,
    *,
    evidence: PathName | None = None,
    cases: Given | None = None,
    path: PathName | None = None,
    nodes: Nodes | None = None,
    index: int = 0,
    backend: str = "auto",
    overwrite: bool = False,
    progress: bool = False,
) -> Posterior | Report:
    """Find the exact marginals of one network, by name, and the probability of the evidence.

    `source` is a network, a batch, a store or a network's file; `index` picks the network.
    `given` is a dict, or one row of an array or a frame. Instead, `evidence` may be the path
    of a file in the UAI competitions' format. `nodes`, a list or text such as "HR,BP", asks for
    only those marginals, and does only the work that they need.

    `cases` is a frame or the path of a CSV or Parquet file, of any length. Then `path` gets a row
    for each case, with a column NODE=STATE for each probability and one for `log_prob`. An
    impossible case has blanks, and the report that is returned counts those. With `nodes`,
    a `log_prob` that alone is too costly to find is blank too, and is counted apart.

    >>> import gpubn
    >>> tables = [[0.8, 0.2], [[0.9, 0.1], [0.4, 0.6]]]
    >>> nets = gpubn.from_adjacency([[0, 1], [0, 0]], names=["rain", "wet"], tables=tables)
    >>> round(infer(nets, {"wet": 1}).marginals["rain"]["state1"], 6)
    0.6
    """
    if (cases is None) != (path is None):
        raise ValueError("`cases` and path (-o) go together: the answers to cases go to a file")
    held = open_source(source)
    network = network_at(held, chosen_places(held, index)[0])
    host = network.batch.titled(stem_of(held))
    batch, asked = host.to(backend), _asked(host, nodes)
    [rows] = evidence_from(host, given).states
    if evidence is not None:
        if (rows != MISSING).any():
            raise ValueError("`given` and `evidence` both say what is observed: pass only one")
        rows = _row_from_file(network, evidence)[None]
    if path is not None:
        if (rows != MISSING).any():
            raise ValueError("`cases` cannot go with `given` or `evidence`: add a column for them")
        output = user_path(path)
        inputs = [*inputs_of(source), *inputs_of(cases), *inputs_of(evidence)]
        return infer_cases(
            network, batch, asked, cases, output, overwrite, inputs, flag("progress", progress)
        )
    if len(rows) != 1:
        raise ValueError(f"`given` must be one row, not {len(rows):,}: `cases` takes any number")
    seen = (rows != MISSING).any()
    with batch.selected():
        [marginals] = to_host(questions.marginals(batch, rows[0], nodes=asked))
        [log_probability] = affordable_log_probs(batch, rows).tolist() if seen else [0.0]
    name = host.names.title or network.name
    return Posterior(network, name, rows[0], log_probability, marginals, asked)


def _asked(batch: Batch, nodes: Nodes | None) -> list[int] | None:
    """Number the nodes that were asked for.

    Commas part the nodes in a text, unless it is all one node's name.
    """
    if isinstance(nodes, str) and nodes not in batch.names.nodes:
        nodes = name_list(nodes)
    return None if nodes is None else asked_nodes(batch, nodes)


def _row_from_file(network: Network, path: PathName) -> NDArray[np.uint8]:
    """Read a UAI evidence file. Its numbers are positions, whatever the states are named."""
    row = np.full(network.nodes, MISSING, np.uint8)
    for node, state in read_evidence(path).items():
        if node >= network.nodes:
            raise ValueError(f"{path} observes node {node}, and the last is {network.nodes - 1}")
        if state >= network.states[node]:
            last = network.states[node] - 1
            raise ValueError(f"{path} gives node {node} the state {state}, and its last is {last}")
        row[node] = state
    return row
