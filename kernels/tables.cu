// State counts and Dirichlet tables. The loader defines MAX_STATES, ROWS_PER_THREAD, and
// ALPHA_SIGN, the sign of alpha - 1. A table is numbered network * NODES + node within its batch.
// gpubn/backends/numpy/tables.py explains the arithmetic.
#include "common.cuh"
#include "random.cuh"

constexpr int GRID = 1 << 24;

// A thread per four nodes.
KERNEL void draw_states(u8* states, u64 seed, u64 first_network, u64 networks, u32 fewest, u32 choices) {
  constexpr int BLOCKS = (NODES + 3) / 4;
  u64 network = thread_number() / BLOCKS;
  if (network >= networks) return;
  int position = thread_number() % BLOCKS;
  Block block = {};
  if (choices > 1) block = Stream{seed, first_network + network}.block(STATES, position);
#pragma unroll
  for (int i = 0; i < 4; i++)
    if (4 * position + i < NODES)
      states[network * NODES + 4 * position + i] = fewest + below(block.word[i], choices);
}

// Strictly between 0 and 1.
DEVICE float uniform(u32 word) { return fminf(((float)word + 0.5f) * 0x1p-32f, 0x1.fffffep-1f); }

// log(1 + y) less the first three terms of its series. A large d means a tiny y.
DEVICE float log_remainder(float y, float d) {
  float square = y * y;
  if (d < 64) return log1pf(y) - y + square * (0.5f - y * (1.0f / 3));
  return square * square * (-1.0f / 4 + y * (1.0f / 5 + y * (-1.0f / 6 + y * (1.0f / 7 + y * (-1.0f / 8 + y * (1.0f / 9))))));
}

// Marsaglia and Tsang's Gamma(d + 1/3) draw, over d; c is 1 / sqrt(9 d).
DEVICE float scaled_gamma(Stream stream, u32 entry, float d, float c) {
  for (u32 attempt = 0;; attempt++) {
    Block block = stream.block(GAMMAS, entry, attempt);
    float y = c * sqrtf(-2 * logf(uniform(block.word[0]))) * cospif(2 * uniform(block.word[1]));
    if (y > -1 && logf(uniform(block.word[2])) < 3 * d * log_remainder(y, d)) return (1 + y) * (1 + y) * (1 + y);
  }
}

// Short rows are unrolled, to stay in registers.
#if MAX_STATES <= 8
#define EACH_STATE(s) _Pragma("unroll") for (int s = 0; s < MAX_STATES; s++) if (s < states)
#else
#define EACH_STATE(s) for (int s = 0; s < states; s++)
#endif

struct Dirichlet {
  float inverse_alpha, d, c;
  int floor;

  DEVICE void draw_row(float* row, int states, Stream stream, u32 first_entry) const {
    u32 words[MAX_STATES], largest = 0;
    Block block;
    if (ALPHA_SIGN <= 0) EACH_STATE(s) {
      u32 entry = first_entry + s;
      if (s == 0 || entry % 4 == 0) block = stream.block(UNIFORMS, entry / 4);
      words[s] = block.at(entry);
      largest = max(largest, words[s]);
    }
    float sums[MAX_STATES], total = 0;
    EACH_STATE(s) {
      float weight = ALPHA_SIGN == 0 ? -logf(uniform(words[s])) : scaled_gamma(stream, first_entry + s, d, c);
      if (ALPHA_SIGN < 0)
        weight *= expf(log1pf(-(float)(largest - words[s]) / ((float)largest + 1)) * inverse_alpha);
      sums[s] = total += weight;
    }
    int spare = GRID - states * floor, given = 0;
    float scale = spare / total;
    EACH_STATE(s) {
      int through = s == states - 1 ? spare : min(spare, __float2int_rn(sums[s] * scale));
      row[s] = (through - given + floor) * 0x1p-24f;
      given = through;
    }
  }
};

// The last table from `low` to `high` that starts at or before `row`.
DEVICE u32 find_table(const i64* row_starts, i64 row, u32 low, u32 high) {
  while (low < high) {
    u32 middle = (low + high + 1) / 2;
    if (row_starts[middle] <= row) low = middle;
    else high = middle - 1;
  }
  return low;
}

// A thread per row, so ragged tables share the work evenly. A warp takes 32 neighbouring rows,
// ROWS_PER_THREAD times over; after the first, each row is at most 32 tables further on.
KERNEL void draw_tables(float* probabilities, const u8* states, const i64* row_starts, const i64* entry_starts,
                        u32 tables, u64 seed, u64 first_network, float inverse_alpha, float d, float c, u32 floor) {
  Dirichlet dirichlet = {inverse_alpha, d, c, (int)floor};
  i64 row = thread_number() / 32 * 32 * ROWS_PER_THREAD + threadIdx.x % 32, rows = row_starts[tables];
  u32 table = 0;
#pragma unroll 1
  for (int turn = 0; turn < ROWS_PER_THREAD && row < rows; turn++, row += 32) {
    table = find_table(row_starts, row, table, turn ? min(table + 32, tables - 1) : tables - 1);
    u32 network = table / NODES;
    i64 entry = entry_starts[table] + (row - row_starts[table]) * states[table];
    dirichlet.draw_row(probabilities + entry, states[table], {seed, first_network + network},
                       (u32)(entry - entry_starts[network * NODES]));
  }
}
