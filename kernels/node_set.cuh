// A set of nodes. With SPREAD_SETS each lane holds a slice of its words, and the whole warp
// must call any method that answers for the set; otherwise every thread holds all of it.
constexpr int HELD = SPREAD_SETS ? (WORDS + 31) / 32 : WORDS;

#define EACH_HELD(i) _Pragma("unroll") for (int i = 0; i < HELD; i++)

// Which word of a row this thread's word `i` is.
DEVICE int word_number(int i) { return SPREAD_SETS ? lane() * HELD + i : i; }

// The set bit of `word` with `rank` set bits below it, or 0. Every lane passes the same word.
DEVICE u32 bit_of_rank(u32 word, int rank) {
#if TEAM == 1
  for (; rank > 0; rank--) word &= word - 1;
  return word & -word;
#else
  return team_ballot(__popc(word & lower_lanes()) == rank) & word;
#endif
}

struct Set {
  u32 word[HELD];

  static DEVICE Set none() { return {}; }

  static DEVICE Set of(int node) {
    Set set;
    constexpr bool ONE_WORD = WORDS == 1 && !SPREAD_SETS;
    EACH_HELD(i) set.word[i] = ONE_WORD || word_number(i) == node >> 5 ? 1u << (node & 31) : 0;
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

  static DEVICE Set read(const u32* row) {
    Set set;
    EACH_HELD(i) set.word[i] = word_number(i) < WORDS ? row[word_number(i)] : 0;
    return set;
  }

  DEVICE Set operator|(Set other) const {
    EACH_HELD(i) other.word[i] |= word[i];
    return other;
  }

  DEVICE Set operator&(Set other) const {
    EACH_HELD(i) other.word[i] &= word[i];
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

  // The lowest member in this thread's words, or -1.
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

  DEVICE bool any() const { return SPREAD_SETS ? team_ballot(holds_any()) != 0 : holds_any(); }

  DEVICE int count() const { return SPREAD_SETS ? team_sum(held_count()) : held_count(); }

  // The lowest member of a set that has one.
  DEVICE int first() const {
    if (!SPREAD_SETS) return held_first();
    return team_read(held_first(), lowest_bit(team_ballot(holds_any())));
  }

  // `node` may differ between lanes.
  DEVICE bool has(int node) const {
    u32 bits = 0, number = (u32)node / 32;
    EACH_HELD(i) {
      u32 candidate = SPREAD_SETS ? team_read(word[i], number / HELD) : word[i];
      bits |= number % HELD == (u32)i ? candidate : 0;
    }
    return bits >> (node & 31) & 1;
  }

  // The set of just the member with `rank` members below it.
  DEVICE Set only(int rank) const {
    Set set;
#if SPREAD_SETS
    int held = held_count(), through = held;
#pragma unroll
    for (int by = 1; by < 32; by *= 2) {
      int earlier = team_read(through, (lane() - by) & 31);
      if (lane() >= by) through += earlier;
    }
    int owner = lowest_bit(team_ballot(rank < through));
    rank -= team_read(through - held, owner);
#endif
    EACH_HELD(i) {
#if SPREAD_SETS
      u32 bits = team_read(word[i], owner), bit = bit_of_rank(bits, rank);
      set.word[i] = lane() == owner ? bit : 0;
#else
      u32 bits = word[i];
      set.word[i] = bit_of_rank(bits, rank);
#endif
      rank -= __popc(bits);
    }
    return set;
  }
};
