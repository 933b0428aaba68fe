// Lists the arcs of node sets, each as child * NODES + parent. A warp takes a graph, and a lane a word.
#include "common/common.cuh"
#include "common/team.cuh"

KERNEL void __launch_bounds__(32) count_arcs(i64* counts, const u32* parents) {
  const u32* sets = parents + team_number() * PLANE;
  int arcs = 0;
#pragma unroll 8
  for (int at = lane(); at < PLANE; at += 32) arcs += __popc(sets[at]);
  arcs = team_sum(arcs);
  if (lane() == 0) counts[team_number()] = arcs;
}

// Graph k's arcs go to `offsets[k]` onwards, in ascending order.
KERNEL void __launch_bounds__(32) list_arcs(u32* arcs, const i64* offsets, const u32* parents) {
  const u32* sets = parents + team_number() * PLANE;
  arcs += offsets[team_number()];
  for (int first = 0; first < PLANE; first += 32) {
    int at = first + lane();
    u32 bits = at < PLANE ? sets[at] : 0;
    int through = team_running_sum(__popc(bits));
    u32* out = arcs + through;
    each_bit(bits, [&](int bit) { *--out = at / WORDS * NODES + at % WORDS * 32 + bit; });
    arcs += team_read(through, 31);
  }
}
