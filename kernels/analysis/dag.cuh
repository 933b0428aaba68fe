// A finished graph, read by a team: a thread for small graphs, a warp with SPREAD_SETS for large.
// In a warp each lane reads and writes only its own words of a set, so sets need no barriers.
struct Rows {
  u32* words;

  DEVICE Set operator[](int node) const { return Set::read(words + node * WORDS); }

  DEVICE void put(int node, Set nodes) const { nodes.write(words + node * WORDS); }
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

DEVICE Rows rows_of(const u32* batch, u64 graph) { return {(u32*)batch + graph * PLANE}; }
