// Shows that kernels compile and run, and that the two instructions which common.cuh writes by hand
// are right. gpubn/backends/cuda/probe.py knows the answers.
#include "common/common.cuh"
#include "common/random.cuh"

// The key and the network are arguments, so that the compiler cannot work the answers out itself.
KERNEL void probe(u32* out, u64 key, u64 network) {
  u32 word = Stream{key, network}.block(STEP, 0).at(threadIdx.x);
  out[threadIdx.x] = threadIdx.x < 4 ? word : highest_bit(word >> threadIdx.x);
}
