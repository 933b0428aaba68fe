"""What input is checked against."""

from types import ModuleType
from typing import Protocol

from gpubn.inputs.names import Names
from gpubn.support.arrays import Array, Ids


class BatchLike(Protocol):
    """This is the part of a `gpubn.model.batch.Batch` that gives input its meaning."""

    @property
    def names(self) -> Names: ...

    @property
    def ids(self) -> Ids: ...

    @property
    def states(self) -> Array: ...

    @property
    def nodes(self) -> int: ...

    @property
    def xp(self) -> ModuleType: ...

    def shown(self, place: int) -> str: ...

    def __len__(self) -> int: ...
