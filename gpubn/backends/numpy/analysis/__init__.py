"""Work on finished networks. It mirrors kernels/analysis/."""
