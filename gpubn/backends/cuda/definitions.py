"""What Python and CUDA must agree on, written out as CUDA. Every kernel source begins with it."""

from enum import IntEnum
from functools import cache

from gpubn.backends.base import MISSING
from gpubn.backends.inference_loops import Arithmetic
from gpubn.graphs.exact import Family
from gpubn.graphs.moves import Move
from gpubn.graphs.space import NODE_BITS
from gpubn.graphs.statistics import RAW_STATISTICS
from gpubn.random.philox import PART_BITS, Purpose
from gpubn.tables.prior import GRID

ENUMS: tuple[type[IntEnum], ...] = (Move, Purpose, Family, Arithmetic)
CONSTANTS = {
    "GRID": GRID,
    "MISSING": MISSING,
    "NODE_BITS": NODE_BITS,
    "NODE_MASK": 2**NODE_BITS - 1,
    "PART_BITS": PART_BITS,
    "STATISTICS": len(RAW_STATISTICS),
}


@cache
def shared_definitions() -> str:
    """Write the definitions. Statistics keep their Python names, as in `statistic::arcs`."""
    lines = [_enum(enum) for enum in ENUMS]
    lines.append(f"namespace statistic {{ enum {{ {', '.join(RAW_STATISTICS)} }}; }}")
    lines += [f"constexpr int {name} = {value};" for name, value in CONSTANTS.items()]
    return "".join(f"{line}\n" for line in lines)


def _enum(enum: type[IntEnum]) -> str:
    """Write an enum as C++.

    >>> _enum(Arithmetic)
    'enum Arithmetic { PLAIN = 0, LOGS = 1, BEST = 2 };'
    """
    members = ", ".join(f"{member.name} = {member.value}" for member in enum)
    return f"enum {enum.__name__} {{ {members} }};"
