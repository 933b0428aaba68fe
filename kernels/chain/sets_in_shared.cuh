// For teams of four, the layout `rows` keeps graphs of up to 128 nodes in shared memory.
//
// In a search each lane follows the nodes of its own word, and reads their sets whole. So a set's
// words are stored in the order in which that lane hands them on: the k-th belongs to the lane whose
// number is its own xor k.
static_assert(TEAM == 4 && WORDS <= TEAM && BLOCK == 32);

// The eight teams' copies of a set lie side by side. An empty row comes before each word's 32 nodes.
// A search reads it where a word has no node waiting, and so needs no branch.
__shared__ Block all_sets[NODES + WORDS][2][8];

struct Planes {
  // Each word puts the teams in another order, so that neighbouring lanes never ask for one bank.
  static DEVICE Block& set_at(int side, int word, int bit) {
    return (all_sets + 33 * word + 1)[bit][side][team_in_block() ^ 2 * word];
  }

  // Returns the neighbours of a node in this lane's word, in the stored order. Bit -1 has none.
  static DEVICE Block own_neighbours(Side side, int bit) {
    int word = min(lane(), WORDS - 1);
    Block parents = set_at(PARENTS, word, bit), children = set_at(CHILDREN, word, bit), found;  // an unused load is dropped
#pragma unroll
    for (int k = 0; k < TEAM; k++) found.word[k] = (side == CHILDREN ? 0 : parents.word[k]) | (side == PARENTS ? 0 : children.word[k]);
    return found;
  }

  DEVICE u32& word_of(int side, int node, int word) const { return set_at(side, node >> 5, node & 31).word[word ^ node >> 5]; }

  DEVICE Set read(int side, int node) const { return {{word_of(side, node, lane())}}; }

  DEVICE void load(const u32* from, u32*) {
    for (int side = PARENTS; side <= CHILDREN; side++) {
      if (lane() < WORDS) set_at(side, lane(), -1) = {};
#pragma unroll 8
      for (int node = 0; node < NODES; node++) word_of(side, node, lane()) = Set::read(from + side * PLANE + node * WORDS).word[0];
    }
  }

  DEVICE void store(u32* to) const {
    for (int side = PARENTS; side <= CHILDREN; side++)
#pragma unroll 8
      for (int node = 0; node < NODES; node++) read(side, node).write(to + side * PLANE + node * WORDS);
  }

  // Takes up to four nodes a lane out of `waiting`, and returns their neighbours.
  DEVICE Set visit_some(Side side, Set& waiting) const {
    u32& left = waiting.word[0];
    int highest = highest_bit(left);
    Block found = own_neighbours(side, highest);
#pragma unroll
    for (int turn = 0; turn < 3; turn++) {
      u32 rest = left & (left - 1);
      Block more = own_neighbours(side, highest_bit(left ^ rest));
#pragma unroll
      for (int k = 0; k < TEAM; k++) found.word[k] |= more.word[k];
      left = rest;
    }
    left &= ~bit_at(highest);
#pragma unroll
    for (int k = 1; k < TEAM; k++) found.word[0] |= team_read(found.word[k], lane() ^ k);
    return {{found.word[0]}};
  }
};

// The core is a connected set that holds most nodes, and none of those that the next steps will redraw.
// So it stays connected through those steps, and whatever touches it is connected to all else that
// does.
struct Core {
  static constexpr int STEPS = 16;
  Block words;  // in the order of this lane's stored sets

  // `flood(from, avoided)` gives all that is connected to one set without passing through another.
  template <class Flood>
  DEVICE void find(Stream stream, u32 first_step, Flood flood) {
    Set redrawn = Set::none();
#pragma unroll 1
    for (int first = 0; first < STEPS; first += TEAM) {
      int mine = node_of_step(stream, first_step + first + lane());
#pragma unroll
      for (int owner = 0; owner < TEAM; owner++) redrawn = redrawn | Set::of(team_read(mine, owner));
    }
    u32 own = flood(Set::of((Set::all() - redrawn).last()), redrawn).word[0];
#pragma unroll
    for (int k = 0; k < TEAM; k++) words.word[k] = team_read(own, lane() ^ k);
  }

  // Says whether each of `nodes` is in it, or has a neighbour in it.
  DEVICE bool borders(Set nodes) const {
    bool all_do = true;
    (nodes - Set{{words.word[0]}}).each_held([&](int node) {
      Block around = Planes::own_neighbours(BOTH, node - 32 * lane());
      u32 inside = 0;
#pragma unroll
      for (int k = 0; k < TEAM; k++) inside |= around.word[k] & words.word[k];
      all_do &= inside != 0;
    });
    return !team_ballot(!all_do);
  }
};
