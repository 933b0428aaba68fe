// The smallest proof that kernels compile and run.
#include "common/common.cuh"

KERNEL void probe(u32* out) { out[threadIdx.x] = threadIdx.x * threadIdx.x; }
