"""What `stats` returns: a sample's statistics, or those of a sample for each of several sizes."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from gpubn.runs.reports import device_line
from gpubn.studies.summary import HEADINGS, Summary
from gpubn.support.figures import check_picture_path, save_figure
from gpubn.support.files import PathName, user_path
from gpubn.support.reports import Report, aligned, optional_library
from gpubn.support.values import without_none


class Statistics(Mapping[str, Summary]):
    """This maps each statistic's name to its `Summary`. It prints as `gpubn stats` does.

    Attributes:
        run (Report): The settings, seed, count and device of what was measured.
    """

    def __init__(self, run: Report, title: str, summaries: dict[str, Summary]) -> None:
        self.run = run
        self._title, self._summaries = title, summaries

    def __getitem__(self, name: str) -> Summary:
        return self._summaries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._summaries)

    def __len__(self) -> int:
        return len(self._summaries)

    def to_dict(self) -> dict[str, Any]:
        """Return what `gpubn stats --json` prints."""
        return {**self.run, "statistics": {name: asdict(each) for name, each in self.items()}}

    def to_pandas(self) -> Any:
        """Return a `pandas.DataFrame` with a row for each statistic."""
        rows = [without_none(asdict(each), "values", "counts") for each in self.values()]
        return optional_library("pandas", "to_pandas()").DataFrame(rows, index=list(self))

    def plot(self, path: PathName, *, overwrite: bool = False) -> None:
        """Save the histograms as a .png, .svg or .pdf file."""
        check_picture_path(user_path(path), overwrite)
        from gpubn.studies.plots import plot_statistics

        save_figure(plot_statistics(self._summaries, self._title), user_path(path), overwrite)

    def __repr__(self) -> str:
        width = max(20, *map(len, self))
        rows = (f"{name:{width}}{summary.line()}" for name, summary in self.items())
        return "\n".join([repr(self.run), "", " " * width + HEADINGS, *rows])


class StatisticsBySize(Mapping[int, Statistics]):
    """This maps each number of nodes to its `Statistics`. It prints as one table of means."""

    def __init__(self, title: str, by_size: dict[int, Statistics]) -> None:
        self._title, self._by_size = title, by_size

    def __getitem__(self, nodes: int) -> Statistics:
        return self._by_size[nodes]

    def __iter__(self) -> Iterator[int]:
        return iter(self._by_size)

    def __len__(self) -> int:
        return len(self._by_size)

    def to_dict(self) -> dict[str, Any]:
        """Return what `gpubn stats --json` prints."""
        seed = next(iter(self.values())).run["seed"]
        return {
            "nodes": list(self),
            "seed": seed,
            "sizes": [each.to_dict() for each in self.values()],
        }

    def to_pandas(self) -> Any:
        """Return a `pandas.DataFrame` with a row for each size and statistic."""
        frames = {nodes: each.to_pandas() for nodes, each in self.items()}
        return optional_library("pandas", "to_pandas()").concat(
            frames, names=["nodes", "statistic"]
        )

    def plot(self, path: PathName, *, overwrite: bool = False) -> None:
        """Save each mean against the size, as a .png, .svg or .pdf file."""
        check_picture_path(user_path(path), overwrite)
        from gpubn.studies.plots import plot_sizes

        save_figure(plot_sizes(self, self._title), user_path(path), overwrite)

    def __repr__(self) -> str:
        first = next(iter(self.values()))
        head = {
            "space": self._title,
            "seed": str(first.run["seed"]),
            "device": device_line(dict(first.run)),
        }
        head |= {
            f"{nodes} nodes": each.run["caveat"]
            for nodes, each in self.items()
            if each.run["caveat"]
        }
        rows = {
            "nodes": [f"{nodes:,}" for nodes in self],
            "graphs": [f"{each.run['count']:,}" for each in self.values()],
            "method": [each.run["method"] for each in self.values()],
        }
        rows |= {name: [_with_error(each[name]) for each in self.values()] for name in first}
        width = 2 + max(len(cell) for cells in rows.values() for cell in cells)
        table = {name: "".join(cell.rjust(width) for cell in cells) for name, cells in rows.items()}
        return f"{aligned(head)}\n\n{aligned(table)}"


def _with_error(summary: Summary) -> str:
    return f"{summary.shown(summary.mean)} +- {summary.shown(summary.standard_error)}"
