// Measures the strengths of arcs; gpubn/analysis/strengths.py defines them. The loader defines
// STRENGTH_GRID, SHARES, HUGE_WORK, and EVERY_ARC: whether to write each arc's strength at [network,
// parent, child], or each table's least.
//
// A lane measures a small table alone. Then the warp takes its large ones in turn. Its lanes share out the
// settings of the other parents or, if those are fewer, the states of this one. A huge table would
// keep one warp for seconds, so it is only listed, and two more kernels share it among SHARES warps.
#include "common/common.cuh"
#include "common/team.cuh"

constexpr u32 SMALL_TABLE = 256;

// This is a node, with its parents.
struct Child {
  const u32* parents;
  const u8* states;
  u64 network;
  u32 node;

  DEVICE Child(const u32* parent_sets, const u8* all_states, u64 owner)
      : parents(parent_sets + owner * WORDS), network(owner / NODES), node(owner % NODES) {
    states = all_states + network * NODES;
  }

  // Visits the parents from the last, which is the one that changes fastest along the table.
  template <class Visit>
  DEVICE void each_parent(Visit visit) const {
    for (int i = WORDS - 1; i >= 0; i--) each_bit(parents[i], [&](int bit) { visit(32 * i + bit); });
  }

  DEVICE u32 table_rows() const {
    u32 rows = 1;
    each_parent([&](int parent) { rows *= states[parent]; });
    return rows;
  }

  // Estimates how many differences between entries there are to sum.
  DEVICE u64 work() const {
    u32 comparisons = 0;
    each_parent([&](int parent) { comparisons += states[parent]; });
    return (u64)table_rows() * states[node] * comparisons / 2;
  }
};

DEVICE int in_steps(float probability) { return __float2int_rn(probability * STRENGTH_GRID); }

// Returns the largest sum of differences between two of `count` table rows, which start `apart` entries
// apart. If `lanes` share the pairs, this is the largest in lane `share`'s.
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

// This is one parent's axis of a table.
struct Axis {
  int parent;
  u32 count, width;     // The parent has `count` states, and the child has `width`.
  u32 settings, later;  // The other parents have this many settings, and the later ones `later`.

  // Sums the widest gaps at settings `share`, `share + shares`, ..., in one lane or in all 32 together.
  template <int LANES>
  DEVICE u64 sum_gaps(const float* table, u32 share, u32 shares) const {
    auto widest_at = [&](u32 setting, u32 first, u32 lanes) {
      u32 row = setting + setting / later * later * (count - 1);
      return widest_gap(table + row * width, count, later * width, width, first, lanes);
    };
    u64 total = 0;
    if (LANES > 1 && settings < count * shares) {
      for (u32 setting = share; setting < settings; setting += shares) total += team_max(widest_at(setting, lane(), LANES));
      return total;
    }
    for (u32 setting = LANES * share + lane() % LANES; setting < settings; setting += LANES * shares) total += widest_at(setting, 0, 1);
    return LANES > 1 ? wide_team_sum(total) : total;
  }
};

template <class Visit>
DEVICE void each_axis(Child child, u32 rows, Visit visit) {
  u32 later = 1;
  child.each_parent([&](int parent) {
    u32 count = child.states[parent];
    visit(Axis{parent, count, child.states[child.node], rows / count, later});
    later *= count;
  });
}

// `gaps(axis)` is the sum of its widest gaps. Only a lane that `writes` does so.
template <class Gaps>
DEVICE void write_strengths(float* out, u64 listed, Child child, u32 rows, bool writes, Gaps gaps) {
  float weakest = 1;
  each_axis(child, rows, [&](Axis axis) {
    float strength = fminf(1, (double)gaps(axis) / (2.0 * STRENGTH_GRID * axis.settings));
    if (EVERY_ARC && writes) out[(child.network * NODES + axis.parent) * NODES + child.node] = strength;
    weakest = fminf(weakest, strength);
  });
  if (!EVERY_ARC && writes) out[listed] = weakest;
}

// `huge` gets how many tables are huge, and then the index of each in the list.
// Asking for only 8 blocks a multiprocessor leaves the compiler enough registers not to spill.
KERNEL void __launch_bounds__(BLOCK,8)
measure_arcs(float* out, const u32* parent_sets, const u8* states, const i64* owners, const float* probabilities,
             const i64* starts, u64* huge, u64 tables, u32 per_warp) {
  u64 own = team_number() * per_warp + lane();
  u32 rows = 0;
  bool large = false;
  if (lane() < per_warp && own < tables) {
    Child child(parent_sets, states, owners[own]);
    const float* table = probabilities + starts[own];
    rows = child.table_rows(), large = rows * child.states[child.node] > SMALL_TABLE;
    if (!large) write_strengths(out, own, child, rows, true, [&](Axis axis) { return axis.sum_gaps<1>(table, 0, 1); });
    else if (child.work() > HUGE_WORK) huge[1 + atomicAdd(huge, 1ull)] = own, large = false;
  }
  each_bit(team_ballot(large), [&](int whose) {
    u64 listed = own - lane() + whose;
    const float* table = probabilities + starts[listed];
    write_strengths(out, listed, Child(parent_sets, states, owners[listed]), team_read(rows, whose), lane() == 0,
                    [&](Axis axis) { return axis.sum_gaps<32>(table, 0, 1); });
  });
}

// SHARES warps take each huge table, and add to its `gaps`, which has a sum for each node.
KERNEL void __launch_bounds__(BLOCK)
share_huge(u64* gaps, const u32* parent_sets, const u8* states, const i64* owners, const float* probabilities,
           const i64* starts, const u64* huge) {
  u64 which = team_number() / SHARES, listed = huge[1 + which];
  Child child(parent_sets, states, owners[listed]);
  each_axis(child, child.table_rows(), [&](Axis axis) {
    u64 total = axis.sum_gaps<32>(probabilities + starts[listed], team_number() % SHARES, SHARES);
    if (lane() == 0 && total) atomicAdd(gaps + which * NODES + axis.parent, total);
  });
}

// A thread takes each huge table.
KERNEL void finish_huge(float* out, const u32* parent_sets, const u8* states, const i64* owners, const u64* gaps,
                        const u64* huge) {
  u64 which = thread_number();
  if (which >= huge[0]) return;
  Child child(parent_sets, states, owners[huge[1 + which]]);
  write_strengths(out, huge[1 + which], child, child.table_rows(), true, [&](Axis axis) { return gaps[which * NODES + axis.parent]; });
}
