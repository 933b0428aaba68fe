"""Joining a Dask cluster, or starting one on this machine."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import dask.config
from dask.system import CPU_COUNT
from distributed import Client, Nanny, Scheduler, SpecCluster

from gpubn.backends.cuda.probe import GpuUnavailableError, count_gpus
from gpubn.runs.cluster import preload
from gpubn.support.values import Number, whole_number

_LOOPBACK = "127.0.0.1"
_MOST_WORKERS = 1024
_SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_WORKER = 60


@contextmanager
def open_client(scheduler: str | None, workers: Number | None, backend: str) -> Iterator[Client]:
    """Connect to a cluster, or start one, and wait until it has a worker."""
    with ExitStack() as stack:
        stack.enter_context(_without_dask_logs())
        if scheduler is None:
            environments = worker_environments("auto" if workers is None else workers, backend)
            scheduler = stack.enter_context(local_cluster(environments)).scheduler_address
        client = stack.enter_context(_connect(scheduler))
        try:
            client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise ConnectionError(
                f"the Dask scheduler at {scheduler} has no workers: "
                f"start some with: dask worker {scheduler} --nthreads 1"
            ) from None
        yield client


@contextmanager
def _without_dask_logs() -> Iterator[None]:
    """Silence Dask, which logs errors that it either raises to us or recovers from."""
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client")]
    with ExitStack() as restoring:
        for logger in loggers:
            restoring.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield


def _connect(address: str) -> Client:
    if not address.strip():
        raise ValueError("`scheduler` is empty: pass an address such as tcp://HOST:8786")
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"`scheduler` {address} is not an address such as tcp://HOST:8786 ({error})"
        ) from error
    except OSError as error:
        raise ConnectionError(
            f"no Dask scheduler answers at {address}: check the address, and that it is running"
        ) from error


def worker_environments(workers: Number, backend: str) -> list[dict[str, str]]:
    """Return the environment of each local worker. GPUs are dealt out in turn."""
    automatic = str(workers).strip().lower() == "auto"
    count = None if automatic else whole_number("workers", workers, 1, _MOST_WORKERS)
    gpus = 0
    # Counted, not opened: in exclusive mode, a GPU that this process opens is lost to its worker.
    if backend != "numpy":
        try:
            gpus = count_gpus()
        except GpuUnavailableError:
            if backend == "cuda":
                raise
    if not gpus or (automatic and backend == "auto" and not _gpu_works()):
        return [{} for _ in range(count or CPU_COUNT)]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",") if visible else [str(gpu) for gpu in range(gpus)]
    return [{"CUDA_VISIBLE_DEVICES": names[at % gpus].strip()} for at in range(count or gpus)]


def _gpu_works() -> bool:
    """Try the GPU in another process, which has let go of it before any worker starts."""
    program = "from gpubn.backends.cuda.probe import find_gpu; find_gpu()"
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    trial = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | paths, capture_output=True
    )
    return trial.returncode == 0


@contextmanager
def local_cluster(environments: list[dict[str, str]]) -> Iterator[SpecCluster]:
    """Start a single-threaded process for each environment, on loopback, with no web pages."""
    local = {"host": _LOOPBACK, "dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
    worker = local | {
        "nthreads": 1,
        "memory_limit": 0,  # batches are sized from free memory, so Dask need not police it
        "preload": [preload.__name__],
        "silence_logs": logging.CRITICAL,
    }
    nannies: dict[Any, Any] = {
        name: {"cls": Nanny, "options": worker | {"env": environment}}
        for name, environment in enumerate(environments)
    }
    config: dict[str, Any] = {
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        # Dask's default makes malloc fetch each of NumPy's temporary arrays anew from the system.
        "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    }
    with (
        dask.config.set(config),
        SpecCluster(nannies, {"cls": Scheduler, "options": local | {"port": 0}}) as cluster,
    ):
        yield cluster
