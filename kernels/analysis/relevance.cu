// Finding the nodes that a question can drop, and drawing them afterwards; gpubn/analysis/relevance.py
// explains why. `orders` has a topological order of each network, and case k is of network k / rows.
#include "common/common.cuh"
#include "common/random.cuh"
#include "analysis/table_axes.cuh"
#include "analysis/posterior.cuh"

// Each thread adds the ancestors to one case's flags. A node whose table is not `kept` has no parents.
KERNEL void find_ancestors(u8* flags, const u8* kept, u64 network_stride, u64 row_stride, const u32* parent_sets,
                           const u16* orders, u32 nodes, u64 rows, u64 first_case, u32 threads) {
  if (thread_number() >= threads) return;
  u64 own_case = first_case + thread_number(), network = own_case / rows;
  u8* own = flags + own_case * nodes;
  kept += network * network_stride + (own_case - network * rows) * row_stride;
  for (u32 turn = nodes; turn--;) {
    u32 node = orders[network * nodes + turn];
    if (own[node] && kept[node])
      each_axis(sets_of(parent_sets, nodes, network), nodes, node, [&](u32 member) { own[member] = 1; });
  }
}

// Each thread completes one draw of one case.
KERNEL void draw_forward(u8* drawn, const u8* dropped, const u8* states, const float* probabilities, const i64* offsets,
                         const u32* table_ends, u64 key, const i64* serials, u64 first_draw, u64 draws,
                         const u32* parent_sets, const u16* orders, u32 nodes, u64 rows, u64 first_thread, u32 threads) {
  if (thread_number() >= threads) return;
  u64 thread = first_thread + thread_number(), own_case = thread / draws, network = own_case / rows;
  u8* own = drawn + thread * nodes;
  Stream stream = {key, (u64)serials[own_case]};
  states += network * nodes;
  for (u32 turn = 0; turn < nodes; turn++) {
    u32 node = orders[network * nodes + turn], stride = 1;
    if (!dropped[own_case * nodes + node]) continue;
    const float* table_row = probabilities + offsets[network] + table_start(table_ends + network * nodes, node);
    each_axis(sets_of(parent_sets, nodes, network), nodes, node, [&](u32 member) {
      if (member != node) table_row += own[member] * stride;
      stride *= states[member];
    });
    own[node] = choose_state(table_row, 1, states[node], uniform_for(stream, first_draw + thread % draws, node));
  }
}
