// One search serves a whole stretch of redraws, instead of two for each.
//
// A stretch redraws one side, say the parents, of up to 32 *members*, which are known when it begins.
// No arc changes during it but those into a member. So over the other arcs we find, once, the members
// that lead to each node. That answers both of a redraw's questions:
// - A path from a member is a walk from member to member, which `feeders` describes in a word each,
//   followed by such a fixed path.
// - Members that lead to a common node stay connected, and so does all that they lead to. That set,
//   the *core*, holds most nodes, and whatever touches it is connected to all else that does.
constexpr int MEMBERS_HELD = (STRETCH + TEAM - 1) / TEAM;  // a few too many do no harm

// The arcs that a record still waits for are counted up to READY.
#if MAX_DEGREE < 128
typedef u8 Wait;
#else
typedef u16 Wait;
#endif
constexpr u32 WAITS_PER_WORD = 4 / sizeof(Wait), READY = 1u << (8 * sizeof(Wait) - 1);

// A team with just a lane for each slot visits one node at a time. No two lanes then meet, so none
// needs an atomic, and the arcs still awaited are counted in the upper half of `led_by`.
constexpr bool NODE_BY_NODE = TEAM == SLOTS && !SPARE_RECORDS && STRETCH <= 16;

struct StretchTables {
  u32 led_by[RECORDS + 1];  // bit j: member j leads here
  Wait waits[(NODE_BY_NODE ? 0 : RECORDS) + WAITS_PER_WORD];

  // Returns those of `nodes` that one of `members` leads to. A lane looks up several at once.
  DEVICE Set led_by_any(u32 members, Set nodes) const {
    Set found = Set::none();
    EACH_HELD(i) {
      u32 left = nodes.word[i];
#pragma unroll 1
      do {
#pragma unroll
        for (int turn = 0; turn < 4; turn++) {
          u32 rest = left & (left - 1), bit = left ^ rest;
          u32 node = min((u32)(32 * word_number(i) | highest_bit(bit)), BLANK);  // BLANK if there is none
          found.word[i] |= led_by[node] & members ? bit : 0;
          left = rest;
        }
      } while (left);
    }
    return found;
  }
};

// A lane with no arc to follow works on a word of its own here, which is quicker than a branch.
__shared__ u32 idle_words[32];
DEVICE u32* or_idle(bool wanted, u32* word) { return wanted ? word : idle_words + threadIdx.x; }

// Hands a record's members on along its arcs, and queues a record once all its arcs have arrived.
struct HandingDown {
  StretchTables& tables;

  // Counts the arc, and returns the count before. Atomics work only on whole words.
  DEVICE u32 arrive(u32 next, bool follows) const {
    u32 shift = next % WAITS_PER_WORD * 8 * sizeof(Wait);
    return (Wait)(atomicAdd(or_idle(follows, (u32*)tables.waits + next / WAITS_PER_WORD), 1u << shift) >> shift);
  }

  DEVICE u32 cargo(u32 record) const { return tables.led_by[record]; }

  DEVICE Verdict judge(u32 next, bool follows, u32 wait, u32 members) const {
    atomicOr(or_idle(follows && wait < READY, tables.led_by + next), members);
    return wait == READY - 1 ? ENQUEUE : PASS;
  }
};

struct Stretch {
  Side side;  // the one that is redrawn
  u32 core;   // the members that lead to it
  // These are this lane's members, and for each the members that lead to one of its neighbours on
  // `side`.
  int members[MEMBERS_HELD];
  u32 feeders[MEMBERS_HELD];

#define EACH_OWN(k) _Pragma("unroll") for (int k = 0; k < MEMBERS_HELD; k++)

  DEVICE void begin(Lists& lists, StretchTables& tables, Side redrawn, Stream stream, u32 first_step) {
    side = redrawn;
    team_sync();
    for (int record = lane(); record <= RECORDS; record += TEAM) tables.led_by[record] = 0;
    team_sync();
    EACH_OWN(k) {
      members[k] = node_of_step(stream, first_step + k * TEAM + lane());
      atomicOr(tables.led_by + members[k], 1u << (k * TEAM + lane()));
    }
    team_sync();
    int visited = follow_members(lists, tables);
    EACH_OWN(k) feeders[k] = leading_to_neighbours(lists, tables, side, members[k]);
    if (CONNECTED) core = find_core(lists, tables, visited);
  }

  // Fills in `led_by`, visiting each record after all that lead to it (Kahn's algorithm). Members
  // wait for nothing. Returns how many records it visited, which stay in the queue.
  DEVICE int follow_members(Lists& lists, StretchTables& tables) const {
    constexpr u32 ONE_ARC = 1 << 16;
    int end = 0;
#pragma unroll 4
    for (int first = 0; first < RECORDS; first += TEAM) {
      int record = first + lane(), arcs = lists.degree(side, min(record, NODES - 1));
      int awaited = record >= NODES ? 1 : tables.led_by[record] ? 0 : arcs;  // a spare record waits for its link
      if (NODE_BY_NODE && awaited && record < NODES) tables.led_by[record] = awaited * ONE_ARC;
      if (!NODE_BY_NODE && record < RECORDS) tables.waits[record] = READY - awaited;
      end = lists.append(end, !awaited, record);
    }
    team_sync();
    // Few records are ready at a time: so the search is wide only for a small team.
    if (!NODE_BY_NODE) return lists.search<(TEAM / SLOTS < 4 ? WIDE : NARROW), false>(opposite(side), end, HandingDown{tables});
#pragma unroll 4
    for (int at = 0; at < NODES; at++) {
      u32 node = lists.queue[at], slot = lists.slot_of(node), next = slot >> 2;
      u32 before = slot & side_bits(opposite(side)) ? tables.led_by[next] : 0;
      u32 after = (before | tables.led_by[node]) - ONE_ARC;
      if (before >= ONE_ARC) tables.led_by[next] = after;
      end = lists.enqueue(end, before - ONE_ARC < ONE_ARC, next);
    }
    return NODES;
  }

  // The records visited last are the deepest, so most members lead to them.
  static DEVICE u32 find_core(const Lists& lists, const StretchTables& tables, int visited) {
    u32 deep[32 / TEAM], widest = 1;
#pragma unroll
    for (int k = 0; k < 32 / TEAM; k++) {
      deep[k] = tables.led_by[lists.queue[max(visited - 1 - k * TEAM - lane(), 0)]];
      if (__popc(deep[k]) > __popc(widest)) widest = deep[k];
    }
    u32 joined = team_read(widest, team_max(__popc(widest) << 5 | lane()) & 31);
    for (int round = 0; round < 2; round++) {
      u32 joining = 0;
      for (u32 members : deep) joining |= members & joined ? members : 0;
      joined |= team_union(joining);
    }
    return joined;
  }

  // Returns those of `wanted` that a member leads to.
  DEVICE Set reach(const StretchTables& tables, int member, Set wanted) const {
    u32 reached = tables.led_by[member];
    for (u32 before = 0; any_team(reached != before);) {
      before = reached;
      EACH_OWN(k) reached |= team_ballot(feeders[k] & reached) << k * TEAM;
    }
    return tables.led_by_any(reached, wanted);
  }

  // Returns the members that lead to any of a node's neighbours on a side.
  static DEVICE u32 leading_to_neighbours(const Lists& lists, const StretchTables& tables, Side side, int node) {
    u32 found = 0;
    lists.each_slot(node, [&](u32 slot) { found |= tables.led_by[slot >> 2] & (slot & side_bits(side) ? ~0u : 0); });
    return found;
  }

  // Takes note that a member's neighbours on `side` have changed.
  DEVICE void note(const Lists& lists, const StretchTables& tables, int member) {
    u32 found = leading_to_neighbours(lists, tables, side, member);
    EACH_OWN(k) if (members[k] == member) feeders[k] = found;
  }

  // Says whether each of `nodes` is connected to the core.
  DEVICE bool touch_core(Lists& lists, const StretchTables& tables, Set nodes) const {
    // Most are in it or have a neighbour in it, which each lane can see for itself.
    Set further = Set::none();
    (nodes - tables.led_by_any(core, nodes)).each_held([&](int node) {
      if (!(leading_to_neighbours(lists, tables, BOTH, node) & core)) further = further | Set::of(node);
    });
    auto in_core = [&](u32 record) { return (!SPARE_RECORDS || record < NODES) && tables.led_by[record] & core; };
    bool all_touch = true;
    EACH_MEMBER(node, further) all_touch &= lists.flood<NARROW, true>(BOTH, node, in_core);
    return all_touch;
  }
};
