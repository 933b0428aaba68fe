import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from gpubn.support import bits


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=70)))
def test_packing_in_slices_changes_nothing(monkeypatch, flags):
    whole = bits.pack_sets(np, flags)
    with monkeypatch.context() as patch:
        patch.setattr(bits, "_BITS_AT_ONCE", 24)
        assert np.array_equal(bits.pack_sets(np, flags), whole)
        assert np.array_equal(bits.unpack_sets(np, whole, flags.shape[1]), flags)
