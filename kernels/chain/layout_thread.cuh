// Each chain has a thread, with the node sets in shared memory, for up to 64 nodes. The threads' copies
// of a set lie side by side, so no two threads of a warp ever ask for the same bank.
struct alignas(4 * WORDS) StoredSet : Set {};

// An empty row comes before each word's 32 nodes. A search reads it where a word has no node
// waiting, and so needs no branch.
__shared__ StoredSet all_sets[NODES + WORDS][2][BLOCK];

DEVICE int row_of(int word, int bit) { return 33 * word + bit + 1; }
DEVICE int row_of(int node) { return node + (WORDS > 1 ? node >> 5 : 0) + 1; }
DEVICE StoredSet& set_at(int row, Side side) { return all_sets[row][side][threadIdx.x]; }

DEVICE Set read_at(int row, Side side) {
  StoredSet parents = set_at(row, PARENTS), children = set_at(row, CHILDREN);  // an unused load is dropped
  return side == PARENTS ? parents : side == CHILDREN ? children : parents | children;
}

// A search makes this many turns between tests for its end.
constexpr int TURNS = NODES > 16 ? 3 : 1;

struct Graph : SearchesAfresh {
  Room kept;

  DEVICE void load(const u32* from, u32*) {
    EACH_HELD(i) set_at(row_of(i, -1), PARENTS) = set_at(row_of(i, -1), CHILDREN) = {};
#pragma unroll 4
    for (int node = 0; node < NODES; node++) {
      set_at(row_of(node), PARENTS) = {Set::read(from + node * WORDS)};
      set_at(row_of(node), CHILDREN) = {Set::read(from + PLANE + node * WORDS)};
    }
    kept.load([&](Side side, int node) { return degree(side, node); });
  }

  DEVICE void store(u32* to) const {
#pragma unroll 4
    for (int node = 0; node < NODES; node++) {
      neighbours(PARENTS, node).write(to + node * WORDS);
      neighbours(CHILDREN, node).write(to + PLANE + node * WORDS);
    }
  }

  DEVICE Set neighbours(Side side, int node) const { return read_at(row_of(node), side); }
  DEVICE int degree(Side side, int node) const { return neighbours(side, node).count(); }
  DEVICE bool has_arc(Arc arc) const { return neighbours(PARENTS, arc.head).has(arc.tail); }
  DEVICE Set room(Side side) const { return kept.nodes(side); }

  DEVICE void relink(const Relinking& change) {
    Set changed = change.changed();
    set_at(row_of(change.node), change.side) = {neighbours(change.side, change.node) ^ changed};
    // The atomic resolves no contention: it is one instruction, and needs no wait for a load.
    auto flip = [&](int other, u32 changes) {
      u32* words = set_at(row_of(other), opposite(change.side)).word;
      atomicXor(words + (WORDS > 1 ? change.node >> 5 : 0), changes << (change.node & 31));
    };
    if constexpr (NODES <= 12 && ONLY_REDRAWS) {  // some thread changes most sets, so all skip the loop's tests
#pragma unroll
      for (int other = 0; other < NODES; other++) flip(other, changed.word[0] >> other & 1);
    } else {
      changed.each_held([&](int other) { flip(other, 1); });
    }
    kept.note(change);
  }

  // Grows `seen` until it is closed or, if `stops`, holds all of `targets`. A turn visits the
  // highest and the lowest waiting node of each word, whose loads overlap.
  template <bool stops>
  DEVICE Set flood(Side side, int from, Set known, Set targets) const {
    Set visited = Set::of(from), seen = visited | known | neighbours(side, from);
    while ((seen - visited).any() && (!stops || (targets - seen).any())) {
#pragma unroll
      for (int turn = 0; turn < TURNS; turn++) {
        Set waiting = seen - visited;
        EACH_HELD(i) {
          int highest = highest_bit(waiting.word[i]);
          seen = seen | read_at(row_of(i, highest), side);
          visited.word[i] |= bit_at(highest);
          if (i > 0 && NODES - 32 * i < 12) continue;  // too few nodes to be worth two visits
          u32 lowest = waiting.word[i] & -waiting.word[i];
          seen = seen | read_at(row_of(i, highest_bit(lowest)), side);
          visited.word[i] |= lowest;
        }
      }
    }
    return seen;
  }

  DEVICE Set reach(Side side, int from, Set) const { return flood<false>(side, from, Set::none(), Set::none()); }

  DEVICE bool linked(Side side, int from, int to) const {
    return flood<true>(side, from, Set::none(), Set::of(to)).has(to);
  }

  DEVICE bool joined(const Relinking& change, Set reached) const {
    return !(change.dropped - flood<true>(BOTH, change.node, reached, change.dropped)).any();
  }
};
