// Two searches that serve a whole stretch of redraws, in place of two for each.
//
// A stretch redraws one side, say the parents, of up to 32 *members*, which are known when it begins.
// No arc changes during it but those into a member. So over the other arcs we find, once:
// - for each node, the members that lead to it. A path from a member is then a walk from member
//   to member, which `feeders` describes in a word each, followed by such a fixed path;
// - the *core*, a connected set that holds most of the other nodes. Whatever touches it is
//   connected to all else that does.
constexpr int MEMBERS_HELD = (STRETCH + TEAM - 1) / TEAM;  // a few too many do no harm

// The arcs that a record still waits for are counted up to READY.
#if MAX_DEGREE < 128
typedef u8 Wait;
#else
typedef u16 Wait;
#endif
constexpr u32 WAITS_PER_WORD = 4 / sizeof(Wait), READY = 1u << (8 * sizeof(Wait) - 1);

struct StretchTables {
  u32 leaders[RECORDS + RECORDS / 32];
  u32 core[WORDS];
  Wait waits[RECORDS + WAITS_PER_WORD];

  // Bit j: member j leads here. Lanes hold nodes 32 apart, so a gap after every 32 spares them a bank conflict.
  DEVICE u32& led_by(u32 record) { return leaders[record + record / 32]; }

  // Adds one, and returns the count before. Atomics work only on whole words.
  DEVICE Wait note_arrival(u32 record) {
    u32 shift = record % WAITS_PER_WORD * 8 * sizeof(Wait);
    return atomicAdd((u32*)waits + record / WAITS_PER_WORD, 1u << shift) >> shift;
  }
};

struct Stretch {
  Side side;  // the one that is redrawn
  Set core;
  // This lane's members, and for each the members that lead to one of its neighbours on `side`.
  int members[MEMBERS_HELD];
  u32 feeders[MEMBERS_HELD];

#define EACH_OWN(k) _Pragma("unroll") for (int k = 0; k < MEMBERS_HELD; k++)
  static DEVICE u32 member_bit(int k) { return 1u << (k * TEAM + lane()); }

  DEVICE void begin(Lists& lists, StretchTables& tables, Side redrawn, Stream stream, u32 first_step) {
    side = redrawn;
    team_sync();
    for (int record = lane(); record < RECORDS; record += TEAM) tables.led_by(record) = 0;
    lists.mark_only(Set::none());
    EACH_OWN(k) {
      members[k] = below(stream.block(STEP, first_step + k * TEAM + lane()).word[0], NODES);
      atomicOr(&tables.led_by(members[k]), member_bit(k));
      lists.mark(members[k]);
    }
    team_sync();
    Set all_members = Set::read(lists.marks);

    int deepest = follow_members(lists, tables);
    EACH_OWN(k) feeders[k] = find_feeders(lists, tables, members[k]);
    if (!CONNECTED) return;
    // A member's arcs may change, so it can be the core only on its own.
    core = lists.flood<WIDE>(BOTH, all_members.has(deepest) ? -1 : deepest, all_members) | Set::of(deepest);
    core.write(tables.core);
    team_sync();
  }

  // Fills in `led_by`, visiting each record after all that lead to it (Kahn's algorithm). Members
  // wait for nothing. Returns the last node visited, which is seldom in a small component.
  DEVICE int follow_members(Lists& lists, StretchTables& tables) const {
    int end = 0;
    for (int first = 0; first < RECORDS; first += TEAM) {
      int record = first + lane(), awaited = record >= NODES;  // a spare record waits for its link
      if (record < NODES && !tables.led_by(record)) awaited = lists.degree(side, record);
      if (record < RECORDS) tables.waits[record] = READY - awaited;
      end = lists.enqueue(end, !awaited, record);
    }
    // Few records are ready at a time: so the search is wide only for a small team.
    end = lists.search<(TEAM / SLOTS < 4 ? WIDE : NARROW), false>(opposite(side), end, [&](u32 record, u32 next) {
      u32 leaders = tables.led_by(record), wait = tables.note_arrival(next);
      if (wait < READY) atomicOr(&tables.led_by(next), leaders);
      return wait == READY - 1 ? ENQUEUE : PASS;
    });
    while (SPARE_RECORDS && lists.queue[end - 1] >= NODES) end--;
    return lists.queue[end - 1];
  }

  // Those of `wanted` that a member leads to.
  DEVICE Set reach(StretchTables& tables, int member, Set wanted) const {
    u32 reached = tables.led_by(member);
    for (u32 before = 0; any_team(reached != before);) {
      u32 fed = 0;
      EACH_OWN(k) if (feeders[k] & reached) fed |= member_bit(k);
      before = reached, reached |= team_union(fed);
    }
    Set found = Set::none();
    wanted.each_held([&](int node) {
      if (tables.led_by(node) & reached) found = found | Set::of(node);
    });
    return found;
  }

  DEVICE u32 find_feeders(const Lists& lists, StretchTables& tables, int member) const {
    u32 found = 0;
    lists.each_slot(member, [&](u32 slot) {
      if (slot & side_bits(side)) found |= tables.led_by(slot >> 2);
    });
    return found;
  }

  // A member's neighbours on `side` have changed.
  DEVICE void note(const Lists& lists, StretchTables& tables, int member) {
    u32 found = find_feeders(lists, tables, member);
    EACH_OWN(k) if (members[k] == member) feeders[k] = found;
  }

  // Whether each of `nodes` is connected to the core.
  DEVICE bool touch_core(Lists& lists, StretchTables& tables, Set nodes) const {
    auto node_in_core = [&](u32 node) -> bool { return tables.core[node / 32] >> node % 32 & 1; };
    auto in_core = [&](u32 record) { return (!SPARE_RECORDS || record < NODES) && node_in_core(record); };
    // Most have a neighbour in it, which each lane can see for itself.
    Set further = Set::none();
    (nodes - core).each_held([&](int node) {
      bool beside = false;
      lists.each_slot(node, [&](u32 slot) { beside |= (slot != 0) & node_in_core(slot >> 2); });
      if (!beside) further = further | Set::of(node);
    });
    bool all_touch = true;
    EACH_MEMBER(node, further) all_touch &= lists.flood<NARROW, true>(BOTH, node, Set::none(), in_core);
    return all_touch;
  }
};
