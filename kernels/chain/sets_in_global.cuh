// For whole warps, the layout `rows` leaves graphs of any size where they are, in global memory.
struct Planes {
  u32* words;

  DEVICE u32& word_of(int side, int node, int word) const { return words[side * PLANE + node * WORDS + word]; }

  DEVICE Set read(int side, int node) const { return Set::read(&word_of(side, node, 0)); }

  DEVICE void load(const u32* from, u32* home) {
    words = home;
    if (from != home)
      for (int i = lane(); i < 2 * PLANE; i += 32) home[i] = from[i];
  }

  DEVICE void store(u32*) const {}

  // Takes a node out of `waiting` for each lane that holds any, and returns their neighbours.
  DEVICE Set visit_some(Side side, Set& waiting) const {
    constexpr int LOADS_IN_FLIGHT = 4;
    int mine = waiting.take_held();
    Set found = Set::none();
    for (u32 lanes = team_ballot(mine >= 0); lanes;) {
      int from = 0;
#pragma unroll
      for (int load = 0; load < LOADS_IN_FLIGHT; load++) {
        if (lanes) from = lowest_bit(lanes);  // else the last set again, from cache
        lanes &= lanes - 1;
        int node = team_read(mine, from);
        found = found | (side == BOTH ? read(PARENTS, node) | read(CHILDREN, node) : read(side, node));
      }
    }
    return found;
  }
};
