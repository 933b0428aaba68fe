// A finished graph, read by a team: a thread for small graphs, a warp with SPREAD_SETS for large.
// In a warp each lane reads and writes only its own words of a set, so sets need no barriers.
struct Rows {
  u32* words;

  DEVICE Set operator[](int node) const { return Set::read(words + node * WORDS); }

  DEVICE void put(int node, Set nodes) const { nodes.write(words + node * WORDS); }

  DEVICE bool has(int node, int member) const { return words[node * WORDS + member / 32] >> member % 32 & 1; }

  // One lane may call it for any node. Others see the change after a team_sync.
  DEVICE void add_alone(int node, int member) const { atomicOr(words + node * WORDS + member / 32, 1u << member % 32); }

  // Returns the union of some nodes' sets, where a set holds its members' sets, as ancestors do. So a
  // node that is in the union already adds nothing, which in a dense graph is true of nearly all.
  DEVICE Set closed_union(Set nodes) const {
    Set found = Set::none();
    for (Members next = {nodes}; next.next(); next.left = next.left - found) found = found | (*this)[next.current];
    return found;
  }
};

// A number for each node, the same in every lane. Declare it TEAM_WIDE.
struct NodeNumbers {
  u16 numbers[NODES];

  DEVICE int operator[](int node) const { return numbers[node]; }

  DEVICE void put(int node, int number) {
    team_sync();
    if (lane() == 0) numbers[node] = number;
    team_sync();
  }
};

#if TEAM == 1
#define TEAM_WIDE
#else
#define TEAM_WIDE __shared__
#endif

// Rows in a batch. The threads of a warp read far apart, so each load costs the same whatever its size.
// A batch starts on a boundary of 16 bytes, which lets a thread move up to four words at once.
struct BatchRows : Rows {
#if !SPREAD_SETS
  struct alignas(WORDS % 4 == 0 ? 16 : WORDS % 2 == 0 ? 8 : 4) Whole {
    Set nodes;
  };

  DEVICE Set operator[](int node) const {
    Whole whole = ((const Whole*)words)[node];
    return whole.nodes;
  }

  DEVICE void put(int node, Set nodes) const { ((Whole*)words)[node] = {nodes}; }
#endif
};

DEVICE BatchRows rows_of(const u32* batch, u64 graph) { return {{(u32*)batch + graph * PLANE}}; }
