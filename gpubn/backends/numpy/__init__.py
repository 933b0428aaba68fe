"""The NumPy backend: the kernels' logic, vectorised over chains."""
