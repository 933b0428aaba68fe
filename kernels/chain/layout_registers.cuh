// Each chain has a warp, and its graph is in registers: lane l keeps the sets of nodes l, l + 32, ...
// A level of a search is one ballot per word.
struct Graph : SearchesAfresh {
  Set parents[WORDS], children[WORDS];

  static DEVICE u32 own_bit() { return bit_at(lane()); }

  DEVICE void load(const u32* from, u32*) {
    EACH_HELD(r) {
      int node = 32 * r + lane();
      parents[r] = node < NODES ? Set::read(from + node * WORDS) : Set::none();
      children[r] = node < NODES ? Set::read(from + PLANE + node * WORDS) : Set::none();
    }
  }

  DEVICE void store(u32* to) const {
    EACH_HELD(r) {
      int node = 32 * r + lane();
      if (node < NODES) EACH_HELD(i) {
        to[node * WORDS + i] = parents[r].word[i];
        to[PLANE + node * WORDS + i] = children[r].word[i];
      }
    }
  }

  // Returns the nodes that have this lane's node r as a neighbour on `side`.
  DEVICE Set facing(Side side, int r) const {
    return side == PARENTS ? children[r] : side == CHILDREN ? parents[r] : parents[r] | children[r];
  }

  DEVICE Set neighbours(Side side, int node) const {
    Set found;
    EACH_HELD(r) found.word[r] = team_ballot((facing(side, r) & Set::of(node)).holds_any());
    return found;
  }

  DEVICE int degree(Side side, int node) const { return neighbours(side, node).count(); }

  DEVICE bool has_arc(Arc arc) const {
    u32 found = 0;
    EACH_HELD(r) {
      Set set;
      EACH_HELD(i) set.word[i] = team_read(parents[r].word[i], arc.head & 31);
      found |= r == arc.head >> 5 && set.has(arc.tail);
    }
    return found;
  }

  DEVICE Set room(Side side) const {
    Set nodes = Set::all();
    if (Caps::ANY) EACH_HELD(r)
      nodes.word[r] &= team_ballot(Caps::has_room(side, parents[r].count(), children[r].count()));
    return nodes;
  }

  DEVICE void relink(const Relinking& change) {
    Set changed = change.changed(), centre = Set::of(change.node);
    EACH_HELD(r) {
      Set &same = change.side == PARENTS ? parents[r] : children[r], &other = change.side == PARENTS ? children[r] : parents[r];
      if (centre.word[r] & own_bit()) same = same ^ changed;
      if (changed.word[r] & own_bit()) other = other ^ centre;
    }
  }

  // Two nodes exchange their labels.
  DEVICE void exchange(int one, int two) {
    Set pair = Set::of(one) | Set::of(two);
    // These turn either one's sets into the other's.
    Set of_parents = neighbours(PARENTS, one) ^ neighbours(PARENTS, two);
    Set of_children = neighbours(CHILDREN, one) ^ neighbours(CHILDREN, two);
    EACH_HELD(r) {
      if (pair.word[r] & own_bit()) parents[r] = parents[r] ^ of_parents, children[r] = children[r] ^ of_children;
      if ((parents[r] & pair).count() == 1) parents[r] = parents[r] ^ pair;
      if ((children[r] & pair).count() == 1) children[r] = children[r] ^ pair;
    }
  }

  // Grows `seen` until it is closed or, if `stops`, holds all of `targets`.
  template <Side side, bool stops>
  DEVICE Set flood(Set seen, Set targets) const {
    // With one word a level is cheaper than the test that ends the loop.
    constexpr int LEVELS_PER_TEST = WORDS == 1 ? 3 : 1;
    while (!stops || (targets - seen).any()) {
      Set before;
#pragma unroll
      for (int level = 0; level < LEVELS_PER_TEST; level++) {
        before = seen;
        EACH_HELD(r) {
          // A node that faces itself stays seen, which saves an instruction between ballots.
          Set set = facing(side, r);
          set.word[r] |= own_bit();
          seen.word[r] = team_ballot((set & seen).holds_any());
        }
      }
      if (!(seen - before).any()) break;
    }
    return seen;
  }

  DEVICE Set reach(Side side, int from, Set) const {
    return side == PARENTS ? flood<PARENTS, false>(Set::of(from), Set::none())
                           : flood<CHILDREN, false>(Set::of(from), Set::none());
  }

  DEVICE bool joined(const Relinking& change, Set reached) const {
    return !(change.dropped - flood<BOTH, true>(reached | change.gained, change.dropped)).any();
  }

  DEVICE bool linked(Side side, int from, int to) const {
    Set start = Set::of(from), target = Set::of(to);
    return ((side == BOTH ? flood<BOTH, true>(start, target) : flood<CHILDREN, true>(start, target)) & target).any();
  }
};
