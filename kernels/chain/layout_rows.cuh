// Each chain has a team, with the sets in memory and a slice of each to a lane, so that a set is one
// load. `Planes` holds them: sets_in_shared.cuh has it for teams of four, and sets_in_global.cuh for
// warps.
struct Flood {
  Set seen, waiting;
};

struct Graph : SearchesAfresh {
  Planes planes;
  Room kept;

  DEVICE void load(const u32* from, u32* home) {
    planes.load(from, home);
    team_sync();
    kept.load([&](Side side, int node) {
      int count = 0;
#pragma unroll 8
      for (int i = 0; i < WORDS; i++) count += __popc(planes.word_of(side, node, i));
      return count;
    });
  }

  DEVICE void store(u32* to) const { planes.store(to); }

  DEVICE Set neighbours(Side side, int node) const {
    return side == BOTH ? planes.read(PARENTS, node) | planes.read(CHILDREN, node) : planes.read(side, node);
  }

  DEVICE int degree(Side side, int node) const { return neighbours(side, node).count(); }

  DEVICE bool has_arc(Arc arc) const { return planes.word_of(PARENTS, arc.head, arc.tail >> 5) >> (arc.tail & 31) & 1; }

  DEVICE Set room(Side side) const { return kept.nodes(side); }

  // Atomics here resolve no contention: they spare the wait for a load.
  DEVICE void relink(const Relinking& change) {
    Set changed = change.changed();
    int node = change.node;
    team_sync();
    EACH_HELD(i) if (changed.word[i]) atomicXor(&planes.word_of(change.side, node, word_number(i)), changed.word[i]);
    changed.each_held([&](int other) { atomicXor(&planes.word_of(opposite(change.side), other, node >> 5), 1u << (node & 31)); });
    team_sync();
    kept.note(change);
  }

  DEVICE void grow(Side side, Flood& flood) const {
    Set found = planes.visit_some(side, flood.waiting);
    flood.waiting = flood.waiting | (found - flood.seen);
    flood.seen = flood.seen | found;
  }

  // Returns all that `start` leads to, with `start`, and with `avoided`, which it does not pass through.
  DEVICE Set flood(Side side, Set start, Set avoided) const {
    Flood flood = {start | avoided, start};
    do grow(side, flood);
    while (__any_sync(ALL_LANES, flood.waiting.holds_any()));
    return flood.seen;
  }

  DEVICE Set reach(Side side, int from, Set) const { return flood(side, neighbours(side, from), Set::of(from)); }

  // Grows from `start` and from one target in turn; what has met is the start for the next target.
  DEVICE bool joined(Set start, Set targets) const {
    Flood near = {start, start};
    bool whole = true;
    for (int target; any_team((target = (whole ? targets - near.seen : Set::none()).last()) >= 0);) {
      Flood far = {Set::of(target), Set::of(target)};
      for (bool going = target >= 0; any_team(going);) {
        auto grown = [&](Flood& flood) {
          grow(BOTH, flood);
          bool met = (near.seen & far.seen).any(), open = flood.waiting.any();
          whole &= !going || met || open;
          going &= !met && open;
          return any_team(going);
        };
        if (grown(near)) grown(far);
      }
      near = {near.seen | far.seen, near.waiting | far.waiting};
    }
    return whole;
  }

  DEVICE bool linked(Side side, int from, int to) const {
    if (side == BOTH) return joined(Set::of(from), Set::of(to));
    Flood flood = {Set::of(from), Set::of(from)};
    do {
      grow(side, flood);
      if (flood.seen.has(to)) flood.waiting = Set::none();
    } while (__any_sync(ALL_LANES, flood.waiting.holds_any()));
    return flood.seen.has(to);
  }

#if TEAM < 32
  // With several teams to a warp, one of them nearly always needs a long search to see that its
  // graph is connected. A core spares them that, but only among redraws is it known what will change.
  static constexpr bool KEEPS_CORE = CONNECTED && ONLY_REDRAWS;
  Core core;

  DEVICE void begin_redraw(Side, Stream stream, u32 step, bool first_of_launch) {
    if (KEEPS_CORE && (first_of_launch || step % Core::STEPS == 0))
      core.find(stream, step, [&](Set from, Set avoided) { return flood(BOTH, from, avoided) - avoided; });
  }

  DEVICE Set in_doubt(const Relinking& change) const {
    return KEEPS_CORE && core.borders(change.dropped | Set::of(change.node)) ? Set::none() : change.dropped;
  }
#else
  DEVICE Set in_doubt(const Relinking& change) const { return change.dropped; }
#endif

  DEVICE bool joined(const Relinking& change, Set reached) const {
    Set targets = in_doubt(change);
    return !__any_sync(ALL_LANES, targets.holds_any()) || joined(reached | change.gained, targets);
  }
};
