// A team is the threads that work on one graph together. The loader defines BLOCK, and TEAM: a power of
// two, up to a whole warp.
//
// Teams that share a warp must reach every team_ call together: a GPU runs such a call once for each
// mask that it gets, which makes masks for parts of a warp several times slower. So a branch or a
// loop that holds one asks any_team, and teams with no need of it go through with nothing to do.
constexpr u32 ALL_LANES = ~0u;

DEVICE int lane() { return TEAM == BLOCK ? threadIdx.x : threadIdx.x % TEAM; }
DEVICE int team_in_block() { return TEAM == BLOCK ? 0 : threadIdx.x / TEAM; }
DEVICE u64 team_number() { return (u64)blockIdx.x * (BLOCK / TEAM) + team_in_block(); }
DEVICE u32 lower_lanes() { return (1u << lane()) - 1; }

#if TEAM == 1

DEVICE void team_sync() {}
DEVICE bool any_team(bool wants) { return wants; }
DEVICE u32 team_ballot(bool vote) { return vote; }
DEVICE u32 team_read(u32 value, int) { return value; }

#else

DEVICE void team_sync() { __syncwarp(); }
DEVICE bool any_team(bool wants) { return TEAM == 32 ? wants : __any_sync(ALL_LANES, wants); }
DEVICE u32 team_read(u32 value, int from) { return __shfl_sync(ALL_LANES, value, from, TEAM); }

DEVICE u32 team_ballot(bool vote) {
  u32 votes = __ballot_sync(ALL_LANES, vote);
  return TEAM == 32 ? votes : votes >> (threadIdx.x % 32 - lane()) & ALL_LANES >> (32 - TEAM);
}

#endif

#if TEAM == 32 && __CUDA_ARCH__ >= 800

DEVICE int team_sum(int value) { return __reduce_add_sync(ALL_LANES, value); }
DEVICE int team_max(int value) { return __reduce_max_sync(ALL_LANES, value); }
DEVICE u32 team_union(u32 bits) { return __reduce_or_sync(ALL_LANES, bits); }

#else

template <class Combine>
DEVICE int team_reduce(int value, Combine combine) {
#pragma unroll
  for (int by = TEAM / 2; by; by /= 2) value = combine(value, (int)team_read(value, lane() ^ by));
  return value;
}

DEVICE int team_sum(int value) { return team_reduce(value, [](int one, int two) { return one + two; }); }
DEVICE int team_max(int value) { return team_reduce(value, [](int one, int two) { return max(one, two); }); }
DEVICE u32 team_union(u32 bits) { return team_reduce(bits, [](int one, int two) { return one | two; }); }

#endif

// Combines this lane's value with those of all the lower lanes.
template <class Combine>
DEVICE u32 team_scan(u32 value, Combine combine) {
#pragma unroll
  for (int by = 1; by < TEAM; by *= 2) {
    u32 earlier = team_read(value, lane() - by);
    if (lane() >= by) value = combine(value, earlier);
  }
  return value;
}

DEVICE int team_running_sum(int value) {
  return team_scan(value, [](u32 sum, u32 more) { return sum + more; });
}
