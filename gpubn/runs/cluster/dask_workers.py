"""Doing the parts of a run on a Dask cluster."""

import pickle
import platform
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

import cloudpickle
from distributed import Client, Future, KilledWorker, as_completed
from distributed.comm.core import CommClosedError

from gpubn import __version__
from gpubn.random import keys
from gpubn.runs.workers import AnyJob, Job, Result
from gpubn.support.arrays import cut
from gpubn.support.progress import Progress, no_progress

_TASKS_IN_FLIGHT_PER_THREAD = 2
_TASKS_PER_THREAD = 16
_MOST_BATCHES_PER_TASK = 32


class DaskWorkers:
    """These are a cluster's workers. This process may have no device, and looks for none."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def device_facts(self, job: Job) -> dict[str, Any]:
        found = self._ask_every_worker(job.device_facts)
        devices = Counter(facts["device"] for facts in found)
        return {
            "backend": " and ".join(sorted({facts["backend"] for facts in found})),
            "device": ", ".join(
                f"{name} ({count} worker{'s' * (count > 1)})" for name, count in devices.items()
            ),
            "why_not_gpu": next(filter(None, (facts["why_not_gpu"] for facts in found)), None),
            "workers": len(found),
        }

    def split(self, job: AnyJob) -> Iterable[AnyJob]:
        """Cut a job into parts that fill a device, yet share out evenly and lose little.

        The weakest worker decides: a task sized for a GPU could take a worker without one hours.
        """
        batch = min(self._ask_every_worker(job.networks_at_once))
        each = -(-len(job.networks) // self._threads())
        batches = min(max(1, each // (batch * _TASKS_PER_THREAD)), _MOST_BATCHES_PER_TASK)
        return map(job.part, cut(job.networks, min(each, batch * batches)))

    def map(
        self,
        task: Callable[[AnyJob, Progress], Result],
        parts: Iterable[AnyJob],
        progress: Progress,
    ) -> Iterator[Result]:
        waiting = iter(parts)
        sizes: dict[Future[Any], int] = {}
        finished = as_completed(loop=self._client.loop)
        with _plain_errors():
            while True:
                room = _TASKS_IN_FLIGHT_PER_THREAD * self._threads() - len(sizes)
                for part in islice(waiting, max(0, room)):
                    call = _sealed(partial(task, part, no_progress))
                    future = self._client.submit(_perform, *call, pure=False)
                    sizes[future] = len(part.networks)
                    finished.add(future)
                if not sizes:
                    return
                future = next(finished)
                result = future.result()
                progress(sizes.pop(future))
                future.release()
                yield result

    def _threads(self) -> int:
        """Count the cluster's threads anew, since workers come and go."""
        with _plain_errors():
            return max(1, sum(self._client.nthreads().values()))

    def _ask_every_worker(self, question: Callable[[], Result]) -> list[Result]:
        with _plain_errors():
            replies = self._client.run(_perform, *_sealed(question), on_error="return").values()
            # A worker that has just died is no reason to stop.
            answers = [reply for reply in replies if not isinstance(reply, OSError)]
            for answer in answers:
                if isinstance(answer, Exception):
                    raise answer
            return answers or [
                self._client.submit(_perform, *_sealed(question), pure=False).result()
            ]


def _sealed(call: Callable[[], object]) -> tuple[int, bytes]:
    """Pickle a call, so that a worker checks its stream before it meets foreign classes."""
    return keys.STREAM, cloudpickle.dumps(call)


def _perform(stream: int, call: bytes) -> Any:
    """Run a sealed call. The stream is checked each time, as workers can join at any time."""
    if stream != keys.STREAM:
        raise ValueError(
            f"a worker on {platform.node()} has gpubn {__version__} (stream {keys.STREAM}), which "
            f"draws other networks than this one (stream {stream}): install one version everywhere"
        )
    return pickle.loads(call)()


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ValueError(
            f"the cluster lacks {error.name}: install the same gpubn on its scheduler and workers"
        ) from error
    except KilledWorker as error:
        raise ChildProcessError(
            "one task killed several workers in turn, perhaps for lack of memory: "
            "see their logs, or lower `chains`"
        ) from error
    except (CancelledError, CommClosedError) as error:
        raise ConnectionError("the connection to the Dask scheduler was lost") from error
