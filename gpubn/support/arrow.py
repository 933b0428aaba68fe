"""NumPy arrays as Arrow arrays."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def as_arrow(
    kind: pa.DataType, length: int, values: NDArray[Any], children: Any = None
) -> pa.Array:
    """From the values' buffer, because pa.array would import pandas."""
    buffer = pa.py_buffer(np.ascontiguousarray(values).reshape(-1))
    return pa.Array.from_buffers(kind, length, [None, buffer], children=children)
