// Each chain has a team, and neighbour lists in shared memory, for large sparse graphs.
// The loader defines SHARED_SEARCHES: whether redraws come in stretches, with room for their tables.
__shared__ Lists team_lists[BLOCK / TEAM];
#if SHARED_SEARCHES
__shared__ StretchTables team_tables[BLOCK / TEAM];
#endif

struct Graph : SearchesAfresh {
  Room kept;

  static DEVICE Lists& lists() { return team_lists[team_in_block()]; }

  DEVICE void load(const u32* from, u32*) {
    lists().clear();
    constexpr int AT_ONCE = WORDS < 8 ? WORDS : 8;  // loads in flight
    for (int node = lane(); node < NODES; node += TEAM)
      for (int side = PARENTS; side <= CHILDREN; side++)
        for (int first = 0; first < WORDS; first += AT_ONCE) {
          u32 words[AT_ONCE];
#pragma unroll
          for (int i = 0; i < AT_ONCE; i++) words[i] = first + i < WORDS ? from[side * PLANE + node * WORDS + first + i] : 0;
#pragma unroll
          for (int i = 0; i < AT_ONCE; i++)
            each_bit(words[i], [&](int bit) { lists().add(node, slot_for(32 * (first + i) + bit, (Side)side)); });
        }
    team_sync();
    kept.load([&](Side side, int node) { return degree(side, node); });
  }

  DEVICE void store(u32* to) const {
    team_sync();
    for (int i = lane(); i < 2 * PLANE; i += TEAM) to[i] = 0;
    team_sync();
    for (int node = lane(); node < NODES; node += TEAM)
      lists().each_slot(node, [&](u32 slot) {
        u32 other = slot >> 2, *rows = slot & side_bits(PARENTS) ? to : to + PLANE;
        if (slot) atomicOr(rows + node * WORDS + other / 32, 1u << other % 32);
      });
  }

  DEVICE Set neighbours(Side side, int node) const {
    Set found = Set::none();
    lists().each_slot(node, [&](u32 slot) {
      if (slot & side_bits(side)) found = found | Set::of(slot >> 2);
    });
    return found;
  }

  DEVICE int degree(Side side, int node) const { return lists().degree(side, node); }

  DEVICE bool has_arc(Arc arc) const {
    bool found = false;
    lists().each_slot(arc.head, [&](u32 slot) { found |= slot == slot_for(arc.tail, PARENTS); });
    return found;
  }

  DEVICE Set room(Side side) const { return kept.nodes(side); }

  // Where the centre's list is one record before and after, a lane for each of its slots edits that
  // slot, and the list of the neighbour in it.
  // Returns false, having changed nothing, if that is not so for every team.
  DEVICE bool relink_at_once(const Relinking& change, u32 back) {
    u32 slot = lane() < SLOTS ? lists().slot_of(change.node) : 0;
    bool goes = change.dropped.has(slot >> 2) && slot, stays = slot && !goes;
    u32 staying = team_ballot(stays);
    int gained = change.gained.held_count(), end = __popc(staying) + team_running_sum(gained);
    if (SPARE_RECORDS && __any_sync(ALL_LANES, is_link(slot) || end > SLOTS)) return false;

    u16* slots = (u16*)(lists().records + change.node);
    team_sync();  // every lane has read its slot
    if (goes) lists().remove(slot >> 2, back);
    if (lane() < SLOTS) slots[lane()] = 0;
    team_sync();
    if (stays) slots[__popc(staying & lower_lanes())] = slot;
    change.gained.each_held([&](int other) { slots[--end] = slot_for(other, change.side); });
    team_sync();
    if (lane() >= __popc(staying) && lane() < SLOTS && (slot = slots[lane()])) lists().add(slot >> 2, back);
    return true;
  }

  // Each lane edits the lists of the nodes that it holds, and one lane the centre's.
  DEVICE void relink_in_turn(const Relinking& change, u32 back) {
    team_sync();  // every lane has read its slot
    change.dropped.each_held([&](int other) { lists().remove(other, back); });
    EACH_MEMBER(other, change.dropped)
      if (lane() == 0 && other >= 0) lists().remove(change.node, slot_for(other, change.side));
    team_sync();
    change.gained.each_held([&](int other) { lists().add(other, back); });
    EACH_MEMBER(other, change.gained)
      if (lane() == 0 && other >= 0) lists().add(change.node, slot_for(other, change.side));
  }

  // Removals come first, to free records.
  DEVICE void relink(const Relinking& change) {
    u32 back = slot_for(change.node, opposite(change.side));
    team_sync();
    if (!relink_at_once(change, back)) relink_in_turn(change, back);
    team_sync();
    kept.note(change);
  }

  DEVICE bool linked(Side side, int from, int to) const {
    if (side == BOTH) return lists().meet(from, to);
    return lists().flood<PATHS, true>(side, from == to ? -1 : from, [&](int record) { return record == to; });
  }

#if SHARED_SEARCHES
  Stretch stretch;

  static DEVICE StretchTables& tables() { return team_tables[team_in_block()]; }

  DEVICE void begin_redraw(Side side, Stream stream, u32 step, bool first_of_launch) {
    if (first_of_launch || step % STRETCH == 0) stretch.begin(lists(), tables(), side, stream, step);
  }

  DEVICE void end_redraw(int node) { stretch.note(lists(), tables(), node); }

  DEVICE Set reach(Side, int from, Set wanted) const { return stretch.reach(tables(), from, wanted); }

  DEVICE bool joined(const Relinking& change, Set) const {
    return stretch.touch_core(lists(), tables(), change.dropped | Set::of(change.node));
  }
#else
  DEVICE Set reach(Side side, int from, Set) const { return lists().flood<PATHS>(side, from); }

  DEVICE bool joined(const Relinking& change, Set) const {
    // In a tree-like graph most splits leave a node on its own, which needs no search to see.
    bool stranded = false;
    (change.dropped | Set::of(change.node)).each_held([&](int node) { stranded |= !lists().records[node][0]; });
    bool whole = !team_ballot(stranded);
    for (Members targets = {change.dropped}; any_team(whole) && targets.next();)
      whole &= lists().meet(change.node, whole && targets.current >= 0 ? targets.current : change.node);
    return whole;
  }
#endif
};
