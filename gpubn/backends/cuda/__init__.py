"""The CUDA backend: launch code for the sources in kernels/."""
