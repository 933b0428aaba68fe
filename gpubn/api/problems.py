"""`problems`: networks as a benchmark for inference engines, with evidence and exact answers."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from gpubn.backends import choose_backend
from gpubn.backends.base import MISSING
from gpubn.formats import folders
from gpubn.formats.destination import inputs_of
from gpubn.formats.registry import FORMATS
from gpubn.formats.uai_problems import Problem
from gpubn.formats.writer import claimed_problem, staged
from gpubn.model import questions
from gpubn.model.batch import Batch
from gpubn.model.network import Network
from gpubn.model.networks import Networks
from gpubn.random.keys import derive_key
from gpubn.random.labels import draw_labels
from gpubn.runs.sources import SourceLike, chosen_places, delivery_of, open_source, stem_of
from gpubn.support.arrays import numbers, slices, to_host
from gpubn.support.files import PathName, user_path
from gpubn.support.progress import progress_bar
from gpubn.support.reports import Report
from gpubn.support.values import flag, real_number, seed_or_fresh

_NODES_AT_ONCE = 2**14
_UAI = FORMATS["uai"]


def problems(
    source: SourceLike,
    path: PathName,
    *,
    observed: float = 0.2,
    index: int | None = None,
    seed: int | None = None,
    backend: str = "auto",
    overwrite: bool = False,
    progress: bool = False,
) -> Report:
    """Write each network into a folder as NAME.uai, with NAME.uai.evid, .MAR, .PR and .MPE.

    The share `observed` of each network's nodes, chosen at random, take their states from a row
    that the network itself gave. So the evidence is always possible. `source` is a batch, a store
    or a network's file, and `index` picks one network by its position.

    >>> import gpubn
    >>> problems(gpubn.sample(nodes=10, count=3), "bench", observed=0.2)["observed_nodes"]
    2
    """
    held, folder, overwrite = open_source(source), user_path(path), flag("overwrite", overwrite)
    places, seed, nodes = chosen_places(held, index), seed_or_fresh(seed), held.origin.nodes
    seen, chosen = round(real_number("observed", observed, 0, 1) * nodes), choose_backend(backend)
    stem, progress = stem_of(held), flag("progress", progress)
    _UAI.check_tables(held.origin.prior.cpts)
    folders.check_room_for_files(folder, len(places), nodes, held.entries_each, _UAI)

    def pieces() -> Iterator[Batch]:
        for batch in held.read(places):
            for part in slices(len(batch), nodes, _NODES_AT_ONCE):
                yield batch[part].to(chosen.name).titled(stem)

    # If any network cannot be solved, no partial benchmark is left.
    for piece in pieces():
        questions.check_width(piece, _evidence(piece, seen, seed))
    # A run takes a folder of its own. Networks from files have their own names, and may share one.
    if stem is None:
        delivery = delivery_of(held, places, _UAI)
        claim = folders.claimed_folder(folder, delivery, overwrite, inputs_of(source))
    else:
        claim = claimed_problem(folder / f"{stem}.uai", overwrite, inputs_of(source))
    with claim as handover, progress_bar(progress, len(places)) as advance:
        for piece in pieces():
            for network, problem in _pose(piece, seen, seed):
                model = folders.file_name(network.id, ".uai") if stem is None else f"{stem}.uai"
                files: dict[str, str] = {}
                for ending, text in problem.texts(network.states.tolist()).items():
                    files |= staged(handover.scratch, model + ending, [text])
                # The model comes last, so that whoever finds it finds its answers too.
                handover.take(files | staged(handover.scratch, model, _UAI.render(network)))
                advance(1)
    facts = {"networks": len(places), "observed_nodes": seen, "seed": seed, "backend": chosen.name}
    return Report(facts | {"output": str(folder)})


def _evidence(batch: Batch, seen: int, seed: int) -> NDArray[np.uint8]:
    rows = to_host(questions.simulate(batch, 1, derive_key("evidence", seed), None, 0))
    serials = to_host(numbers(batch.serials(), batch.xp))
    # The nodes that come first in a random order are the observed ones.
    ranks = draw_labels(derive_key("observed", seed, batch.origin.key), serials, batch.nodes)
    return np.where(ranks[:, None] < seen, rows, np.uint8(MISSING))


def _pose(batch: Batch, seen: int, seed: int) -> Iterator[tuple[Network, Problem]]:
    evidence = _evidence(batch, seen, seed)
    log_probabilities = to_host(questions.log_prob(batch, evidence))[:, 0] * (seen > 0)
    marginals = to_host(questions.marginals(batch, evidence, None))[:, 0]
    most_probable = to_host(questions.most_probable(batch, evidence, None))[:, 0]
    answers = map(Problem, evidence[:, 0], log_probabilities + 0.0, marginals, most_probable)
    return zip(Networks(batch), answers, strict=True)
