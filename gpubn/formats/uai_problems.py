"""The evidence and answer files of the UAI inference competitions, which go beside a model's."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.base import MISSING

_ANSWERS = (".PR", ".MAR", ".MPE")
_ENDINGS = (".evid", *_ANSWERS)
"""Each is added to the name of the model's file."""


def files_beside(model: str) -> list[str]:
    """Name the evidence and the answers that may go with a file. Only a UAI model has any."""
    return [model + ending for ending in _ENDINGS] if model.lower().endswith(".uai") else []


def answers_to(model: str) -> list[str]:
    """Name those of `files_beside` that would be wrong for any other model."""
    return [name for name in files_beside(model) if name.endswith(_ANSWERS)]


class Problem(NamedTuple):
    """A problem is one network's evidence, with the exact answers."""

    evidence: NDArray[np.uint8]
    log_probability: float
    marginals: NDArray[np.float32]
    most_probable: NDArray[np.uint8]

    def texts(self, states: list[int]) -> dict[str, str]:
        """Return each file's text, by its ending. `states` has each node's number of states."""
        observed = np.flatnonzero(self.evidence != MISSING).tolist()
        pairs = [f"{node} {self.evidence[node]}" for node in observed]
        marginals = [
            f"{count} " + " ".join(f"{probability:.9g}" for probability in row[:count])
            for count, row in zip(states, self.marginals.tolist(), strict=True)
        ]
        texts = (
            _counted(pairs),
            f"PR\n{self.log_probability / math.log(10):.12g}\n",
            "MAR\n" + _counted(marginals),
            "MPE\n" + _counted(list(map(str, self.most_probable.tolist()))),
        )
        return dict(zip(_ENDINGS, texts, strict=True))


def _counted(items: list[str]) -> str:
    return " ".join([str(len(items)), *items]) + "\n"
