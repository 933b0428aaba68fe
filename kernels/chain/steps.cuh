// This says which move a step makes, and the random words that it takes in order.

// The steps go through CYCLE_LENGTH moves, packed in CYCLE at four bits each, making each STRETCH
// times in a row.
DEVICE constexpr bool cycle_has(Move move, int at) { return ((u64)CYCLE >> 4 * at & 15) == move; }

// Says whether a step makes this move. The compiler drops the positions at which the cycle has another.
template <Move move>
DEVICE bool makes(u32 step) {
  bool found = false;
#pragma unroll
  for (int at = 0; at < CYCLE_LENGTH; at++)
    found |= cycle_has(move, at) && step / STRETCH % CYCLE_LENGTH == at;
  return found;
}

constexpr bool ONLY_REDRAWS = CYCLE_LENGTH == 2 && cycle_has(REDRAW_PARENTS, 0) && cycle_has(REDRAW_CHILDREN, 1);

// Returns the node that a step redraws, which layouts look up ahead of time.
DEVICE int node_of_step(Stream stream, u32 step) { return below(stream.block(STEP, step).word[0], NODES); }

#if TEAM == 1

struct StepWords {
  Stream stream;
  u32 step;
  Words words;

  DEVICE void begin(u32 next_step, bool) { words = {stream, STEP, step = next_step}; }
  DEVICE u32 next() { return words.next(); }
  DEVICE u32 peek(u32 offset) const { return words.peek(offset); }
};

#else

// Each lane computes one block, so one Philox call gives a team the first words of several steps.
constexpr u32 BLOCKS_AHEAD = 2, WORDS_AHEAD = 4 * BLOCKS_AHEAD, STEPS_AHEAD = TEAM / BLOCKS_AHEAD;
// A redraw takes a word for its node, one for its count, and one for each member. Other moves take
// at most six.
constexpr bool NEVER_LATE = 2 + MAX_PARENTS <= WORDS_AHEAD && 2 + MAX_CHILDREN <= WORDS_AHEAD;
__shared__ Block blocks_ahead[32];

DEVICE void share_blocks(Block mine) {
  team_sync();
  blocks_ahead[threadIdx.x] = mine;
  team_sync();
}

DEVICE u32 shared_word(u32 index) { return ((const u32*)(blocks_ahead + team_in_block() * TEAM))[index]; }

__device__ __noinline__ u32 late_word(Stream stream, u32 step, u32 index) {
  return stream.block(STEP, step, index / 4).at(index);
}

struct StepWords {
  Stream stream;
  u32 step, cursor;

  DEVICE void begin(u32 next_step, bool first_of_launch) {
    step = next_step, cursor = 0;
    if (first_of_launch || step % STEPS_AHEAD == 0)
      share_blocks(stream.block(STEP, step - step % STEPS_AHEAD + lane() / BLOCKS_AHEAD, lane() % BLOCKS_AHEAD));
  }

  // `offset` may differ between lanes.
  DEVICE u32 peek(u32 offset) const {
    u32 index = cursor + offset;
    return NEVER_LATE || index < WORDS_AHEAD ? shared_word(step % STEPS_AHEAD * WORDS_AHEAD + index)
                                             : late_word(stream, step, index);
  }

  DEVICE u32 next() {
    u32 word = peek(0);
    cursor++;
    return word;
  }
};

#endif
