import numpy as np


def assert_same(actual, expected):
    actual, expected = actual.to_numpy(), expected.to_numpy()
    assert actual.ids == expected.ids
    for name in ("parent_rows", "states", "probabilities", "offsets"):
        assert np.array_equal(getattr(actual, name), getattr(expected, name)), name
