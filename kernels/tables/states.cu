// Draws each node's number of states.
#include "common/common.cuh"
#include "common/random.cuh"
#include "common/serials.cuh"

// A thread takes four nodes.
KERNEL void draw_states(u8* states, u64 key, u64 first_serial, const i64* listed_serials, u64 networks, u32 fewest,
                        u32 choices) {
  constexpr int BLOCKS = (NODES + 3) / 4;
  u64 network = thread_number() / BLOCKS;
  if (network >= networks) return;
  int position = thread_number() % BLOCKS;
  Block block = Stream{key, Serials{first_serial, listed_serials}[network]}.block(STATES, position);
#pragma unroll
  for (int i = 0; i < 4; i++)
    if (4 * position + i < NODES)
      states[network * NODES + 4 * position + i] = fewest + below(block.word[i], choices);
}

// Gives every node the same number. A thread takes 16 of them, which it stores at once.
KERNEL void fill_states(u8* states, u64 size, u32 number) {
  u64 first = 16 * thread_number();
  u32 four = number * 0x01010101u;
  if (first + 16 <= size) *(Block*)(states + first) = {{four, four, four, four}};
  else
    for (u64 at = first; at < size; at++) states[at] = number;
}
