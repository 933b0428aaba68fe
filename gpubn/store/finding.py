"""Finding a store's manifest: in its own file or, if that is lost, in any sound part."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gpubn.store.checksums import DamagedPartError, checked_footer
from gpubn.store.manifest import Manifest, NewerFormatError, signed
from gpubn.store.paths import MANIFEST, manifest_path, part_path, present_parts


class Found(NamedTuple):
    manifest: Manifest
    fault: str | None = None
    """What is wrong with the manifest's file, if the manifest had to come from the parts."""


def find_manifest(folder: Path) -> Found:
    path = manifest_path(folder)
    if not folder.exists():
        raise FileNotFoundError(f"{folder} does not exist")
    try:
        try:
            return Found(Manifest.from_json(path.read_bytes()))
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            fault, refusal = "is missing", f"{folder} is not a gpubn store: it has no {MANIFEST}"
        except NewerFormatError:
            raise
        except ValueError as error:
            fault, refusal = "is damaged", f"{path} is damaged: {error}"
        if recovered := _from_parts(folder):
            return Found(recovered, fault)
    except NewerFormatError as error:
        raise ValueError(f"{folder} {error}") from None
    raise ValueError(refusal)


def looks_like_store(folder: Path) -> bool:
    """Whether gpubn wrote one here, of any format, and sound or not."""
    if (folder / MANIFEST).is_file() and present_parts(folder):
        return True
    with suppress(OSError, ValueError, AttributeError, RecursionError):
        fields = json.loads(manifest_path(folder).read_bytes())
        if {"format", "stream", "settings"} <= fields.keys():
            return True
    try:
        return _from_parts(folder) is not None
    except NewerFormatError:
        return True


def _from_parts(folder: Path) -> Manifest | None:
    """The last sound part is used, since in format 1 only it can tell where the store ends."""
    present = present_parts(folder)
    for part in sorted(present, reverse=True):
        with suppress(DamagedPartError):
            footer = checked_footer(part_path(folder, part))
            if text := footer.metadata.get(b"gpubn.manifest"):
                return Manifest.from_json(text)
            # Past a damaged last part, nothing tells how many networks there were.
            return _from_format_1_labels(folder, part) if part == max(present) else None
    return None


def _from_format_1_labels(folder: Path, last: int) -> Manifest | None:
    """A label gives only its own part's networks. Parts past the last one found leave no trace."""
    footer = checked_footer(part_path(folder, last))
    label = json.loads(footer.metadata[b"gpubn"])
    size = label["count"]
    for earlier in sorted(part for part in present_parts(folder) if part < last):
        with suppress(DamagedPartError):  # the last part may be shorter than the others
            size = checked_footer(part_path(folder, earlier)).num_rows
            break
    else:
        if last:
            return None
    fields = label | {
        "version": "0.1.0",
        "first": label["first"] - last * size,
        "count": label["count"] + last * size,
        "networks_per_part": size,
        "graph_column": "parents" if "parents" in footer.schema.names else "arcs",
    }
    return Manifest.from_json(signed(fields))
