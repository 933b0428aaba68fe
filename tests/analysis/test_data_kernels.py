"""Every way of sharing rows among warps gives what NumPy does, and fits on a GPU."""

from bisect import bisect_left

import numpy as np
import pytest

import gpubn
from gpubn.analysis import simulation
from gpubn.backends import cell_draws
from gpubn.backends.cuda import data as launches
from gpubn.backends.cuda.data import Tiling, cell_check_source, data_source
from gpubn.model import questions
from gpubn.support.arrays import to_host
from tests.analysis.test_interventions import random_cells
from tests.helpers import from_arcs
from tests.nvrtc import NEWEST, OLDEST, compile_kernels


@pytest.mark.parametrize(("nodes", "rows"), [(70, 3), (70, 29), (215, 140)])
def test_every_tiling(emulate, monkeypatch, nodes, rows):
    emulate(lanes_backwards=True)
    monkeypatch.setattr(launches, "_SCRATCH_BYTES", 2**17)  # so there are several launches
    nets = gpubn.sample(
        nodes=nodes, max_parents=5, states=(2, 4), count=13, seed=1, backend="numpy"
    )
    on_gpu, do = nets.to("cuda"), random_cells((13, rows, nodes), 0.99)
    query = {"rows": rows, "seed": 1, "do": do, "first_row": 2**34 - rows - 3}
    data = nets.simulate(**query)
    assert np.array_equal(on_gpu.simulate(**query).get(), data)
    do[::2] = do[::2, ::-1]
    expected = questions.log_prob(nets.batch, data, do)
    assert questions.log_prob(on_gpu.batch, data, do).get() == pytest.approx(expected, rel=1e-12)
    assert np.isinf(expected).any() and np.isfinite(expected).any()


def test_the_fine_bits_decide_between_close_thresholds(backend):
    """Two hundred states share a few coarse draws, in a table whose sums floats cannot hold."""
    table = np.float32([0.3, *[2e-5 / 3] * 200, 0.695])
    nets, rows = from_arcs(2, [(0, 1)], tables=[[1], [table]]), range(5, 200_005)
    key, serials, forced = 7, np.array([3]), np.uint8([[[0, gpubn.MISSING]]])
    draws = cell_draws.CellDraws(key, serials, 2, rows, forced)
    coarse = draws.coarse(np.array([1]))[0]
    whole = draws.whole(coarse, np.ones(len(rows), int), np.arange(len(rows)))
    sums = nets[0].cpt(1)[0].cumsum(dtype=float)
    expected = np.searchsorted(np.rint(sums / sums[-1] * 2**40), whole, side="right")

    batch = nets.to(backend).batch
    on_device = batch.xp.asarray
    data = simulation.simulate(batch.arrays(), key, on_device(serials), rows, on_device(forced))
    assert np.array_equal(to_host(data)[0, :, 1], expected)
    by_coarse = np.searchsorted(sums / sums[-1] * 2**15, coarse + 0.5, side="right")
    assert (by_coarse != expected).sum() > 100  # the control


@pytest.mark.parametrize("kernel", ["simulate", "score"])
def test_the_largest_tiles_fit_in_shared_memory(kernel):
    def largest(rows):
        def too_large(nodes):
            tiling = Tiling.of(kernel, nodes, rows, forcing=True)
            return tiling.scratch_bytes > 0 or tiling.one_network != (rows > 1)

        return bisect_left(range(1, 4097), True, key=too_large)

    shapes = [(largest(1), 1), (largest(32), 32), (largest(1000), 1000), (4096, 1000)]
    for (nodes, rows), target in zip(shapes, (NEWEST, OLDEST) * 2, strict=True):
        usage = compile_kernels(
            data_source(nodes, target == NEWEST, kernel, rows, forcing=True), target
        )
        assert usage[kernel].shared_bytes <= 48 * 1024
        assert compile_kernels(cell_check_source(nodes), target)["check_cells"].spilled_bytes == 0
