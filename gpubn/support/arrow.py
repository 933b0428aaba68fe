"""NumPy arrays as Arrow arrays."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def as_arrow(
    kind: pa.DataType,
    length: int,
    values: NDArray[Any],
    children: Any = None,
    valid: NDArray[np.bool_] | None = None,
) -> pa.Array:
    """Wrap the values' buffer, because pa.array would import pandas. Nulls are not `valid`."""
    buffer = pa.py_buffer(np.ascontiguousarray(values).reshape(-1))
    flags = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(kind, length, [flags, buffer], children=children)
