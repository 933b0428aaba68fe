"""Writing a store."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from gpubn.io.files import whole_file
from gpubn.io.manifest import MANIFEST, PARTS, Manifest, part_path, present_parts
from gpubn.io.parts import write_part
from gpubn.networks import Networks


def create_store(folder: Path, manifest: Manifest, overwrite: bool) -> None:
    """Start an empty store. `overwrite` replaces an earlier store, and never anything else."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file, and a store is a folder")
    if (folder / MANIFEST).exists():
        if not overwrite:
            raise FileExistsError(
                f"{folder} already holds a store: choose another folder, or pass `overwrite`"
            )
        for part in present_parts(folder):
            part_path(folder, part).unlink()
    elif folder.exists() and (other := next(folder.iterdir(), None)):
        raise FileExistsError(
            f"{folder} is not empty (it holds {other.name}): a store needs a folder of its own"
        )
    folder.mkdir(parents=True, exist_ok=True)
    with whole_file(folder / MANIFEST) as temporary:
        temporary.write_text(manifest.to_json(), encoding="utf-8")
    (folder / PARTS).mkdir(exist_ok=True)


def write_parts(folder: Path, manifest: Manifest, batches: Iterable[Networks]) -> None:
    """Write the parts that these batches, in order, fill."""

    def part_of(batch: Networks) -> int:
        return (batch.ids[0] - manifest.first) // manifest.networks_per_part

    def cut_at_parts() -> Iterator[Networks]:
        for batch in batches:
            while len(batch):
                fitting = manifest.networks_of(part_of(batch)).stop - batch.ids[0]
                yield batch[:fitting]
                batch = batch[fitting:]

    for part, pieces in groupby(cut_at_parts(), part_of):
        write_part(folder, manifest, part, pieces)
