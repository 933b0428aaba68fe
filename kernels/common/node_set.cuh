// This is a set of nodes. With SPREAD_SETS each lane holds a slice of its words, and the whole team
// must call any method that answers for the set; otherwise every thread holds all of it.
constexpr int HELD = SPREAD_SETS ? (WORDS + TEAM - 1) / TEAM : WORDS;

#define EACH_HELD(i) _Pragma("unroll") for (int i = 0; i < HELD; i++)

// Says which word of a set this thread's word `i` is.
DEVICE int word_number(int i) { return SPREAD_SETS ? lane() * HELD + i : i; }

struct Set {
  u32 word[HELD];

  static DEVICE Set none() { return {}; }

  // Returns the set of one node, or the empty set if `node` is negative.
  static DEVICE Set of(int node) {
    Set set;
    EACH_HELD(i) set.word[i] = bit_at(node - 32 * word_number(i));
    return set;
  }

  static DEVICE Set all() {
    Set set;
    EACH_HELD(i) {
      int nodes = NODES - 32 * word_number(i);
      set.word[i] = nodes >= 32 ? ~0u : nodes > 0 ? (1u << nodes) - 1 : 0;
    }
    return set;
  }

  static DEVICE Set read(const u32* words) {
    Set set;
    EACH_HELD(i) set.word[i] = word_number(i) < WORDS ? words[word_number(i)] : 0;
    return set;
  }

  DEVICE void write(u32* words) const {
    EACH_HELD(i) if (word_number(i) < WORDS) words[word_number(i)] = word[i];
  }

  DEVICE Set operator|(Set other) const {
    EACH_HELD(i) other.word[i] |= word[i];
    return other;
  }

  DEVICE Set operator&(Set other) const {
    EACH_HELD(i) other.word[i] &= word[i];
    return other;
  }

  DEVICE Set operator^(Set other) const {
    EACH_HELD(i) other.word[i] ^= word[i];
    return other;
  }

  DEVICE Set operator-(Set other) const {
    EACH_HELD(i) other.word[i] = word[i] & ~other.word[i];
    return other;
  }

  DEVICE bool holds_any() const {
    u32 bits = 0;
    EACH_HELD(i) bits |= word[i];
    return bits;
  }

  DEVICE int held_count() const {
    int count = 0;
    EACH_HELD(i) count += __popc(word[i]);
    return count;
  }

  // Returns the lowest member in this thread's words, or -1.
  DEVICE int held_first() const {
    int node = -1;
#pragma unroll
    for (int i = HELD - 1; i >= 0; i--)
      if (word[i]) node = 32 * word_number(i) + lowest_bit(word[i]);
    return node;
  }

  // Removes and returns held_first().
  DEVICE int take_held() {
    int node = held_first();
    *this = *this - of(node);
    return node;
  }

  // Calls `visit` with each member in this thread's words, in no particular order.
  template <class Visit>
  DEVICE void each_held(Visit visit) const {
    EACH_HELD(i) each_bit(word[i], [&](int bit) { visit(32 * word_number(i) + bit); });
  }

  DEVICE bool any() const { return SPREAD_SETS ? team_ballot(holds_any()) != 0 : holds_any(); }

  DEVICE int count() const { return SPREAD_SETS ? team_sum(held_count()) : held_count(); }

  // Returns the lowest member of a set that has one.
  DEVICE int first() const {
    if (!SPREAD_SETS) return held_first();
    return team_read(held_first(), lowest_bit(team_ballot(holds_any())));
  }

  // Returns the highest member, or -1. It is quicker to find than the lowest.
  DEVICE int last() const {
    int node = -1;
    EACH_HELD(i) if (word[i]) node = 32 * word_number(i) + highest_bit(word[i]);
    return SPREAD_SETS ? team_max(node) : node;
  }

  // `node` may differ between lanes.
  DEVICE bool has(int node) const {
    if (!SPREAD_SETS) return (*this & of(node)).holds_any();
    u32 bits = 0, number = (u32)node / 32;
    EACH_HELD(i) {
      u32 candidate = team_read(word[i], number / HELD);
      bits |= number % HELD == (u32)i ? candidate : 0;
    }
    return bits >> (node & 31) & 1;
  }
};

// Runs its statement for each member from the highest down, with the whole team. A team that runs
// out before the others in its warp gets -1.
#define EACH_MEMBER(node, nodes) \
  for (Members members = {nodes}; members.next();) \
    if (int node = members.current; true)

struct Members {
  Set left;
  int current;

  DEVICE bool next() {
    current = left.last();
    left = left - Set::of(current);
    return any_team(current >= 0);
  }
};
