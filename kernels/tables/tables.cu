// Fills a batch's tables. A table is numbered network * NODES + node within its batch.
//
// A *draw* is ROWS_PER_DRAW table rows, all of one table, or what is left of it. A warp makes the draws that
// start in its share of the output, a lane to a draw, so tables of any sizes spread evenly.
#include "common/common.cuh"
#include "common/random.cuh"
#include "common/team.cuh"
#include "common/serials.cuh"
#include "tables/dirichlet.cuh"

// The 32 draws of a turn are neighbours in the output. They gather here, to be stored in whole lines.
constexpr int MOST_PER_DRAW = ROWS_PER_DRAW * MAX_STATES;
__shared__ float stage[33 * MOST_PER_DRAW];

struct Staged {
  u32 first;

  // Where the lanes would be a multiple of 8 apart, a gap after every 32 spreads them over the banks.
  DEVICE float& operator[](u32 entry) const {
    return stage[first + entry + (MOST_PER_DRAW % 8 ? 0 : (first + entry) / 32)];
  }

  DEVICE Staged operator+(u32 entries) const { return {first + entries}; }
};

// This is one of the 32 tables that the warp is working through. Entries count from its network's first.
struct alignas(16) OpenTable {
  // The warp numbers its draws across all 32 tables. If draw k is in this one, its first entry is
  // this plus k times the entries in a draw.
  u32 entry_of_draw_0;
  u32 end;
  int network_start;  // from the start of the warp's share
  u32 network_and_states;
};
__shared__ OpenTable open_tables[32];

// Finds the first index at which an ascending array exceeds `value`. Its last element does.
template <class Number>
DEVICE u32 first_above(const Number* array, u32 length, Number value) {
  u32 low = 0;
  for (u32 stride; length > 1; length = stride) {
    stride = (length + 31) / 32;
    u32 last = (lane() + 1) * stride - 1, passed = __popc(team_ballot(last < length - 1 && array[low + last] <= value));
    low += passed * stride, stride = min(stride, length - passed * stride);
  }
  return low;
}

KERNEL void __launch_bounds__(32)
draw_tables(float* probabilities, const u8* states, const u32* table_ends, const i64* offsets, u32 networks,
            u32 share, u64 key, u64 first_serial, const i64* listed_serials, float inverse_alpha,
            float d, float c, u32 floor, u64 zeros_below) {
  Dirichlet dirichlet = {inverse_alpha, d, c, (int)floor, zeros_below};
  i64 share_start = (i64)blockIdx.x * share;
  u32 base = first_above(offsets + 1, networks, share_start);  // from here on, networks count from this one
  probabilities += share_start, offsets += base, networks -= base;
  Serials serials = Serials{first_serial, listed_serials} + base;
  states += (u64)base * NODES, table_ends += (u64)base * NODES;

  u32 table = first_above(table_ends, NODES, (u32)(share_start - offsets[0])) + lane();
  for (bool more = true; more; table += 32) {
    u32 network = table / NODES, first_entry = 0, end = 0, own_states = 1, draws = 0;
    int network_start = network < networks ? min(offsets[network] - share_start, (i64)share) : share;
    bool goes_on = false;
    if (network_start < (int)share) {
      u32 start = table_start(table_ends + network * NODES, table % NODES);
      end = table_ends[table], own_states = states[table];
      u32 per_draw = ROWS_PER_DRAW * own_states;
      auto draws_before = [&](int entry) { return (min(max(entry, (int)start), (int)end) - start + per_draw - 1) / per_draw; };
      u32 skipped = draws_before(-network_start);
      draws = draws_before(share - network_start) - skipped, first_entry = start + skipped * per_draw;
      goes_on = network_start + (int)end < (int)share;
    }
    more = team_read(goes_on, 31);
    int through = team_running_sum(draws), all_draws = team_read(through, 31);
    open_tables[lane()] = {first_entry - (through - draws) * ROWS_PER_DRAW * own_states, end, network_start,
                           network << 8 | own_states};
    team_sync();

    for (int turn = 0; turn < all_draws; turn += 32) {
      // A draw's table is the number of tables that are through by then.
      int draw = turn + lane(), last_lane = min(31, all_draws - turn - 1);
      u32 endings = team_union(bit_at(through - turn - 1));
      OpenTable own = open_tables[__popc(team_ballot(through <= turn)) + __popc(endings & lower_lanes()) & 31];
      u32 width = own.network_and_states & 255, entry = own.entry_of_draw_0 + draw * ROWS_PER_DRAW * width;
      int entries = ROWS_PER_DRAW == 1 ? width : min(ROWS_PER_DRAW * width, own.end - entry);
      int start = own.network_start + entry, turn_start = team_read(start, 0);
      int staged = team_read(start + entries, last_lane) - turn_start;
      if (lane() <= last_lane)
        dirichlet.draw(Staged{(u32)(start - turn_start)}, width, entries,
                       {key, serials[own.network_and_states >> 8]}, entry);
      team_sync();
      float* out = probabilities + turn_start + lane();
#pragma unroll(MOST_PER_DRAW <= 9 ? MOST_PER_DRAW : 4)
      for (int line = 0; line < MOST_PER_DRAW; line++)
        if (32 * line + lane() < staged) out[32 * line] = Staged{32u * line}[lane()];
        else if (MOST_PER_DRAW > 9) break;
      team_sync();
    }
    team_sync();
  }
}
