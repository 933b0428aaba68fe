// These draw members and subsets of a set, uniformly. gpubn/backends/numpy/chain/subsets.py explains
// how.

// Returns the set bit of `word` that has `rank` set bits below it, or 0. The lanes of a warp, which all
// pass the same word, each test one bit.
DEVICE u32 bit_of_rank_by_warp(u32 word, int rank) { return team_ballot(__popc(word & lower_lanes()) == rank) & word; }

// Finds the same by binary search, in one thread. There must be such a bit.
DEVICE u32 bit_of_rank(u32 word, int rank) {
  int above = 32;  // how many bits are at or above the one that is sought
#pragma unroll
  for (int half = 16; half; half /= 2)
    if (half < NODES && __popc(word << (above - half)) <= rank) above -= half;
  return 0x80000000u >> (above - 1);
}

// This is true if most nodes are at their limit, so that a redraw has only a few candidates in each
// word.
constexpr bool FEW_HAVE_ROOM = Caps::JOINT && !MAX_BINDS;

// This set's members can be looked up by rank: the number of members below them.
struct Ranked {
  Set nodes;
  int size, ranks_before[HELD];

  DEVICE Ranked(Set members) : nodes(members), size(0) {
    if (SPREAD_SETS) size = team_running_sum(nodes.held_count()) - nodes.held_count();
    EACH_HELD(i) ranks_before[i] = size, size += __popc(nodes.word[i]);
    if (SPREAD_SETS) size = team_read(size, TEAM - 1);
  }

  // Returns the set of just that member.
  DEVICE Set only(int rank) const {
    Set found;
    if (TEAM == 32 && !SPREAD_SETS) {
      EACH_HELD(i) found.word[i] = bit_of_rank_by_warp(nodes.word[i], rank - ranks_before[i]);
      return found;
    }
    int at = 0, skipped = ranks_before[0];
    u32 word = nodes.word[0];
    EACH_HELD(i) if (i && rank >= ranks_before[i]) at = i, skipped = ranks_before[i], word = nodes.word[i];
    bool held = !SPREAD_SETS || (u32)(rank - skipped) < (u32)__popc(word);
    u32 bit = TEAM == 32 ? bit_of_rank_by_warp(team_union(held ? word : 0), team_union(held ? rank - skipped : 0))
                         : bit_of_rank(word, rank - skipped);
    EACH_HELD(i) found.word[i] = held && i == at ? bit : 0;
    return found;
  }

  // Writes a rank as a set of *marks*, in which each word counts ranks from its own first member. A mark
  // past a word's last member stands for a member of a later word, which is marked there too.
  DEVICE Set mark(int rank) const {
    Set marks;
    EACH_HELD(i) marks.word[i] = bit_at(rank - ranks_before[i]);
    return marks;
  }

  // Returns the members that these marks stand for.
  DEVICE Set marked(Set marks) const {
    Set found = Set::none();
    EACH_HELD(i) {
      u32 word = nodes.word[i];
      u32 left = marks.word[i];
      if constexpr (SPREAD_SETS && FEW_HAVE_ROOM) {  // go through the members
#pragma unroll 1
        do {
#pragma unroll
          for (int rank = 0; rank < 4; rank++) {
            u32 rest = word & (word - 1);
            if (left >> rank & 1) found.word[i] |= word ^ rest;
            word = rest;
          }
        } while ((left >>= 4) && word);
      } else if constexpr (SPREAD_SETS) {  // go through the marks
        each_bit(left & bit_at(__popc(word)) - 1, [&](int rank) { found.word[i] |= bit_of_rank(word, rank); });
      } else {  // a lane for each node
        found.word[i] = team_ballot(left >> __popc(word & lower_lanes()) & 1) & word;
      }
    }
    return found;
  }
};

// Picks a random member of `nodes`, or `otherwise` if it has none.
DEVICE int pick(Set nodes, u32 word, int otherwise) {
  Ranked ranked = nodes;
  int picked = ranked.only(below(word, ranked.size)).last();
  return ranked.size ? picked : otherwise;
}

// Tosses a fair coin for every node, from consecutive words.
template <class Source>
DEVICE Set toss_coins(Source& words) {
  Set heads;
  EACH_HELD(i) heads.word[i] = SPREAD_SETS ? words.peek(word_number(i)) : words.next();
  return heads;
}

// Draws the size of a uniform subset of `size` things, among those with `low` to `high` members.
// `fewer[count * NODES + size]` is the chance that a subset of at most `count` members has fewer.
DEVICE int draw_count(const u32* fewer, int size, int low, int high, u32 word) {
  auto descend = [&](u32 chance, int count) { return __umulhi(chance, __ldg(fewer + (count * NODES + size))); };
  if (low > 0 && low < high) {  // spread the word over the counts that are allowed
    u32 too_few = ~0u;
    for (int count = high; count >= low && too_few; count--) too_few = descend(too_few, count);
    word = too_few + __umulhi(word, ~too_few);
  }
  int count = high;
#pragma unroll 1
  for (u32 chance = ~0u; count > low && word < (chance = descend(chance, count));) count--;
  return count;
}

// The three forms below draw `count` members, at most LIMIT, by Floyd's sampling: each turn takes a
// random rank up to its `top`, or the top itself if that rank is taken. They differ only in speed.

// A warp of threads makes as many turns as its busiest, so where they are few it makes them all,
// unrolled: then they overlap, and each knows which word of which block it takes.
template <int LIMIT>
DEVICE Set members_by_thread(const Ranked& candidates, int count, StepWords& words) {
  Set ranks = Set::none(), chosen = Set::none();
  constexpr bool ALL_TURNS = LIMIT <= FEW_MEMBERS;
#pragma unroll(ALL_TURNS ? LIMIT : 1)
  for (int turn = 0; turn < (ALL_TURNS ? LIMIT : count); turn++) {
    int top = candidates.size - count + turn, rank = below(words.next(), top + 1);
    if (ranks.has(rank)) rank = top;
    ranks = ranks | Set::of(rank);
    Set member = candidates.only(rank);
    if (turn < count) chosen = chosen | member;
  }
  return chosen;
}

// A team only marks the ranks, and then its lanes look them all up at once. A few turns are unrolled,
// and compare their ranks with each other, which takes no vote.
template <int LIMIT>
DEVICE Set members_by_team(const Ranked& candidates, int count, StepWords& words) {
  constexpr bool UNROLLED = LIMIT <= 2 * FEW_MEMBERS;
  // These are made without asking. Six have their words at hand, and are nearly always needed by one
  // of several teams, or where only LIMIT holds a node back.
  constexpr int SURE_TURNS = !UNROLLED ? 0 : TEAM < 32 || !(Caps::JOINT || ARC_LIMITS) ? 6 : 1;
  Set marks = Set::none();
  int ranks[UNROLLED ? LIMIT + 1 : 1];
#pragma unroll(UNROLLED ? LIMIT : 1)
  for (int turn = 0; turn < LIMIT; turn++) {
    if (turn >= SURE_TURNS && !any_team(turn < count)) break;
    int top = candidates.size - count + turn, rank = below(words.next(), top + 1);
    bool taken = false;
    if constexpr (UNROLLED && (SPREAD_SETS || WORDS > 1)) {
#pragma unroll
      for (int earlier = 0; earlier < turn; earlier++) taken |= rank == ranks[earlier];
      ranks[turn] = taken ? top : rank;
    } else {
      taken = (marks & candidates.mark(rank)).any();
    }
    if (turn < count) marks = marks | candidates.mark(taken ? top : rank);
  }
  return candidates.marked(marks);
}

// This form gives a lane to a turn, for a warp whose lanes all hold the whole set.
DEVICE Set members_by_lanes(const Ranked& candidates, int count, StepWords& words) {
  int top = candidates.size - count + lane(), rank = -1;
  if (lane() < count) rank = below(words.peek(lane()), top + 1);
#pragma unroll 1
  for (int turn = 0; turn < count - 1; turn++)
    if ((int)team_read(rank, turn) == rank && lane() > turn) rank = top;
  Set marks = candidates.mark(rank);
  EACH_HELD(i) marks.word[i] = team_union(marks.word[i]);
  return candidates.marked(marks);
}

template <int LIMIT>
DEVICE Set draw_members(const Ranked& candidates, int count, StepWords& words) {
  if constexpr (TEAM == 1) return members_by_thread<LIMIT>(candidates, count, words);
  else if (!SPREAD_SETS && LIMIT > FEW_MEMBERS && (LIMIT <= 32 || count <= 32)) return members_by_lanes(candidates, count, words);
  else return members_by_team<LIMIT>(candidates, count, words);
}

struct Subset {
  Set nodes;
  int count;
};

// Draws a uniform subset of `nodes` with `fewest` to `most` members. `most` is at most LIMIT.
template <int LIMIT>
DEVICE Subset draw_subset(Set nodes, int fewest, int most, const u32* fewer, StepWords& words) {
  Ranked candidates = nodes;
  int size = candidates.size;
  most = min(most, size);
  // Choose those left out, if they are the fewer.
  bool mirrored = MIN_BINDS && fewest + most > size;
  int low = mirrored ? size - most : fewest, high = mirrored ? size - fewest : most;

  Subset tossed = {};
  bool tosses = LIMIT > FEW_MEMBERS && high > FEW_MEMBERS && COINS_FROM_ONE_IN * high >= size, settled = false;
  if (LIMIT > FEW_MEMBERS && any_team(tosses)) {
    Words coins = {words.stream, COINS, words.step};
    tossed.nodes = toss_coins(coins) & nodes, tossed.count = tossed.nodes.count();
    settled = tosses && fewest <= tossed.count && tossed.count <= most;
  }
  if (LIMIT > FEW_MEMBERS && !any_team(!settled)) return tossed;

  int count = draw_count(fewer, size, low, settled ? 0 : high, words.next());
  Set chosen = draw_members<LIMIT>(candidates, count, words);
  return settled ? tossed : mirrored ? Subset{nodes - chosen, size - count} : Subset{chosen, count};
}
