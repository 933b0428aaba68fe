"""Reading a network's file."""

from gpubn.model.network import Network
from gpubn.support.files import PathName


def read(path: PathName, format: str | None = None) -> Network:
    raise ValueError(f"{path} is a file, not a gpubn store")
