"""`count`: the number of graphs in a space."""

from typing import Unpack

from gpubn.graphs.counts import size_of
from gpubn.graphs.space import Space
from gpubn.model.keywords import SpaceOptions, spelled_out


@spelled_out
def count(**options: Unpack[SpaceOptions]) -> int:
    """Count the labelled graphs in a space exactly. The keywords are those of `gpubn.sample`.

    >>> count(nodes=4), count(nodes=5, max_parents=2)
    (446, 11605)

    Raises:
        ValueError: The space is empty, or its size is not known.
    """
    return size_of(Space.of(**options))
