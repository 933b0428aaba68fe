// Drawing data from networks, and scoring it. A table is numbered network * NODES + node.
// The loader defines ON_GRID; see gpubn/tables/layout.py.
#include "common/common.cuh"
#include "common/random.cuh"
#include "tables/table_start.cuh"

// A warp draws 128 rows of one network, four to a lane. Up to 352 nodes it keeps them in shared
// memory, a word per lane and node, and writes them out in whole lines; the padding of a word per
// node spreads that over the banks. Larger networks work in the output itself.
constexpr int TILE_ROWS = 128;
constexpr bool TILED = NODES <= 352;
__shared__ u32 tile[TILED ? NODES * 33 : 1];

// The state that a draw gives: how many of the table row's thresholds are at or below it.
// `near_boundary` is set if some other value of `fine` would give another state.
DEVICE u32 state_at(const float* row, int states, u32 coarse, u32 fine, bool& near_boundary) {
  u32 state = 0;
  if constexpr (ON_GRID) {  // only a draw's top 24 bits matter, and floats hold all the sums exactly
    float low = (coarse << 16 | fine >> 16) * 0x1p-24f, high = low + 0xffff * 0x1p-24f, sum = 0;
    for (int s = 0; s < states - 1; s++) {
      sum += row[s];
      state += sum <= low;
      near_boundary |= low < sum && sum <= high;
    }
  } else {
    double low = coarse * 0x1p32 + fine, high = low + 0xffffffff, total = 0, sum = 0;
    for (int s = 0; s < states; s++) total += row[s];
    double scale = 0x1p40 / total;
    for (int s = 0; s < states - 1; s++) {
      sum += row[s];
      double threshold = rint(sum * scale);
      state += threshold <= low;
      near_boundary |= low < threshold && threshold <= high;
    }
  }
  return state;
}

// A cell's 40-bit draw is a coarse byte and then 32 fine bits, which seldom need computing.
// `first_row` is a multiple of 4.
KERNEL void __launch_bounds__(32)
simulate(u8* data, const i64* serials, const u32* parent_sets, const u8* states, const float* probabilities,
         const i64* offsets, const u32* table_ends, const u16* orders, const u8* fixed, u64 key, u64 first_row, u32 rows) {
  u32 lane = threadIdx.x, tiles = (rows + TILE_ROWS - 1) / TILE_ROWS;
  u64 network = blockIdx.x / tiles, tables = network * NODES;
  u32 tile_start = blockIdx.x % tiles * TILE_ROWS, tile_rows = min(rows - tile_start, (u32)TILE_ROWS);
  u8* out = data + (network * rows + tile_start) * NODES;
  u8* mine = out + 4 * lane * NODES;
  int my_rows = (int)tile_rows - 4 * (int)lane;
  u64 quad = (first_row + tile_start) / 4 + lane;
  Stream stream = {key, (u64)serials[network]};

  for (int place = 0; place < NODES && my_rows > 0; place++) {
    int node = orders[tables + place], own_states = states[tables + node];
    u32 drawn = fixed[node] * 0x01010101u;
    if (fixed[node] == MISSING) {
      u32 entry[4] = {};
      for (int i = 0; i < WORDS; i++)
        for (u32 bits = parent_sets[(tables + node) * WORDS + i]; bits; bits &= bits - 1) {
          int parent = 32 * i + lowest_bit(bits);
          u32 radix = states[tables + parent], four = TILED ? tile[parent * 33 + lane] : 0;
#pragma unroll
          for (int r = 0; r < 4; r++)
            entry[r] = entry[r] * radix + (TILED ? four >> 8 * r & 255 : r < my_rows ? mine[r * NODES + parent] : 0);
        }
      const float* table = probabilities + offsets[network] + table_start(table_ends + tables, node);
      u32 coarse = stream.block(COARSE_CELLS, quad / 4, node).at(quad);
      bool unsure = false;
      drawn = 0;
#pragma unroll
      for (int r = 0; r < 4; r++)
        drawn |= state_at(table + entry[r] * own_states, own_states, coarse >> 8 * r & 255, 0, unsure) << 8 * r;
      if (unsure) {
        Block fine = stream.block(FINE_CELLS, quad, node);
        drawn = 0;
#pragma unroll
        for (int r = 0; r < 4; r++)
          drawn |= state_at(table + entry[r] * own_states, own_states, coarse >> 8 * r & 255, fine.word[r], unsure) << 8 * r;
      }
    }
    if (TILED) tile[node * 33 + lane] = drawn;
    else
      for (int r = 0; r < 4 && r < my_rows; r++) mine[r * NODES + node] = drawn >> 8 * r;
  }
  if (!TILED) return;
  __syncwarp();
#pragma unroll 4
  for (u32 cell = lane; cell < tile_rows * NODES; cell += 32)
    out[cell] = ((const u8*)tile)[cell % NODES * 33 * 4 + cell / NODES];
}

// How many entries, each at least 2^-24 or else 2^-126, a double can multiply without underflow.
constexpr int FACTORS = ON_GRID ? 32 : 8;

// A thread per row of data. `data_stride` is 0 if all the networks score the same rows.
KERNEL void score(double* log_probs, const u8* data, const u32* parent_sets, const u8* states,
                  const float* probabilities, const i64* offsets, const u32* table_ends, u64 networks, u64 rows,
                  u64 data_stride) {
  u64 network = thread_number() / rows, tables = network * NODES;
  if (network >= networks) return;
  const u8* row = data + network * data_stride + thread_number() % rows * NODES;
  const float* own = probabilities + offsets[network];
  double total = 0, product = 1;
  for (int node = 0; node < NODES; node++) {
    u32 entry = 0;
    for (int i = 0; i < WORDS; i++)
      for (u32 bits = parent_sets[(tables + node) * WORDS + i]; bits; bits &= bits - 1) {
        int parent = 32 * i + lowest_bit(bits);
        entry = entry * states[tables + parent] + row[parent];
      }
    product *= own[table_start(table_ends + tables, node) + entry * states[tables + node] + row[node]];
    if (node % FACTORS == FACTORS - 1) total += log(product), product = 1;
  }
  log_probs[thread_number()] = total + log(product);
}
