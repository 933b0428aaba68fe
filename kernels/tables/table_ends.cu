// Finds where each table ends among its network's probabilities. The loader defines TEAM, BLOCK and
// TOO_MANY.
#include "common/common.cuh"
#include "common/team.cuh"

// A team takes a network, and a lane a table.
KERNEL void __launch_bounds__(BLOCK)
find_table_ends(u32* ends, const u32* parents, const u8* states, u64 networks) {
  u64 network = min(team_number(), networks - 1), tables = network * NODES;  // spare teams repeat the last
  u32 earlier = 0;
  for (int first = 0; first < NODES; first += TEAM) {
    int node = first + lane();
    u32 end = 0;
    if (node < NODES) {
      end = states[tables + node];
#pragma unroll(WORDS <= 4 ? WORDS : 4)
      for (int i = 0; i < WORDS; i++)
        each_bit(parents[(tables + node) * WORDS + i], [&](int bit) {
          end = min((u64)end * states[tables + 32 * i + bit], (u64)TOO_MANY);
        });
    }
    end = team_scan(end + (lane() ? 0 : earlier), [](u32 sum, u32 more) { return min(sum + more, (u32)TOO_MANY); });
    if (node < NODES) ends[tables + node] = min(end, (u32)TOO_MANY);
    earlier = min(team_read(end, TEAM - 1), (u32)TOO_MANY);
  }
}
