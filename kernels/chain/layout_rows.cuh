// A warp per chain working on the sets in global memory, for any graph. A set is one coalesced
// load, and a search keeps several such loads in flight.
constexpr int SETS_IN_FLIGHT = 4;

struct Flood {
  Set seen, waiting;
};

struct Graph : SearchesAfresh {
  u32* planes;
  Room kept;

  DEVICE u32* set_of(int side, int node) const { return planes + side * PLANE + node * WORDS; }

  DEVICE void load(const u32* from, u32* home) {
    planes = home;
    if (from != home)
      for (int i = lane(); i < 2 * PLANE; i += 32) home[i] = from[i];
    team_sync();
    kept.load([&](Side side, int node) {
      int count = 0;
#pragma unroll 8
      for (int i = 0; i < WORDS; i++) count += __popc(set_of(side, node)[i]);
      return count;
    });
  }

  DEVICE void store(u32*) const {}

  DEVICE Set neighbours(Side side, int node) const {
    if (side != BOTH) return Set::read(set_of(side, node));
    return Set::read(set_of(PARENTS, node)) | Set::read(set_of(CHILDREN, node));
  }

  DEVICE int degree(Side side, int node) const { return neighbours(side, node).count(); }

  DEVICE bool has_arc(Arc arc) const { return set_of(PARENTS, arc.head)[arc.tail >> 5] >> (arc.tail & 31) & 1; }

  DEVICE Set room(Side side) const { return kept.nodes(side); }

  // Atomics here resolve no contention: they spare the wait for a load.
  DEVICE void relink(const Relinking& change) {
    Set changed = change.changed();
    int node = change.node;
    team_sync();
    EACH_HELD(i) if (changed.word[i]) atomicXor(set_of(change.side, node) + word_number(i), changed.word[i]);
    changed.each_held([&](int other) { atomicXor(set_of(opposite(change.side), other) + (node >> 5), 1u << (node & 31)); });
    team_sync();
    kept.note(change);
  }

  // Visits one waiting node from each lane that holds any. False once none is left.
  DEVICE bool grow(Side side, Flood& flood) const {
    int mine = flood.waiting.take_held();
    Set found = Set::none();
    for (u32 lanes = team_ballot(mine >= 0); lanes;) {
      int from = 0;
#pragma unroll
      for (int load = 0; load < SETS_IN_FLIGHT; load++) {
        if (lanes) from = lowest_bit(lanes);  // else the last set again, from cache
        lanes &= lanes - 1;
        found = found | neighbours(side, team_read(mine, from));
      }
    }
    flood.waiting = flood.waiting | (found - flood.seen);
    flood.seen = flood.seen | found;
    return flood.waiting.any();
  }

  DEVICE Set reach(Side side, int from, Set) const {
    Flood flood = {Set::of(from), Set::of(from)};
    while (grow(side, flood)) {}
    return flood.seen;
  }

  // Grows from `start` and from one target in turn; what has met is the start for the next target.
  DEVICE bool joined(Set start, Set targets) const {
    Flood near = {start, start};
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

  DEVICE bool joined(const Relinking& change, Set reached) const {
    return joined(reached | change.gained, change.dropped);
  }

  DEVICE bool linked(Side side, int from, int to) const {
    if (side == BOTH) return joined(Set::of(from), Set::of(to));
    Flood flood = {Set::of(from), Set::of(from)};
    while (grow(side, flood))
      if (flood.waiting.has(to)) return true;
    return false;
  }
};
