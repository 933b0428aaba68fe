// Parent sets as matrices of flags, with [i, j] for the arc from i to j.
//
// A thread holds one word of the parent sets of CELLS neighbouring nodes, and writes their cells in
// the 32 rows that the word stands for. So a warp writes along a row. The loader defines CELLS and
// THREADS_A_ROW.
#include "common/common.cuh"

// The low byte of `flags` goes to the first cell.
DEVICE void write_cells(u8* cells, u32 flags) {
  if (CELLS == 4) *(u32*)cells = flags;
  else if (CELLS == 2) *(u16*)cells = flags;
  else *cells = flags;
}

// With `any_both_ways`, the arcs in `both_ways` are also set the other way round.
KERNEL void write_matrices(u8* matrices, const u32* parent_sets, const u32* both_ways, u32 any_both_ways, u64 graphs) {
  u64 graph = thread_number() / (WORDS * THREADS_A_ROW);
  u32 within = thread_number() % (WORDS * THREADS_A_ROW);
  u32 word = within / THREADS_A_ROW, column = within % THREADS_A_ROW * CELLS;
  if (graph >= graphs || column >= NODES) return;
  u32 parents[CELLS];
#pragma unroll
  for (int cell = 0; cell < CELLS; cell++) parents[cell] = parent_sets[graph * PLANE + (column + cell) * WORDS + word];
  matrices += (graph * NODES + 32 * word) * NODES + column;
  both_ways += graph * PLANE + 32 * word * WORDS + column / 32;

  constexpr u32 LOW_BITS = 0x01010101;
#pragma unroll
  for (int byte = 0; byte < 4; byte++) {
    u32 eight_rows = 0;  // a byte for each cell, and in it a bit for each row
#pragma unroll
    for (int cell = 0; cell < CELLS; cell++) eight_rows |= (parents[cell] >> 8 * byte & 255) << 8 * cell;
#pragma unroll
    for (int row = 8 * byte; row < 8 * byte + 8; row++) {
      if (32 * word + row >= NODES) return;
      u32 flags = eight_rows >> row % 8;
      // The product moves bit k of four to byte k.
      if (any_both_ways) flags |= (__ldg(both_ways + row * WORDS) >> column % 32 & 15) * 0x00204081;
      write_cells(matrices + row * NODES, flags & LOW_BITS);
    }
  }
}
