"""How a run's graphs are drawn: the space, the method, and the steps."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.moves import Cycle
from gpubn.graphs.space import Space
from gpubn.graphs.start import path, starts
from gpubn.random.keys import derive_key
from gpubn.support import bits
from gpubn.support.values import without_none

METHODS = ("auto", "exact", "chain", "paper")
MAX_STEPS = 4_000_000_000


@dataclass(frozen=True)
class GraphPlan:
    """This is all that graph k depends on, besides k. `gpubn.runs.methods` builds one."""

    space: Space
    method: str
    cycle: Cycle
    steps: int
    seed: int
    start: int = 0
    """A chain begins from this one of `gpubn.graphs.start.starts`. Only studies change it."""
    attempts: float = 1
    """An exact draw takes about this many attempts. That sizes batches, and changes no result."""
    draws_per_narrow: float | None = None
    """If wide graphs are drawn again, it takes about this many draws to get a narrow one."""

    @cached_property
    def key(self) -> int:
        """The key leaves out the steps, so that a longer chain carries on from a shorter one."""
        return derive_key(
            "graphs", self.seed, without_none(asdict(self.space)), self.method, self.start
        )

    @property
    def rejects(self) -> bool:
        """Say whether a limit on width is met by drawing again the graphs that break it."""
        return self.draws_per_narrow is not None

    def for_attempt(self, attempt: int) -> "GraphPlan":
        """Return the plan that a backend draws from. Unless graphs are rejected, it is this one."""
        if not self.rejects:
            return self
        seed = derive_key("attempt", self.key, attempt)  # unrelated to a run with no such limit
        return replace(self, space=self.space.without_width, seed=seed, draws_per_narrow=None)

    @property
    def relabels(self) -> bool:
        """Say whether a chain's last graph gets random labels, so it need only forget a shape."""
        return self.method == "chain" and self.space.max_width is None


@lru_cache(maxsize=4)
def start_planes(space: Space, method: str, start: int) -> NDArray[np.uint32]:
    """Return the chains' first graph, as a plane of parent sets and then one of child sets."""
    graph = path(space.nodes) if method == "paper" else next(islice(starts(space), start, None))
    return bits.pack(np.stack([graph, graph.T]))
