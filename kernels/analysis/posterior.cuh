// Choosing states at random for posterior draws, as in gpubn/backends/numpy/analysis/posterior_draws.py.

// Returns a multiple of 2^-52, which can be 0 and not 1. Two nodes share a block.
DEVICE double uniform_for(Stream stream, u64 draw, u32 node) {
  Block block = stream.block(POSTERIOR, draw, draw >> 32 << 11 | node / 2);
  return (((u64)block.at(2 * node + 1) << 32 | block.at(2 * node)) >> 12) * 0x1p-52;
}

// Returns the state in whose share of the weights the number falls.
template <class Weight>
DEVICE u32 choose_state(const Weight* weights, u64 stride, u32 states, double uniform) {
  double total = 0, sum = 0;
  u32 state = 0;
  for (u32 s = 0; s < states; s++) total += weights[s * stride];
  for (u32 s = 0; s + 1 < states; s++) sum += weights[s * stride], state += sum <= uniform * total;
  return state;
}
