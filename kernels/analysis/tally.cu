// Counts how often each graph is seen, in a hash table of (fingerprint, count) pairs.
// A pair shares one memory sector, so a draw costs about one random access.
#include "common/common.cuh"

// This is the finaliser of SplitMix64, which is a bijection.
DEVICE u64 scramble(u64 x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ull;
  x = (x ^ x >> 27) * 0x94D049BB133111EBull;
  return x ^ x >> 31;
}

// A fingerprint is never 0, which marks an empty slot.
DEVICE u64 fingerprint_of(const u32* parent_sets) {
  u64 sum = 0;
  for (int i = 0; i < PLANE; i++) sum += scramble((u64)(i + 1) << 32 | parent_sets[i]);
  return sum + !sum;
}

// Each thread takes a graph.
KERNEL void find_fingerprints(i64* fingerprints, const u32* parent_sets, u64 graphs) {
  if (thread_number() < graphs) fingerprints[thread_number()] = fingerprint_of(parent_sets + thread_number() * PLANE);
}

// Each thread takes a graph. The table must have more slots than there are distinct graphs to come;
// one that finds it full is dropped, which the total shows.
KERNEL void tally(u64* slots, u64 capacity, const u32* parent_sets, u64 graphs) {
  if (thread_number() >= graphs) return;
  u64 fingerprint = fingerprint_of(parent_sets + thread_number() * PLANE);
  u64 slot = __umul64hi(fingerprint, capacity);
  for (u64 probes = 0; probes < capacity; probes++, slot = slot + 1 < capacity ? slot + 1 : 0) {
    u64 held = slots[2 * slot];
    if (!held) held = atomicCAS(slots + 2 * slot, 0ull, fingerprint);
    if (!held || held == fingerprint) {
      atomicAdd(slots + 2 * slot + 1, 1ull);
      return;
    }
  }
}
