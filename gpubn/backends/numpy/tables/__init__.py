"""State counts and probability tables. It mirrors kernels/tables/."""
