"""The posteriors of many cases as one CSV or Parquet file, with a row for each case."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from numpy.typing import NDArray

from gpubn.formats.written_names import csv_cells
from gpubn.model.network import Network
from gpubn.support.arrays import Floats
from gpubn.support.arrow import as_arrow
from gpubn.support.claims import new_file
from gpubn.support.files import Inputs


class Posteriors(NamedTuple):
    probabilities: Floats
    """The shape is (states of all the nodes that are written, cases)."""
    log_probs: NDArray[np.float64]
    """A case that has -inf is left blank, and so is a NaN here."""


def write_posteriors(
    pieces: Iterable[Posteriors],
    network: Network,
    nodes: list[int],
    path: Path,
    overwrite: bool,
    inputs: Inputs,
) -> None:
    """Write a column NODE=STATE for each state of `nodes`, and then one named log_prob."""
    ending = path.suffix.lower()
    if ending not in (".csv", ".parquet"):
        raise ValueError(f"the output's name must end in .csv or .parquet, and {path} does not")
    names, state_names = network.names, network.state_names
    headings = [f"{names[node]}={state}" for node in nodes for state in state_names[node]]
    [(commonest, uses)] = Counter(headings).most_common(1)
    if uses > 1:
        raise ValueError(f"two columns would be named {commonest!r}: rename a node or a state")
    schema = pa.schema([*((name, pa.float32()) for name in headings), ("log_prob", pa.float64())])
    with new_file(path, overwrite, inputs) as temporary, temporary.open("wb") as file:
        if ending == ".csv":
            file.write((",".join(csv_cells(schema.names)) + "\n").encode())
            options = pyarrow.csv.WriteOptions(include_header=False)
            writer = pyarrow.csv.CSVWriter(file, schema, write_options=options)
        else:
            writer = pyarrow.parquet.ParquetWriter(file, schema)
        with writer:
            for probabilities, log_probs in pieces:
                possible = log_probs != -np.inf
                arrays = [
                    as_arrow(pa.float32(), len(cells), cells, valid=possible)
                    for cells in probabilities
                ]
                known = np.isfinite(log_probs)
                arrays.append(as_arrow(pa.float64(), len(known), log_probs, valid=known))
                writer.write_batch(pa.RecordBatch.from_arrays(arrays, schema=schema))
