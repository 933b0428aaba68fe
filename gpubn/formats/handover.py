"""Moving an output of several files from its scratch folder into place.

Files that replace nothing appear as they are made. Files that replace others wait until all are
made; then every old file goes, and only then do the new ones come. So two outputs never stand side
by side. From the first change to the last, a visible notice says that the output is unfinished.
"""

import os
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gpubn.formats.uai_problems import answers_to
from gpubn.support.files import blaming, copy_access, despite_interruption, unused_name_in
from gpubn.support.markers import Record, add_to_marker, holds, is_as_recorded, marker_path

_NOTICE = (
    "gpubn has not finished the files below. If it was stopped, run it again with --overwrite."
)


def notice_path(folder: Path, name: str | None = None) -> Path:
    return folder / ("gpubn-UNFINISHED" + (f"-{name}" if name else "") + ".txt")


def read_notice(folder: Path) -> list[str]:
    """Return a line for each set of files that an earlier run began and did not finish."""
    path = notice_path(folder)
    return os.fsdecode(path.read_bytes()).splitlines()[1:] if path.is_file() else []


def users_file_error(path: Path) -> FileExistsError:
    return FileExistsError(
        f"{path} already exists, and gpubn has no record of writing it as it is now, so it will "
        "not change it even with `overwrite`: move or delete such files, or choose another folder"
    )


@dataclass
class Handover:
    """Whoever builds one holds the output's claim, and has checked that `stale` may go."""

    folder: Path
    name: str | None
    """This is the output's name in the folder, or None for the folder's run."""
    scratch: Path
    promise: str
    """This line of the notice says which files are coming."""
    stale: dict[str, Record]
    """The output takes the place of these recorded files."""
    kept: Mapping[str, Record] = field(default_factory=dict)
    run: str = ""
    earlier_promises: list[str] = field(default_factory=list)
    """These lines are to stay in the notice once this output is whole."""
    waits: bool = True
    """If any file is in the way, the new ones wait until all are made."""
    _waiting: dict[str, str] = field(default_factory=dict, init=False)
    _has_begun: bool = field(default=False, init=False)

    def take(self, staged: Mapping[str, str]) -> None:
        """Take over some files of the scratch folder, given as checksums by name."""
        self._check_users_files(staged, trusting=self.stale)
        self._waiting.update(staged)
        if not self.waits:
            despite_interruption(self._move_in)

    def finish(self) -> None:
        self._check_users_files(self._waiting, trusting={})  # much time may have passed
        if self.stale:
            any_stale = self.folder / min(self.stale)
            for name in self._waiting:
                copy_access(
                    self.folder / name if name in self.stale else any_stale, self.scratch / name
                )

        def steps() -> None:
            self._move_in()
            self._post_notice(self.earlier_promises)

        despite_interruption(steps)

    def _check_users_files(self, staged: Mapping[str, str], trusting: Mapping[str, Record]) -> None:
        """Refuse to lose a file of the user's, or to leave their answers beside another model."""

        def stays(path: Path) -> bool:
            return os.path.lexists(path) and not (
                path.name in trusting or is_as_recorded(path, self.stale)
            )

        for name, checksum in staged.items():
            path = self.folder / name
            if holds(path, checksum):  # to write the very same again loses nothing
                continue
            if stays(path):
                raise users_file_error(path)
            for answer in answers_to(name):
                if answer not in staged and stays(self.folder / answer):
                    raise FileExistsError(
                        f"{self.folder / answer} would be left beside another model, and gpubn "
                        "has no record of writing it: move or delete the old answers, or write "
                        "somewhere else"
                    )

    def _move_in(self) -> None:
        marker = marker_path(self.folder, self.name)
        with blaming(self.folder):
            if not self._has_begun:
                self._post_notice([*self.earlier_promises, self.promise])
                for name in sorted(self.stale):
                    if is_as_recorded(self.folder / name, self.stale):
                        (self.folder / name).unlink()
                add_to_marker(draft := unused_name_in(self.scratch), self.kept)
                copy_access(marker, draft)
                if not os.access(draft, os.W_OK):  # lines are still to be added
                    draft.chmod(draft.stat().st_mode | stat.S_IWUSR)
                draft.replace(marker)
                self._has_begun = True
            records = {name: Record(checksum, self.run) for name, checksum in self._waiting.items()}
            add_to_marker(marker, records)
            for name in records:
                if (draft := self.scratch / name).exists():
                    copy_access(self.folder / name, draft)
                    draft.replace(self.folder / name)
        self._waiting.clear()

    def _post_notice(self, promises: Iterable[str]) -> None:
        """Write the notice with these lines, or take it down if there are none."""
        path, lines = notice_path(self.folder, self.name), list(promises)
        with blaming(path):
            if lines:
                draft = unused_name_in(self.scratch)
                draft.write_bytes(os.fsencode("\n".join([_NOTICE, *lines, ""])))
                draft.replace(path)
            else:
                path.unlink(missing_ok=True)
