// The strengths of arcs; gpubn/analysis/strengths.py defines them. The loader defines STRENGTH_GRID, and
// EVERY_ARC: whether to write each arc's strength at [network, parent, child], or each table's least.
//
// A lane measures a small table alone. Then the warp takes its large ones in turn. Its lanes share out the
// settings of the other parents or, if those are fewer, the states of this one.
#include "common/common.cuh"
#include "common/team.cuh"

constexpr u32 SMALL_TABLE = 256;

// A node, with its parents.
struct Child {
  const u32* parents;
  const u8* states;
  u64 network;
  u32 node;

  DEVICE Child(const u32* parent_sets, const u8* all_states, u64 owner)
      : parents(parent_sets + owner * WORDS), network(owner / NODES), node(owner % NODES) {
    states = all_states + network * NODES;
  }

  // From the last, which is the one that changes fastest along the table.
  template <class Visit>
  DEVICE void each_parent(Visit visit) const {
    for (int i = WORDS - 1; i >= 0; i--)
      for (u32 bits = parents[i]; bits;) {
        int bit = highest_bit(bits);
        bits ^= 1u << bit;
        visit(32 * i + bit);
      }
  }

  DEVICE u32 table_rows() const {
    u32 rows = 1;
    each_parent([&](int parent) { rows *= states[parent]; });
    return rows;
  }
};

DEVICE int in_steps(float probability) { return __float2int_rn(probability * STRENGTH_GRID); }

// The largest sum of differences between two of `count` table rows, which start `apart` entries apart.
// If `lanes` share the pairs, this is the largest in lane `share`'s.
DEVICE int widest_gap(const float* rows, u32 count, u32 apart, u32 width, u32 share, u32 lanes) {
  int widest = 0;
#pragma unroll 1
  for (u32 state = 1 + share; state < count; state += lanes)
#pragma unroll 1
    for (u32 one = state * apart, two = 0; two < one; two += apart) {
      int gap = 0;
#pragma unroll 2
      for (u32 s = 0; s < width; s++) gap += abs(in_steps(rows[one + s]) - in_steps(rows[two + s]));
      widest = max(widest, gap);
    }
  return widest;
}

DEVICE u64 wide_team_sum(u64 value) {
#pragma unroll
  for (int by = 16; by; by /= 2) value += (u64)team_read(value >> 32, lane() ^ by) << 32 | team_read(value, lane() ^ by);
  return value;
}

// By one lane, or by all 32 together.
template <int LANES>
DEVICE void measure(float* out, u64 listed, Child child, const float* table, u32 rows) {
  u32 width = child.states[child.node], first = LANES == 1 ? 0 : lane();
  u32 later = 1;  // settings of the parents after this one
  float weakest = 1;
  child.each_parent([&](int parent) {
    u32 count = child.states[parent], settings = rows / count;
    u64 total = 0;
    auto widest_at = [&](u32 setting, u32 share, u32 lanes) {
      u32 row = setting + setting / later * later * (count - 1);
      return widest_gap(table + row * width, count, later * width, width, share, lanes);
    };
    if (LANES > 1 && settings < count) {
      for (u32 setting = 0; setting < settings; setting++) total += team_max(widest_at(setting, first, LANES));
    } else {
      for (u32 setting = first; setting < settings; setting += LANES) total += widest_at(setting, 0, 1);
      if (LANES > 1) total = wide_team_sum(total);
    }
    float strength = fminf(1, (double)total / (2.0 * STRENGTH_GRID * settings));
    if (EVERY_ARC && !first) out[(child.network * NODES + parent) * NODES + child.node] = strength;
    weakest = fminf(weakest, strength), later *= count;
  });
  if (!EVERY_ARC && !first) out[listed] = weakest;
}

// Asking for only 8 blocks a multiprocessor leaves the compiler enough registers not to spill.
KERNEL void __launch_bounds__(BLOCK,8)
measure_arcs(float* out, const u32* parent_sets, const u8* states, const i64* owners, const float* probabilities,
             const i64* starts, u64 tables, u32 per_warp) {
  u64 own = team_number() * per_warp + lane();
  u32 rows = 0;
  bool large = false;
  if (lane() < per_warp && own < tables) {
    Child child(parent_sets, states, owners[own]);
    rows = child.table_rows(), large = rows * child.states[child.node] > SMALL_TABLE;
    if (!large) measure<1>(out, own, child, probabilities + starts[own], rows);
  }
  for (u32 waiting = team_ballot(large); waiting; waiting &= waiting - 1) {
    int whose = lowest_bit(waiting);
    u64 listed = own - lane() + whose;
    Child child(parent_sets, states, owners[listed]);
    measure<32>(out, listed, child, probabilities + starts[listed], team_read(rows, whose));
  }
}
