// Gives each chain's graph uniformly random labels.
#include "common.cuh"
#include "random.cuh"
#include "labels.cuh"

// A thread per graph.
KERNEL void draw_labels(u16* labels, u64 seed, u64 first_network, u64 chains) {
  u64 chain = thread_number();
  if (chain < chains) shuffle_labels(labels + chain * NODES, {seed, first_network + chain});
}

// A thread per row of parents.
KERNEL void apply_labels(u32* parents, const u32* state, const u16* labels, u64 chains) {
  u64 chain = thread_number() / NODES;
  if (chain >= chains) return;
  int node = thread_number() % NODES;
  const u16* label = labels + chain * NODES;
  const u32* from = state + chain * 2 * PLANE + node * WORDS;
  u32* to = parents + chain * PLANE + label[node] * WORDS;
  u32 row[WORDS] = {};
  for (int i = 0; i < WORDS; i++)
    for (u32 bits = from[i]; bits; bits &= bits - 1) {
      int parent = label[32 * i + lowest_bit(bits)];
      row[WORDS == 1 ? 0 : parent / 32] |= 1u << parent % 32;
    }
  for (int i = 0; i < WORDS; i++) to[i] = row[i];
}
