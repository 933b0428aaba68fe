"""`simulate_to`: data from stored or held networks, straight into one file."""

from collections.abc import Iterator

from gpubn.analysis.simulation import MAX_ROWS
from gpubn.backends import choose_backend
from gpubn.formats.data_files import Piece, check_room_for_data, write_data
from gpubn.formats.destination import inputs_of
from gpubn.inputs.cases import Assignment
from gpubn.model.batch import Batch
from gpubn.runs.experiments import Experiment
from gpubn.runs.sources import SourceLike, chosen_places, is_one_network, open_source, stem_of
from gpubn.support.arrays import slices
from gpubn.support.files import PathName, user_path
from gpubn.support.progress import progress_bar
from gpubn.support.reports import Report
from gpubn.support.values import flag, seed_or_fresh, whole_number

_CELLS_AT_ONCE = 2**23


def simulate_to(
    source: SourceLike,
    path: PathName,
    *,
    rows: int,
    index: int | None = None,
    do: Assignment | None = None,
    given: Assignment | None = None,
    intervene: float | None = None,
    missing: float = 0,
    hidden: int = 0,
    seed: int | None = None,
    backend: str = "auto",
    overwrite: bool = False,
    progress: bool = False,
) -> Report:
    """Write the rows of `Networks.simulate` as CSV or Parquet, in bounded memory.

    `source` is a batch, a store or a network's file; `index` picks one network by its position.
    Data from a batch or a store, with no `index`, has a first column `network` for each row's id.

    >>> import gpubn
    >>> simulate_to(gpubn.sample(count=3), "data.csv", rows=100, seed=1)["rows"]
    300

    Args:
        intervene: The share of rows in which one random node is forced to a random state. A last
            column `intervened` names it.
        missing: The share of cells to leave blank.
        hidden: How many random nodes to leave out. The report's "hidden" names them.
    """
    held, output, seed = open_source(source), user_path(path), seed_or_fresh(seed)
    places, each = chosen_places(held, index), whole_number("rows", rows, 1, MAX_ROWS)
    chosen = choose_backend(backend).name
    [example] = held.read(places[:1], with_tables=False)
    experiment = Experiment.of(example, seed, do, given, hidden, missing, intervene)
    check_room_for_data(output, len(places), each * len(experiment.shown))
    with_ids = index is None and not is_one_network(held)
    pieces = (
        piece
        for batch in held.read(places)
        for piece in _in_pieces(batch.to(chosen).titled(stem_of(held)), each, experiment)
    )
    with progress_bar(flag("progress", progress), len(places) * each, "rows") as advance:
        columns = experiment.columns(held.names)
        write_data(pieces, output, columns, with_ids, overwrite, advance, inputs_of(source))

    left_out = [held.names.nodes[node] for node in experiment.hidden]
    facts = {"networks": len(places), "rows": len(places) * each, "seed": seed, "backend": chosen}
    lines = {name: str(fact) for name, fact in facts.items()}
    lines |= {"hidden": ", ".join(left_out)} if left_out else {}
    where = {"output": str(output)}
    return Report({**facts, "hidden": left_out, **where}, lines | where)


def _in_pieces(batch: Batch, rows: int, experiment: Experiment) -> Iterator[Piece]:
    """Yield the data in order and on the host, in bounded pieces with their networks' ids."""
    for part in slices(len(batch), rows * batch.nodes, _CELLS_AT_ONCE):
        some = batch[part]
        for stretch in slices(rows, batch.nodes, _CELLS_AT_ONCE):
            yield some.ids, experiment.cells(some, range(rows)[stretch])
