// A warp per chain with neighbour lists in shared memory, for large graphs of small degree.
// A search takes 32 / SLOTS nodes from its queue at a time, a lane to a slot.
constexpr int SLOTS = MAX_DEGREE <= 4 ? 4 : 8, NODES_AT_ONCE = 32 / SLOTS;
constexpr u32 SLOT_LANES = (1u << SLOTS) - 1;

// A slot is 0 if empty, else a node above two bits that say which side it is on.
__shared__ u16 slots[NODES * SLOTS];
__shared__ u16 queue[NODES];
__shared__ u32 marks[2 * WORDS];

DEVICE u32 side_bits(Side side) { return side + 1; }
DEVICE u32 slot_for(int node, Side side) { return node << 2 | side_bits(side); }

struct Graph {
  Room kept;

  DEVICE void load(const u32* from, u32*) {
    kept = {};
    for (Set mine = Set::all(); mine.holds_any();) {
      int node = mine.take_held(), used = 0, parents = 0;
      for (int side = PARENTS; side <= CHILDREN; side++) {
        parents = used;
        for (int i = 0; i < WORDS; i++)
          for (u32 bits = from[side * PLANE + node * WORDS + i]; bits; bits &= bits - 1)
            slots[node * SLOTS + used++] = slot_for(32 * i + lowest_bit(bits), (Side)side);
      }
      kept.note(node, parents, used - parents);
      while (used < SLOTS) slots[node * SLOTS + used++] = 0;
    }
    team_sync();
  }

  DEVICE void store(u32* to) const {
    team_sync();
    for (int i = lane(); i < 2 * PLANE; i += 32) to[i] = 0;
    team_sync();
    for (int i = lane(); i < NODES * SLOTS; i += 32)
      if (u32 slot = slots[i])
        atomicOr(to + ((slot & 3) - 1) * PLANE + i / SLOTS * WORDS + (slot >> 7), 1u << (slot >> 2 & 31));
  }

  DEVICE Set neighbours(Side side, int node) const {
    Set found = Set::none();
#pragma unroll
    for (int s = 0; s < SLOTS; s++) {
      u32 slot = slots[node * SLOTS + s];
      if (slot & side_bits(side)) found = found | Set::of(slot >> 2);
    }
    return found;
  }

  DEVICE bool has_arc(Arc arc) const {
    bool found = false;
#pragma unroll
    for (int s = 0; s < SLOTS; s++) found |= slots[arc.head * SLOTS + s] == slot_for(arc.tail, PARENTS);
    return found;
  }

  DEVICE Set room(Side side) const { return kept.nodes[side]; }

  // The first SLOTS lanes edit the head's list and the next SLOTS the tail's.
  DEVICE void set_arc(Arc arc, bool on) {
    int end = lane() / SLOTS, at = (end ? arc.tail : arc.head) * SLOTS + lane() % SLOTS;
    u32 entry = end ? slot_for(arc.head, CHILDREN) : slot_for(arc.tail, PARENTS);
    u32 slot = end < 2 ? slots[at] : 0;
    u32 matches = team_ballot(end < 2 && slot == (on ? 0 : entry)) & SLOT_LANES << end * SLOTS;
    team_sync();
    if (lane() == lowest_bit(matches)) slots[at] = slot = on ? entry : 0;
    team_sync();
    u32 parents = team_ballot(slot & side_bits(PARENTS)), children = team_ballot(slot & side_bits(CHILDREN));
    kept.note(arc.head, __popc(parents & SLOT_LANES), __popc(children & SLOT_LANES));
    kept.note(arc.tail, __popc(parents >> SLOTS), __popc(children >> SLOTS));
  }

  DEVICE void relink(Side side, int node, Set dropped, Set gained) {
    // Drops come first: the list may be full.
#pragma unroll 1
    for (int on = 0; on < 2; on++)
      for (Set left = on ? gained : dropped; left.any();) {
        int other = left.first();
        left = left - Set::of(other);
        set_arc(arc_between(node, side, other), on);
      }
  }

  // Directed: marks, a bit a node, all that `from` leads to, stopping early at `to` unless that is -1.
  // Undirected: grows from both ends, with a bit a node for each, until they meet or one is spent.
  // A queue entry is the position of a mark.
  template <bool undirected>
  DEVICE bool search(Side side, int from, int to) const {
    constexpr int SHIFT = undirected;
    u32 near = from << SHIFT, far = 2 * to + 1;
    team_sync();
    for (u32 i = lane(); i < WORDS << SHIFT; i += 32)
      marks[i] = (i == near / 32 ? 1u << near % 32 : 0) | (undirected && i == far / 32 ? 1u << far % 32 : 0);
    if (lane() <= SHIFT) queue[lane()] = lane() ? far : near;
    team_sync();
    for (int at = 0, end = 1 + SHIFT, far_waiting = 1; at < end;) {
      bool busy = at + lane() / SLOTS < end;
      u32 entry = busy ? queue[at + lane() / SLOTS] : 0, origin = entry & SHIFT;
      u32 slot = busy ? slots[(entry >> SHIFT) * SLOTS + lane() % SLOTS] : 0;
      u32 mark = slot >> 2 << SHIFT | origin, bit = 1u << mark % 32;
      bool follows = slot & side_bits(side);
      u32 before = follows ? atomicOr(&marks[mark / 32], bit) : 0;
      bool arrived = undirected ? before >> (mark ^ 1) % 32 & 1 : follows && (int)mark == to;
      if ((undirected || to >= 0) && team_ballot(arrived)) return true;
      u32 fresh = team_ballot(follows && !(before & bit));
      if (fresh >> lane() & 1) queue[end + __popc(fresh & lower_lanes())] = mark;
      at = min(at + NODES_AT_ONCE, end);
      end += __popc(fresh);
      team_sync();
      if (undirected) {
        u32 far_lanes = team_ballot(origin);
        far_waiting += __popc(fresh & far_lanes) - __popc(far_lanes) / SLOTS;
        if (far_waiting == 0 || far_waiting == end - at) break;
      }
    }
    return false;
  }

  DEVICE Set reach(Side side, int from) const {
    search<false>(side, from, -1);
    return Set::read(marks);
  }

  DEVICE bool linked(Side side, int from, int to) const {
    return side == BOTH ? search<true>(BOTH, from, to) : search<false>(side, from, to);
  }

  DEVICE bool joined(int from, Set targets) const {
    while (targets.any()) {
      int target = targets.first();
      if (!linked(BOTH, from, target)) return false;
      targets = targets - Set::of(target);
    }
    return true;
  }
};
