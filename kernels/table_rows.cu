// The number of rows in each table.
#include "common.cuh"

constexpr i64 TOO_MANY_ROWS = 1ll << 30;

// A thread per table.
KERNEL void count_rows(i64* rows, const u32* parents, const u8* states, u64 tables) {
  u64 table = thread_number();
  if (table >= tables) return;
  const u8* network_states = states + table / NODES * NODES;
  i64 product = 1;
  for (int i = 0; i < WORDS; i++)
    for (u32 bits = parents[table * WORDS + i]; bits; bits &= bits - 1) {
      product *= network_states[32 * i + lowest_bit(bits)];
      if (product > TOO_MANY_ROWS) product = TOO_MANY_ROWS;
    }
  rows[table] = product;
}
