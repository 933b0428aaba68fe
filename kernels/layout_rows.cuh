// A warp per chain working on the rows in global memory, for any graph. A row is one coalesced
// load, and a search keeps several such loads in flight.
constexpr int ROWS_IN_FLIGHT = 4;

// Only the lane that holds a node touches its counts.
__shared__ u16 counts[2][NODE_LIMITS ? NODES : 1];

struct Flood {
  Set seen, waiting;
};

struct Graph {
  u32* planes;
  Room kept;

  DEVICE u32* row(int side, int node) const { return planes + side * PLANE + node * WORDS; }

  DEVICE void load(const u32* from, u32* home) {
    planes = home;
    if (from != home)
      for (int i = lane(); i < 2 * PLANE; i += 32) home[i] = from[i];
    team_sync();
    kept = {{Set::all(), Set::all()}};
    if (NODE_LIMITS)
      for (Set mine = Set::all(); mine.holds_any();) {
        int node = mine.take_held();
        for (int side = PARENTS; side <= CHILDREN; side++) {
          int count = 0;
#pragma unroll 8
          for (int i = 0; i < WORDS; i++) count += __popc(row(side, node)[i]);
          counts[side][node] = count;
        }
        recount(PARENTS, node, 0);
      }
  }

  DEVICE void store(u32*) const {}

  DEVICE void recount(Side side, int node, int change) {
    if (!NODE_LIMITS) return;
    counts[side][node] += change;
    kept.note(node, counts[PARENTS][node], counts[CHILDREN][node]);
  }

  DEVICE Set neighbours(Side side, int node) const {
    if (side != BOTH) return Set::read(row(side, node));
    return Set::read(row(PARENTS, node)) | Set::read(row(CHILDREN, node));
  }

  DEVICE bool has_arc(Arc arc) const { return row(PARENTS, arc.head)[arc.tail >> 5] >> (arc.tail & 31) & 1; }

  DEVICE Set room(Side side) const { return kept.nodes[side]; }

  // Atomics here resolve no contention: they spare the wait for a load.
  DEVICE void relink(Side side, int node, Set dropped, Set gained) {
    Set changed = dropped | gained;
    int growth = NODE_LIMITS ? team_sum(gained.held_count() - dropped.held_count()) : 0;
    team_sync();
    EACH_HELD(i) if (changed.word[i]) atomicXor(row(side, node) + word_number(i), changed.word[i]);
    if (Set::of(node).holds_any()) recount(side, node, growth);
    while (changed.holds_any()) {
      int other = changed.take_held();
      atomicXor(row(opposite(side), other) + (node >> 5), 1u << (node & 31));
      recount(opposite(side), other, (gained & Set::of(other)).holds_any() ? 1 : -1);
    }
    team_sync();
  }

  DEVICE void set_arc(Arc arc, bool on) {
    Set tail = Set::of(arc.tail);
    relink(PARENTS, arc.head, on ? Set::none() : tail, on ? tail : Set::none());
  }

  // Visits one waiting node from each lane that holds any. False once none is left.
  DEVICE bool grow(Side side, Flood& flood) const {
    int mine = flood.waiting.take_held();
    Set found = Set::none();
    for (u32 lanes = team_ballot(mine >= 0); lanes;) {
      int from = 0;
#pragma unroll
      for (int load = 0; load < ROWS_IN_FLIGHT; load++) {
        if (lanes) from = lowest_bit(lanes);  // else the last row again, from cache
        lanes &= lanes - 1;
        found = found | neighbours(side, team_read(mine, from));
      }
    }
    flood.waiting = flood.waiting | (found - flood.seen);
    flood.seen = flood.seen | found;
    return flood.waiting.any();
  }

  DEVICE Set reach(Side side, int from) const {
    Flood flood = {Set::of(from), Set::of(from)};
    while (grow(side, flood)) {}
    return flood.seen;
  }

  // Grows from `from` and from one target in turn; what has met is the start for the next target.
  DEVICE bool joined(int from, Set targets) const {
    Flood near = {Set::of(from), Set::of(from)};
    while ((targets - near.seen).any()) {
      Set target = Set::of((targets - near.seen).first());
      Flood far = {target, target};
      for (;;) {
        bool open = grow(BOTH, near);
        if ((near.seen & far.seen).any()) break;
        if (!open) return false;
        open = grow(BOTH, far);
        if ((near.seen & far.seen).any()) break;
        if (!open) return false;
      }
      near = {near.seen | far.seen, near.waiting | far.waiting};
    }
    return true;
  }

  DEVICE bool linked(Side side, int from, int to) const {
    if (side == BOTH) return joined(from, Set::of(to));
    Flood flood = {Set::of(from), Set::of(from)};
    while (grow(side, flood))
      if (flood.waiting.has(to)) return true;
    return false;
  }
};
