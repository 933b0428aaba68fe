// A warp per chain with the graph in registers: lane l keeps the rows of nodes l, l + 32, ...
// A level of a search is one ballot per word.
struct Graph {
  Set parents[WORDS], children[WORDS];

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

  // The nodes that have this lane's node r as a neighbour on `side`.
  DEVICE Set facing(Side side, int r) const {
    return side == PARENTS ? children[r] : side == CHILDREN ? parents[r] : parents[r] | children[r];
  }

  DEVICE Set neighbours(Side side, int node) const {
    Set found;
    EACH_HELD(r) found.word[r] = team_ballot((facing(side, r) & Set::of(node)).holds_any());
    return found;
  }

  DEVICE bool has_arc(Arc arc) const {
    u32 found = 0;
    EACH_HELD(r) {
      Set row;
      EACH_HELD(i) row.word[i] = team_read(parents[r].word[i], arc.head & 31);
      found |= r == arc.head >> 5 && row.has(arc.tail);
    }
    return found;
  }

  DEVICE Set room(Side side) const {
    Set nodes = Set::all();
    if (NODE_LIMITS) EACH_HELD(r)
      nodes.word[r] &= team_ballot(has_room(side, parents[r].count(), children[r].count()));
    return nodes;
  }

  DEVICE void relink(Side side, int node, Set dropped, Set gained) {
    Set changed = dropped | gained, centre = Set::of(node);
    EACH_HELD(r) {
      u32 is_centre = -(centre.word[r] >> lane() & 1), is_changed = -(changed.word[r] >> lane() & 1);
      EACH_HELD(i) {
        u32 row = changed.word[i] & is_centre, column = centre.word[i] & is_changed;
        parents[r].word[i] ^= side == PARENTS ? row : column;
        children[r].word[i] ^= side == PARENTS ? column : row;
      }
    }
  }

  DEVICE void set_arc(Arc arc, bool) { relink(PARENTS, arc.head, Set::none(), Set::of(arc.tail)); }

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
          Set row = facing(side, r);
          row.word[r] |= 1u << lane();
          seen.word[r] = team_ballot((row & seen).holds_any());
        }
      }
      if (!(seen - before).any()) break;
    }
    return seen;
  }

  DEVICE Set reach(Side side, int from) const {
    return side == PARENTS ? flood<PARENTS, false>(Set::of(from), Set::none())
                           : flood<CHILDREN, false>(Set::of(from), Set::none());
  }

  DEVICE bool joined(int from, Set targets) const {
    return !(targets - flood<BOTH, true>(Set::of(from), targets)).any();
  }

  DEVICE bool linked(Side side, int from, int to) const {
    Set target = Set::of(to);
    if (side == BOTH) return joined(from, target);
    return (flood<CHILDREN, true>(Set::of(from), target) & target).any();
  }
};
