"""Uniformly random Bayesian networks, on a GPU or on NumPy.

>>> import gpubn
>>> nets = gpubn.sample(nodes=32, max_degree=4, count=100, seed=1)
>>> nets.simulate(10, seed=2).shape
(100, 10, 32)
"""

import lazy_loader

__version__ = "0.3.0"

# __init__.pyi lists the public names. Each is imported on first use, so that `gpubn --help` need
# not wait for NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
