"""What the other hot loops share. It mirrors kernels/common/."""
