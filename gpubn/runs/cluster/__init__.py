"""Running on Dask, which is imported only when a cluster is asked for."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from gpubn.runs.workers import ThisProcess, Workers
from gpubn.support.values import Number


@contextmanager
def open_workers(scheduler: str | None, workers: Number | None, backend: str) -> Iterator[Workers]:
    """Use the cluster at `scheduler`, a local one of `workers` processes, or this process."""
    if scheduler is None and workers is None:
        yield ThisProcess()
        return
    if scheduler is not None and workers is not None:
        raise ValueError("`scheduler` joins a cluster and `workers` starts one: pass only one")
    if find_spec("distributed") is None:
        raise ValueError('a cluster needs Dask: run pip install -e ".[dask]" in the gpubn folder')
    from gpubn.runs.cluster.connection import open_client
    from gpubn.runs.cluster.dask_workers import DaskWorkers

    with open_client(scheduler, workers, backend) as client:
        yield DaskWorkers(client)
