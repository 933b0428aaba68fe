// The random words of one step, taken in order.
#if TEAM == 1

struct StepWords {
  Stream stream;
  Words words;

  DEVICE void begin(u32 step, bool) { words = {stream, STEP, step}; }
  DEVICE u32 next() { return words.next(); }
};

#else

// One Philox call across the warp yields the first 16 words of 8 steps.
constexpr u32 STEPS_AHEAD = 8, WORDS_AHEAD = 16;
__shared__ Block blocks_ahead[32];

DEVICE void share_blocks(Block mine) {
  team_sync();
  blocks_ahead[lane()] = mine;
  team_sync();
}

DEVICE u32 shared_word(u32 index) { return ((const u32*)blocks_ahead)[index]; }

__device__ __noinline__ u32 late_word(Stream stream, u32 step, u32 index) {
  return stream.block(STEP, step, index / 4).at(index);
}

struct StepWords {
  Stream stream;
  u32 step, cursor;

  DEVICE void begin(u32 next_step, bool first_of_launch) {
    step = next_step, cursor = 0;
    if (first_of_launch || step % STEPS_AHEAD == 0)
      share_blocks(stream.block(STEP, step - step % STEPS_AHEAD + lane() / 4, lane() % 4));
  }

  // `offset` may differ between lanes.
  DEVICE u32 peek(u32 offset) const {
    u32 index = cursor + offset;
    return index < WORDS_AHEAD ? shared_word(step % STEPS_AHEAD * WORDS_AHEAD + index)
                               : late_word(stream, step, index);
  }

  DEVICE u32 next() {
    u32 word = peek(0);
    cursor++;
    return word;
  }
};

#endif
