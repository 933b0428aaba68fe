// Gives each chain's graph uniformly random labels.
#include "common/common.cuh"
#include "common/random.cuh"
#include "common/labels.cuh"
#include "common/serials.cuh"

// A warp takes `graphs_each` graphs, at most MOST_GRAPHS: a lane shuffles the labels of each, and
// then all the lanes move their sets. Sets of several words must start empty.
constexpr int STRIDE = MOST_GRAPHS | 1;
__shared__ Label all_labels[NODES * STRIDE];

KERNEL void __launch_bounds__(32)
relabel(u32* parents, const u32* state, u64 key, u64 first_serial, const i64* listed_serials, u64 chains,
        u32 graphs_each) {
  Serials serials = {first_serial, listed_serials};
  u64 first = (u64)blockIdx.x * graphs_each;
  u32 graphs = min((u64)graphs_each, chains - first);
  if (threadIdx.x < graphs) Labels<STRIDE>{all_labels + threadIdx.x}.shuffle({key, serials[first + threadIdx.x]});
  __syncwarp();
  parents += first * PLANE, state += first * 2 * PLANE;
#pragma unroll 4
  for (u32 at = threadIdx.x; at < graphs * PLANE; at += 32) {
    u32 graph = at / PLANE, word = at % PLANE, relabelled = 0;
    Labels<STRIDE> labels = {all_labels + graph};
    u32* set = parents + graph * PLANE + labels[word / WORDS] * WORDS;
    each_bit(__ldg(state + graph * 2 * PLANE + word), [&](int bit) {
      int parent = labels[word % WORDS * 32 + bit];
      if (WORDS == 1) relabelled |= 1u << parent;
      else atomicOr(set + parent / 32, 1u << parent % 32);
    });
    if (WORDS == 1) *set = relabelled;
  }
}
