"""What every section of the benchmark shares."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gpubn
from scripts.benchmark.timing import Timer

TYPICAL: dict[str, Any] = {"nodes": 100, "max_parents": 3, "seed": 1}


@dataclass
class Row:
    work: str
    rate: float
    peer: str = ""
    peer_rate: float | None = None


@dataclass
class Bench:
    backend: str
    timer: Timer
    folder: Path
    with_peers: bool
    files: tuple[Path, ...]
    """Real networks."""

    @property
    def on_gpu(self) -> bool:
        return self.backend == "cuda"

    def real_networks(self) -> dict[str, gpubn.Network]:
        return {path.name: gpubn.read(path) for path in self.files}

    def peer(self, measure: Callable[..., float | None], *arguments: Any) -> float | None:
        return measure(*arguments) if self.with_peers else None

    def stream(self, count: int, **options: Any) -> None:
        options["seed"] = 1
        for _ in gpubn.stream(**options, count=count, backend=self.backend):
            pass

    def batch(self, **options: Any) -> gpubn.Networks:
        return gpubn.sample(
            **TYPICAL | options, count=2**16 if self.on_gpu else 2**10, backend=self.backend
        )

    def repeated(self, work: Callable[[], object], items: float) -> float:
        return items * self.timer.rate(lambda times: [work() is None for _ in range(times)])
