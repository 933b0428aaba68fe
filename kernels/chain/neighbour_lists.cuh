// A sparse graph is held as lists of neighbours in shared memory, and is searched breadth first.
// The loader defines SLOTS, 4 or 8, and RECORDS: one for each node, and enough spare ones for any
// graph of the space.
//
// A slot is 0 if empty, and otherwise a number above two bits that say which side that neighbour is
// on. A node with more neighbours than slots continues in spare records, through a link: a slot that
// is on both sides. So a search follows a link as it does any neighbour. A link is the last filled
// slot of its record, and only a node's first record has empty ones.
constexpr int SPARE_RECORDS = RECORDS - NODES;
constexpr int MARK_WORDS = 2 * ((RECORDS + 31) / 32);
constexpr u32 LINK = 3;
constexpr u32 BLANK = RECORDS;  // a record that stays empty, for lanes with nothing to read

DEVICE u32 side_bits(Side side) { return side + 1; }
DEVICE u32 slot_for(u32 node, Side side) { return node << 2 | side_bits(side); }
DEVICE bool is_link(u32 slot) { return SPARE_RECORDS && (slot & 3) == LINK; }

#define EACH_SLOT(index) _Pragma("unroll") for (int index = 0; index < SLOTS; index++)

// A record is a stack of 16-bit slots, with its top at index 0. It is read and written whole.
struct alignas(2 * SLOTS) Record {
  static constexpr int PAIRS = SLOTS / 2;
  u32 pairs[PAIRS];

  DEVICE u32 operator[](int index) const { return pairs[index / 2] >> index % 2 * 16 & 0xffff; }
  DEVICE void flip(int index, u32 bits) { pairs[index / 2] ^= bits << index % 2 * 16; }

  DEVICE void push(u32 slot) {
#pragma unroll
    for (int i = PAIRS - 1; i >= 0; i--) pairs[i] = pairs[i] << 16 | (i ? pairs[i - 1] >> 16 : slot);
  }

  DEVICE u32 pop() {
    u32 top = (*this)[0];
#pragma unroll
    for (int i = 0; i < PAIRS; i++) pairs[i] = pairs[i] >> 16 | (i + 1 < PAIRS ? pairs[i + 1] << 16 : 0);
    return top;
  }

  // Returns the record that it links to, or -1.
  DEVICE int next() const {
    int found = -1;
    EACH_SLOT(index) if (is_link((*this)[index])) found = (*this)[index] >> 2;
    return found;
  }

  // Returns how many of its slots are on `side`. A link is on both.
  DEVICE int count(Side side) const {
    u32 flags = 0;
#pragma unroll
    for (int i = 0; i < PAIRS; i++) flags += (pairs[i] & side_bits(side) * 0x10001) << 2 * i;
    return __popc(flags);
  }
};

// A verdict is what a search does about a slot that it has come to.
enum Verdict { PASS, ENQUEUE, STOP };

// A search with many records waiting gives each lane four slots. One with few gives it one.
enum Breadth { NARROW, WIDE };

// In tree-like graphs, paths branch little.
constexpr Breadth PATHS = 2 * MAX_ARCS < 3 * NODES ? NARROW : WIDE;

struct Lists {
  Record records[RECORDS + 1];
  u32 marks[MARK_WORDS], spares_left;
  u16 queue[RECORDS], spares[SPARE_RECORDS + 1];

  // The methods down to `remove` are for one lane alone; lanes may call them for different nodes.

  template <class Visit>
  DEVICE void each_record(int node, Visit visit) const {
    int at = node;
    do {
      Record record = records[at];
      at = record.next();
      visit(record, at >= 0);
    } while (at >= 0);
  }

  // Empty slots are visited too, and links as if they were empty.
  template <class Visit>
  DEVICE void each_slot(int node, Visit visit) const {
    each_record(node, [&](Record record, bool) { EACH_SLOT(index) visit(is_link(record[index]) ? 0 : record[index]); });
  }

  // The side must be PARENTS or CHILDREN.
  DEVICE int degree(Side side, int node) const {
    int count = 0;
    each_record(node, [&](Record record, bool linked) { count += record.count(side) - linked; });
    return count;
  }

  // While one lane adds, no other may remove.
  DEVICE void add(int node, u32 slot) {
    Record record = records[node];
    if (SPARE_RECORDS && record[SLOTS - 1]) {
      u32 spare = spares[atomicSub(&spares_left, 1u) - 1];
      records[spare] = record;
      record = {{spare << 2 | LINK}};
    }
    record.push(slot);
    records[node] = record;
  }

  // Pops the top slot, and puts it over the one that is to go.
  DEVICE void remove(int node, u32 slot) {
    Record record = records[node];
    u32 top = record.pop();
    if (is_link(record[0])) {
      u32 spare = record[0] >> 2;
      record = records[spare];
      spares[atomicAdd(&spares_left, 1u)] = spare;
    }
    for (int at = node;; record = records[at]) {
      EACH_SLOT(index) if (record[index] == slot) record.flip(index, slot ^ top), top = slot;
      records[at] = record;
      if (!SPARE_RECORDS || top == slot) return;
      at = record.next();
    }
  }

  DEVICE void clear() {
    for (int node = lane(); node < NODES; node += TEAM) records[node] = {};
    for (int spare = lane(); spare < SPARE_RECORDS; spare += TEAM) spares[spare] = NODES + spare;
    if (lane() == 0) spares_left = SPARE_RECORDS, records[BLANK] = {};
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
  DEVICE u32 mark(u32 index) { return atomicOr(&marks[index / 32], 1u << index % 32); }

  // Returns this lane's slot of a record that SLOTS lanes share.
  DEVICE u32 slot_of(u32 record) const { return ((const u16*)records)[record * SLOTS + lane() % SLOTS]; }

  // Appends the entries of the lanes that have one, and returns the queue's new end. Other lanes
  // may read them after a team_sync.
  DEVICE int append(int end, bool wanted, u32 entry) {
    u32 lanes = team_ballot(wanted);
    u16* out = queue + end + __popc(lanes & lower_lanes());
    if (wanted) *out = entry;
    return end + __popc(lanes);
  }

  DEVICE int enqueue(int end, bool wanted, u32 entry) {
    end = append(end, wanted, entry);
    team_sync();
    return end;
  }

  // Works through the queue, and returns how many records were queued in all, or -1 on a STOP.
  // For each slot the visitor first makes an atomic operation, `arrive`, and then gives a verdict from
  // its result and from the record's `cargo`. They are apart so that a lane's waits overlap, and they
  // are told whether the slot is on `side` so that they need not branch.
  template <Breadth breadth, bool stops, class Visitor>
  DEVICE int search(Side side, int end, Visitor visitor) {
    constexpr int OWN_SLOTS = breadth == WIDE ? 4 : 1, LANES_EACH = SLOTS / OWN_SLOTS;
#define EACH_OWN_SLOT(index) _Pragma("unroll") for (int index = 0; index < OWN_SLOTS; index++)
    for (int at = 0; any_team(at < end);) {
      int mine = at + lane() / LANES_EACH;
      u32 record = mine < end ? queue[mine] : BLANK;
      u64 slots = breadth == WIDE ? ((const u64*)(records + record))[lane() % LANES_EACH] : slot_of(record);
      at = min(at + TEAM / LANES_EACH, end);
      u32 next[OWN_SLOTS], arrived[OWN_SLOTS], cargo = visitor.cargo(record);
      bool follows[OWN_SLOTS], queues[OWN_SLOTS], stop = false;
      int queued = 0;
      EACH_OWN_SLOT(index) {
        u32 slot = (u16)(slots >> 16 * index);
        follows[index] = slot & side_bits(side), next[index] = slot >> 2;
        arrived[index] = visitor.arrive(next[index], follows[index]);
      }
      EACH_OWN_SLOT(index) {
        Verdict verdict = visitor.judge(next[index], follows[index], arrived[index], cargo);
        stop |= follows[index] && verdict == STOP;
        queues[index] = follows[index] && verdict == ENQUEUE, queued += queues[index];
      }
      if constexpr (breadth == WIDE) {
        int through = team_running_sum(queued);
        u16* out = queue + end + through - queued;
        EACH_OWN_SLOT(index) if (queues[index]) *out++ = next[index];
        end += team_read(through, TEAM - 1);
      } else {
        end = append(end, queued, next[0]);
      }
      team_sync();
      if (stops && team_ballot(stop)) end = -1;
    }
    return end;
  }

  // Marks each record that it comes to, and stops at one for which `is_goal` holds.
  template <class Goal>
  struct Marking {
    Lists& lists;
    Goal is_goal;

    DEVICE u32 arrive(u32 next, bool follows) const { return follows ? lists.mark(next) : 0; }
    DEVICE u32 cargo(u32) const { return 0; }
    DEVICE Verdict judge(u32 next, bool, u32 marks, u32) const { return is_goal(next) ? STOP : marks >> next % 32 & 1 ? PASS : ENQUEUE; }
  };

  // Marks `from` and all that it leads to by `side`. Gives up, and returns true, at a record for
  // which `is_goal` holds. From -1 it does nothing, and returns true.
  template <Breadth breadth, bool stops, class Goal>
  DEVICE bool flood(Side side, int from, Goal is_goal) {
    mark_only(Set::of(from));
    return search<breadth, stops>(side, enqueue(0, lane() == 0 && from >= 0, from), Marking<Goal>{*this, is_goal}) <= 0;
  }

  template <Breadth breadth>
  DEVICE Set flood(Side side, int from) {
    flood<breadth, false>(side, from, [](u32) { return false; });
    return Set::read(marks) & Set::all();
  }

  // Says whether two nodes are connected. It grows from both, with a mark for each at every record,
  // until they meet or one is spent. A queue entry is the number of a mark.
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
      u32 index = slot >> 2 << 1 | origin, before = slot ? mark(index) : 0;
      bool met = before >> (index ^ 1) % 32 & 1, fresh = slot && !met && !(before >> index % 32 & 1);
      // One sum serves twice: a meeting outweighs any change in the number waiting.
      far_waiting += team_sum(met ? MET : origin * (fresh - (lane() % SLOTS == 0)));
      if (going) at = min(at + TEAM / SLOTS, end);
      end = enqueue(end, fresh, index);
    }
  }
};
