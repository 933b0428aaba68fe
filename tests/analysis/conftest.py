import pytest

from gpubn.backends import orders
from gpubn.backends.numpy.analysis import buckets


@pytest.fixture(params=["whole", "mostly cut"])
def cutting(request, monkeypatch):
    """Networks small enough for brute force are all cheap, unless the bounds are lowered."""
    if request.param != "whole":
        monkeypatch.setattr(orders, "CHEAP_ENTRIES", 9)
        monkeypatch.setattr(orders, "COSTLY_ENTRIES", 20)
        monkeypatch.setattr(buckets, "_LARGE", 4)  # so that products are overwritten too
