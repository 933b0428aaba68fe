// A sparse graph as lists of neighbours in shared memory, and breadth-first searches over them.
// The loader defines RECORDS: one for each node, and enough spare ones for any graph of the space.
//
// A record is a stack of four 16-bit slots, with its top in the low bits. A slot is 0 if empty, and
// otherwise a number above two bits that say which side that neighbour is on. A node with more
// than four neighbours continues in spare records, through a link: a slot that is on both sides.
// So a search follows a link as it does any neighbour. Only a node's first record has empty slots.
constexpr int SLOTS = 4, SPARE_RECORDS = RECORDS - NODES, RECORDS_AT_ONCE = TEAM / SLOTS;
constexpr int MARK_WORDS = 2 * ((RECORDS + 31) / 32);
constexpr u32 LINK = 3;
constexpr u32 BLANK = RECORDS;  // a record that stays empty, for lanes with nothing to read

DEVICE u32 side_bits(Side side) { return side + 1; }
DEVICE u32 slot_for(int node, Side side) { return node << 2 | side_bits(side); }
DEVICE u32 slot_in(u64 record, int place) { return record >> 16 * place & 0xffff; }
DEVICE bool is_link(u32 slot) { return SPARE_RECORDS && (slot & 3) == LINK; }

// What a search does about a slot that it has come to.
enum Verdict { PASS, ENQUEUE, STOP };

// A search with many records waiting gives each lane a record. One with few gives it a slot.
enum Breadth { NARROW, WIDE };

// In tree-like graphs, paths branch little.
constexpr Breadth PATHS = 2 * MAX_ARCS < 3 * NODES ? NARROW : WIDE;

struct Lists {
  u64 records[RECORDS + 1];
  u32 marks[MARK_WORDS], spares_left;
  u16 queue[RECORDS], spares[SPARE_RECORDS + 1];

  // The methods down to `remove` are for one lane alone; lanes may call them for different nodes.

  template <class Visit>
  DEVICE void each_slot(int node, Visit visit) const {
    for (int at = node; at >= 0;) {
      u64 record = records[at];
      at = -1;
#pragma unroll
      for (int place = 0; place < SLOTS; place++) {
        u32 slot = slot_in(record, place);
        if (is_link(slot)) at = slot >> 2;
        visit(is_link(slot) ? 0 : slot);
      }
    }
  }

  DEVICE int degree(Side side, int node) const {
    if (!SPARE_RECORDS) return __popcll(records[node] & side_bits(side) * 0x0001000100010001ull);
    int count = 0;
    each_slot(node, [&](u32 slot) { count += (slot & side_bits(side)) != 0; });
    return count;
  }

  // While one lane adds, no other may remove.
  DEVICE void add(int node, u32 slot) {
    u64 record = records[node];
    if (SPARE_RECORDS && slot_in(record, SLOTS - 1)) {
      u32 spare = spares[atomicSub(&spares_left, 1u) - 1];
      records[spare] = record;
      record = spare << 2 | LINK;
    }
    records[node] = record << 16 | slot;
  }

  // Pops the top slot, and puts it in the place of the one that is to go.
  DEVICE void remove(int node, u32 slot) {
    u64 record = records[node];
    u32 top = slot_in(record, 0);
    record >>= 16;
    if (is_link(record)) {
      u32 spare = record >> 2;
      record = records[spare];
      spares[atomicAdd(&spares_left, 1u)] = spare;
    }
    for (int at = node;; record = records[at]) {
      int next = -1;
#pragma unroll
      for (int place = 0; place < SLOTS; place++) {
        u32 held = slot_in(record, place);
        if (is_link(held)) next = held >> 2;
        if (held == slot) record ^= (u64)(slot ^ top) << 16 * place, top = slot;
      }
      records[at] = record;
      if (!SPARE_RECORDS || top == slot) return;
      at = next;
    }
  }

  DEVICE void clear() {
    for (int node = lane(); node < NODES; node += TEAM) records[node] = 0;
    for (int spare = lane(); spare < SPARE_RECORDS; spare += TEAM) spares[spare] = NODES + spare;
    if (lane() == 0) spares_left = SPARE_RECORDS, records[BLANK] = 0;
    team_sync();
  }

  // Leaves only `nodes` marked.
  DEVICE void mark_only(Set nodes) {
    team_sync();
    nodes.write(marks);
    for (int i = WORDS + lane(); i < MARK_WORDS / 2; i += TEAM) marks[i] = 0;
    team_sync();
  }

  // Sets a bit of `marks`, and returns what its word held before.
  DEVICE u32 mark(u32 place) { return atomicOr(&marks[place / 32], 1u << place % 32); }

  DEVICE bool marks_anew(u32 place) { return !(mark(place) >> place % 32 & 1); }

  // This lane's slot of a record that four lanes share.
  DEVICE u32 slot_of(u32 record) const { return ((const u16*)records)[record * SLOTS + lane() % SLOTS]; }

  // Appends the entries of the lanes that have one, and returns the queue's new end.
  DEVICE int enqueue(int end, bool wanted, u32 entry) {
    u32 lanes = team_ballot(wanted);
    u16* place = queue + end + __popc(lanes & lower_lanes());
    if (wanted) *place = entry;
    team_sync();
    return end + __popc(lanes);
  }

  // Works through the queue. `judge(record, neighbour)` is asked about each slot on `side`.
  // Returns how many records were queued in all, or -1 if a verdict was STOP.
  template <Breadth breadth, bool stops, class Judge>
  DEVICE int search(Side side, int end, Judge judge) {
    constexpr int OWN_SLOTS = breadth == WIDE ? SLOTS : 1, LANES_EACH = SLOTS / OWN_SLOTS;
    for (int at = 0; any_team(at < end);) {
      int mine = at + lane() / LANES_EACH;
      u32 record = mine < end ? queue[mine] : BLANK;
      u64 slots = breadth == WIDE ? records[record] : slot_of(record);
      at = min(at + TEAM / LANES_EACH, end);
      Verdict verdicts[OWN_SLOTS];
      bool stop = false;
#pragma unroll
      for (int place = 0; place < OWN_SLOTS; place++) {
        u32 slot = slot_in(slots, place);
        verdicts[place] = slot & side_bits(side) ? judge(record, slot >> 2) : PASS;
        stop |= verdicts[place] == STOP;
      }
#pragma unroll
      for (int place = 0; place < OWN_SLOTS; place++)
        end = enqueue(end, verdicts[place] == ENQUEUE, slot_in(slots, place) >> 2);
      if (stops && team_ballot(stop)) end = -1;
    }
    return end;
  }

  // Marks `from` and all that it leads to by `side`, passing by `avoided`. Gives up, and returns
  // true, at a record for which `is_goal` holds. From -1 it does nothing, and returns true.
  template <Breadth breadth, bool stops, class Goal>
  DEVICE bool flood(Side side, int from, Set avoided, Goal is_goal) {
    mark_only(avoided | Set::of(from));
    int queued = search<breadth, stops>(side, enqueue(0, lane() == 0 && from >= 0, from), [&](u32, u32 next) {
      return stops && is_goal(next) ? STOP : marks_anew(next) ? ENQUEUE : PASS;
    });
    return queued <= 0;
  }

  template <Breadth breadth>
  DEVICE Set flood(Side side, int from, Set avoided) {
    flood<breadth, false>(side, from, avoided, [](u32) { return false; });
    return (Set::read(marks) & Set::all()) - avoided;
  }

  // Whether two nodes are connected. It grows from both, with a mark for each at every record,
  // until they meet or one is spent. A queue entry is the place of a mark.
  DEVICE bool meet(int one, int other) {
    constexpr int MET = 2 * RECORDS + 32;
    u32 near = 2 * one, far = 2 * other + 1;
    team_sync();
    for (int i = lane(); i < MARK_WORDS; i += TEAM) marks[i] = bit_at(near - 32 * i) | bit_at(far - 32 * i);
    int end = enqueue(0, lane() < 2, lane() ? far : near), far_waiting = one == other ? MET : 1;
    for (int at = 0;;) {
      bool going = 0 < far_waiting && far_waiting < end - at;
      if (!any_team(going)) return far_waiting > RECORDS;
      int mine = at + lane() / SLOTS;
      u32 entry = going && mine < end ? queue[mine] : 2 * BLANK, origin = entry & 1, slot = slot_of(entry / 2);
      u32 place = slot >> 2 << 1 | origin, before = slot ? mark(place) : 0;
      bool met = before >> (place ^ 1) % 32 & 1, fresh = slot && !met && !(before >> place % 32 & 1);
      // One sum serves twice: a meeting outweighs any change in the number waiting.
      far_waiting += team_sum(met ? MET : origin * (fresh - (lane() % SLOTS == 0)));
      if (going) at = min(at + RECORDS_AT_ONCE, end);
      end = enqueue(end, fresh, place);
    }
  }
};
