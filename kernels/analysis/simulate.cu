// Ancestral sampling, a tile of rows to a warp. gpubn/backends/numpy/analysis/data.py has the plain
// form, and cell_draws.py defines each cell's draw. The loader defines its COARSE_BITS, FINE_BITS and
// SALT_PART; ON_GRID (see gpubn/tables/layout.py); and FORCING, if there are interventions.
#include "common/common.cuh"
#include "common/random.cuh"
#include "analysis/data_tile.cuh"
#include "analysis/families.cuh"

constexpr u32 COARSE_DRAWS = 1 << COARSE_BITS;

// Returns the state that a whole draw gives: how many of the table row's thresholds are at or below it.
__device__ __noinline__ u32 exact_state(const float* table_row, int states, u32 coarse, Stream stream, u64 row, int node) {
  u32 fine = stream.block(FINE_CELLS, row / 4, node).at(row) >> (32 - FINE_BITS), state = 0;
  double draw = (u64)coarse << FINE_BITS | fine, total = 0, sum = 0;
#pragma unroll 1
  for (int s = 0; s < states; s++) total += table_row[s];
  double scale = (1ull << (COARSE_BITS + FINE_BITS)) / total;
#pragma unroll 1
  for (int s = 0; s < states - 1; s++) {
    sum += table_row[s];
    state += rint(sum * scale) <= draw;
  }
  return state;
}

// A threshold this near the middle of a coarse draw's range may be inside it. On the grid, floats
// hold every sum exactly. Off it, this also covers two runs of 255 roundings.
constexpr float NEAR = ON_GRID ? 0x1p-16f : 0x1p-14f;

// Calls `visit(r, entry)` with entries 1 to `end - 1` of each table row, and perhaps then with
// `padding`. Several are read at once, so that their waits overlap.
template <class Visit>
DEVICE void each_later_entry(const float* const (&table_row)[LANE_ROWS], int end, float padding, Visit visit) {
#pragma unroll 1
  for (int first = 1; first < end; first += 3)
#pragma unroll
    for (int s = 0; s < 3; s++) EACH_ROW(r) visit(r, first + s < end ? (table_row[r] + first)[s] : padding);
}

// Returns `cells`, with those of `others` where it has MISSING: the only byte with all its bits set.
DEVICE Pack where_missing(u32 cells, u32 others) {
  u32 top_bits = ((cells & 0x7f7f7f7f) + 0x01010101) & cells & 0x80808080;
  return cells & (others | ~(top_bits / 128 * 255));
}

struct Sampler {
  Tile tile;
  Network network;
  Stream stream;
  u64 first_row;
  const u64* factors;
  u64 tag[LANE_ROWS], salt[LANE_ROWS];

  // Returns the stream that a row's fine bits and its salt come from.
  DEVICE Stream stream_of(int r) const { return {stream.key, stream.network + tag[r]}; }

  DEVICE void force(Strided forced) {
    tile.read(forced);  // which leaves MISSING in the cells that are to be drawn
#pragma unroll 8
    for (int node = 0; node < NODES; node++) EACH_ROW(r) tag[r] += cell_in(~tile.at(node), r) * factors[node];
    EACH_ROW(r) {
      u64 row = first_row + tile.row[r];
      Block block = stream_of(r).block(COARSE_CELLS, row, SALT_PART + (row >> 32));
      salt[r] = tag[r] ? (u64)block.word[1] << 32 | block.word[0] : 0;
    }
  }

  // A lane's rows are all in one block. Spare slots get draws that mean nothing.
  DEVICE void draw_coarse(int node, u32 (&coarse)[LANE_ROWS]) const {
    u64 first = first_row + (ONE_NETWORK ? tile.first_row + slot_of(0) : tile.row[0]);
    u64 factor = FORCING ? factors[node] : 0;
    Block block = stream.block(COARSE_CELLS, first / 8, node);
    EACH_ROW(r) {
      u32 half = first % 8 / LANE_ROWS * LANE_ROWS + r;
      coarse[r] = (block.at(half / 2) >> half % 2 * 16) % COARSE_DRAWS;
      if (FORCING) coarse[r] ^= salt[r] * factor >> (64 - COARSE_BITS);
    }
  }

  // Gives the node a state in each of this lane's rows. The coarse draw nearly always decides it.
  DEVICE void settle(int node, int states, u32 start, const u32 (&selected)[LANE_ROWS]) const {
    u32 coarse[LANE_ROWS], state[LANE_ROWS] = {};
    float first[LANE_ROWS], left[LANE_ROWS], nearest[LANE_ROWS];
    const float* table_row[LANE_ROWS];
    EACH_ROW(r) table_row[r] = network.probabilities + (start + selected[r] * states), first[r] = *table_row[r];
    draw_coarse(node, coarse);  // This hides the wait for those loads.

    // Take the entries off the middle of the draw's range, in turn, while any of it is left.
    EACH_ROW(r) left[r] = fmaf(coarse[r], 1.f / COARSE_DRAWS, 0.5f / COARSE_DRAWS), nearest[r] = 1;
    if (!ON_GRID) {
      float total[LANE_ROWS];
      EACH_ROW(r) total[r] = first[r];
      each_later_entry(table_row, states, 0, [&](int r, float entry) { total[r] += entry; });
      EACH_ROW(r) left[r] *= total[r];
    }
    auto pass = [&](int r, float entry) {
      left[r] -= entry;
      state[r] += left[r] > 0, nearest[r] = fminf(nearest[r], fabsf(left[r]));
    };
    EACH_ROW(r) pass(r, first[r]);
    each_later_entry(table_row, states - 1, 2, pass);

    bool unsure = false;
    EACH_ROW(r) unsure |= nearest[r] < NEAR;
    if (unsure)
      EACH_ROW(r) state[r] = exact_state(table_row[r], states, coarse[r], stream_of(r), first_row + tile.row[r], node);
    Pack drawn = 0;
    EACH_ROW(r) drawn += state[r] << 8 * r;
    tile.at(node) = FORCING ? where_missing(tile.at(node), drawn) : drawn;
  }

  DEVICE void settle_depth_first() const;
};

__shared__ u8 waiting[ONE_NETWORK ? 1 : NODES][32];
static_assert(ONE_NETWORK || (NODES <= 256 && LANE_ROWS == 1), "a lane has one row, and a byte for a node");

// For a few rows, sorting the nodes first would cost more than drawing them. So a node waits on
// a stack while its parents are settled.
DEVICE void Sampler::settle_depth_first() const {
  if (!FORCING)
    for (int node = 0; node < NODES; node++) tile.at(node) = MISSING;
  for (int node = 0, root = 0, height = 0;;) {
    while (!height && root < NODES && tile.at(root) != MISSING) node = ++root;
    if (root == NODES) return;
    u32 selected[LANE_ROWS] = {};
    int pending = -1;
    network.each_parent(node, [&](int parent, u32 stride) {
      u32 state = tile.at(parent);
      selected[0] += state * stride;
      if (state == MISSING) pending = parent;
    });
    if (pending >= 0) {
      waiting[height++][threadIdx.x] = node, node = pending;
    } else {
      settle(node, network.states_of(node), table_start(network.table_ends, node), selected);
      if (height) node = waiting[--height][threadIdx.x];
    }
  }
}

// `orders` are topological, and only read with ONE_NETWORK.
KERNEL void __launch_bounds__(32)
simulate(u8* data, const i64* serials, const u16* orders, const u64* factors, u64 key, u64 first_row,
         const u8* forced, u64 forced_network_stride, u64 forced_row_stride,
         const u32* parent_sets, const u8* states, const float* probabilities, const i64* offsets, const u32* table_ends,
         u64 networks, u64 rows, u8* scratch, u64 first_tile) {
  Tile tile(scratch, first_tile + blockIdx.x, networks, rows, first_row % 8);
  Network network(tile, parent_sets, states, probabilities, offsets, table_ends);
  Sampler sampler = {tile, network, {key, (u64)serials[tile.network]}, first_row, factors};
  if (FORCING) sampler.force({forced, forced_network_stride, forced_row_stride});
  if constexpr (ONE_NETWORK) {
    each_family(
        network, tile, [&](int position) { return orders[tile.network * NODES + position]; },
        [&](const auto&... family) { sampler.settle(family...); });
  } else {
    sampler.settle_depth_first();
  }
  tile.write(data);
}
