"""TEMPORARY: delete this file once `NumpyAnalysis` itself lists these three methods."""

from gpubn.backends.numpy.analysis import queries
from gpubn.backends.numpy.backend import NumpyAnalysis

for name in ("count_arcs", "heights", "matrices"):
    setattr(NumpyAnalysis, name, staticmethod(getattr(queries, name)))
