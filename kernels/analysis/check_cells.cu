// Looks over a user's cells in one pass. The loader defines STRETCH.
#include "common/common.cuh"

// Sets `found[0]` if a cell is MISSING, and `found[1]` if another is not below its limit.
// Each thread takes one node in STRETCH rows.
KERNEL void check_cells(u32* found, const u8* cells, const u8* limits, u64 networks, u64 rows) {
  u64 stretches = (rows + STRETCH - 1) / STRETCH, stretch = thread_number() / NODES;
  u64 network = stretch / stretches, first = stretch % stretches * STRETCH, node = thread_number() % NODES;
  if (network >= networks) return;
  const u8* column = cells + (network * rows + first) * NODES + node;
  int count = min(rows - first, (u64)STRETCH), lowest = 255, highest = 0;
#pragma unroll 16
  for (int row = 0; row < count; row++) {
    int next = (u8)(column[row * NODES] + 1);  // MISSING wraps round to 0
    lowest = min(lowest, next), highest = max(highest, next);
  }
  if (lowest == 0 && !found[0]) found[0] = 1;
  if (highest > limits[network * NODES + node]) found[1] = 1;
}
