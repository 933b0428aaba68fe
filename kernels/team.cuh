// The threads that work on one graph together. The loader defines TEAM: 1, or 32 for a warp,
// which is then the whole block.
#if TEAM == 1
DEVICE int lane() { return 0; }
DEVICE void team_sync() {}
DEVICE u32 team_ballot(bool vote) { return vote; }
DEVICE u32 team_read(u32 value, int) { return value; }
DEVICE int team_sum(int value) { return value; }
#else
constexpr u32 ALL_LANES = 0xffffffffu;

DEVICE int lane() { return threadIdx.x; }
DEVICE void team_sync() { __syncwarp(); }
DEVICE u32 team_ballot(bool vote) { return __ballot_sync(ALL_LANES, vote); }
DEVICE u32 team_read(u32 value, int from) { return __shfl_sync(ALL_LANES, value, from); }

DEVICE int team_sum(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(ALL_LANES, value);
#else
#pragma unroll
  for (int by = 16; by; by /= 2) value += team_read(value, lane() ^ by);
  return value;
#endif
}
#endif

DEVICE u32 lower_lanes() { return (1u << lane()) - 1; }

DEVICE u64 team_number() { return TEAM == 1 ? thread_number() : blockIdx.x; }
