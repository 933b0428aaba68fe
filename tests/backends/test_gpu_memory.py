"""What gpubn takes from CuPy's pools, and what it believes is left."""

import gc
from types import SimpleNamespace

import numpy as np
import pytest

import gpubn
from gpubn.backends import choose_backend
from gpubn.support import arrays
from tests.emulator import arrays as emulated
from tests.helpers import assert_same

MB = 10**6
RUN = {"nodes": 10, "max_parents": 2, "count": 4, "seed": 1, "backend": "cuda"}


class OutOfMemoryError(MemoryError):
    __module__ = "cupy.cuda.memory"


def with_pool(cupy, *, driver, whole=0, split=(), limit=0):
    """Idle memory is in `whole` blocks, which can go back to the driver, or in parts of others."""
    held = SimpleNamespace(driver=driver, whole=whole)

    def free_all_blocks():
        held.driver, held.whole = held.driver + held.whole, 0

    def empty(shape, dtype):
        if np.prod(shape) * np.dtype(dtype).itemsize > max(held.driver, held.whole, *split):
            raise OutOfMemoryError
        return emulated.poisoned(shape, dtype)

    def idle():
        return held.whole + sum(split)

    cupy.empty = empty
    cupy.cuda.Device.mem_info = property(lambda _: (held.driver, 0))
    cupy.get_default_memory_pool = lambda: SimpleNamespace(
        free_bytes=idle, total_bytes=idle, free_all_blocks=free_all_blocks, get_limit=lambda: limit
    )
    return held


@pytest.mark.parametrize(
    ("pool", "wanted", "free"),
    [
        ({"driver": 3 * MB, "split": [5 * MB]}, 6 * MB, 3 * MB),
        ({"driver": 3 * MB, "split": [5 * MB]}, 4 * MB, 4 * MB),
        ({"driver": 1 * MB, "split": [3 * MB] * 2}, 4 * MB, 1 * MB),
        ({"driver": 9 * MB, "whole": 1 * MB}, 10 * MB, 10 * MB),
        ({"driver": 9 * MB, "limit": 2 * MB}, 0, 2 * MB),
        ({"driver": 9 * MB, "split": [MB], "limit": 3 * MB}, 5 * MB, 2 * MB),
    ],
    ids=str,
)
def test_only_memory_that_can_be_had_is_free(emulate, pool, wanted, free):
    with_pool(emulate(), **pool)
    assert choose_backend("cuda").free_bytes(wanted) == free


@pytest.mark.parametrize(("whole", "left"), [(50 * MB, 0), (MB, MB)])
def test_a_large_idle_block_goes_back_before_a_small_array_can_split_it(emulate, whole, left):
    held = with_pool(emulate(), driver=30 * MB, whole=whole)
    gpubn.sample(**RUN)
    assert held.whole == left


def test_a_real_pool_with_a_limit(cuda):
    if cuda.ndarray is emulated.DeviceArray or cuda.cuda.get_allocator().__name__ != "malloc":
        pytest.skip("needs CuPy's own pool")
    pool, nets = cuda.get_default_memory_pool(), gpubn.sample(**RUN)
    gc.collect()
    pool.free_all_blocks()
    pool.set_limit(size=pool.total_bytes() + 8 * MB)
    try:
        nets.simulate(5 * MB // 40)
        small = gpubn.sample(**RUN | {"nodes": 11, "method": "chain"})
        assert nets.simulate(6 * MB // 40).size == 6 * MB and len(small) == 4
        with pytest.raises(ValueError, match="the data needs"):
            nets.simulate(90 * MB // 40)
    finally:
        pool.set_limit(size=0)


CALLS = {
    "adjacency": lambda nets: nets.adjacency(),
    "statistics": lambda nets: nets.statistics(),
    "arc_strengths": lambda nets: nets.arc_strengths(),
    "log_prob": lambda nets: nets.log_prob(np.zeros((1, 10), int)),
    "selection": lambda nets: nets[[2, 0]],
    "from_adjacency": lambda _: gpubn.from_adjacency([[0]], backend="cuda"),
    "redraw": lambda nets: nets[0].redraw(3, backend="cuda"),
    "sample": lambda _: gpubn.sample(**RUN),
    "Chains": lambda _: gpubn.Chains(backend="cuda"),
}


@pytest.mark.parametrize("call", CALLS)
def test_running_out_in_mid_call_is_refused_in_our_words(emulate, call):
    cupy = emulate()
    nets = gpubn.sample(**RUN)

    def taken_by_another_process(*_):
        raise OutOfMemoryError("Out of memory allocating 512 bytes")

    cupy.empty = taken_by_another_process
    with pytest.raises(ValueError, match="the GPU has too little memory"):
        CALLS[call](nets)


def test_large_arrays_go_up_in_small_pieces(emulate, monkeypatch):
    """CuPy keeps page-locked memory the size of its largest upload."""
    cupy, sizes = emulate(), []
    host = gpubn.sample(**RUN | {"count": 300, "backend": "numpy"})
    data, graphs = host.simulate(9, seed=1)[:, ::2], host.adjacency()

    def asarray(array):
        sizes.append(getattr(array, "nbytes", 0))
        return emulated.asarray(array)

    cupy.asarray = asarray
    monkeypatch.setattr(arrays, "_UPLOADED_AT_ONCE", 1000)
    nets = host.to("cuda")
    assert_same(nets, host)
    assert np.allclose(nets.log_prob(data).get(), host.log_prob(data))
    assert not nets.compare(graphs)["shd"].get().any()
    assert 900 < max(sizes) <= 1000


BORROWERS = {
    "log_prob": lambda nets, lent: nets.log_prob(lent(nets.simulate(3))),
    "rows of a batch": lambda nets, lent: nets.log_prob(lent(nets.simulate(3)[0])),
    "do": lambda nets, lent: nets.simulate(3, do=lent(nets.simulate(3))),
    "mag": lambda nets, lent: nets.mag(lent(nets.markov_blanket(0)[:1])),
    "compare": lambda nets, lent: nets.compare(lent(nets.adjacency())),
}


@pytest.mark.parametrize("call", BORROWERS)
def test_another_librarys_array_is_held_until_its_kernels_end(emulate, call):
    emulate()
    nets, returned = gpubn.sample(**RUN), []

    class Lent(emulated.ForeignArray):
        def __del__(self):
            returned.append("too soon" if emulated.current.unfinished else "after a wait")

    BORROWERS[call](nets, Lent)
    gc.collect()
    assert returned == ["after a wait"]
