// Finding the table row that a node's parents select.

// A parent set is read in the widest chunks that it divides into.
constexpr int CHUNK_WORDS = WORDS % 4 == 0 ? 4 : WORDS % 2 == 0 ? 2 : 1;

struct alignas(4 * CHUNK_WORDS) Chunk {
  u32 word[CHUNK_WORDS];
};

// Lanes that follow different networks keep their numbers of states here, as they read them often.
__shared__ u8 lane_states[ONE_NETWORK ? 1 : NODES][36];

struct Network {
  const u32* parent_sets;
  const u8* states;
  const float* probabilities;
  const u32* table_ends;

  DEVICE Network(const Tile& tile, const u32* all_sets, const u8* all_states, const float* all_probabilities,
                 const i64* offsets, const u32* all_ends)
      : parent_sets(all_sets + tile.network * PLANE), states(all_states + tile.network * NODES),
        probabilities(all_probabilities + offsets[tile.network]), table_ends(all_ends + tile.network * NODES) {
    if (!ONE_NETWORK)
      tile.read({all_states, NODES, 0}, [](int node, int lane, Pack count) { lane_states[node][lane] = count; });
  }

  DEVICE u32 states_of(int node) const { return ONE_NETWORK ? states[node] : lane_states[node][threadIdx.x]; }

  // Calls `visit(parent, stride)`, where the stride is how many table rows apart its states are.
  template <class Visit>
  DEVICE void each_parent(int node, Visit visit) const {
    u32 stride = 1;
#pragma unroll 1
    for (int first = WORDS - CHUNK_WORDS; first >= 0; first -= CHUNK_WORDS) {
      Chunk chunk = *(const Chunk*)(parent_sets + node * WORDS + first);
      for (;;) {
        u32 bits = chunk.word[0], top = 0;
#pragma unroll
        for (int i = 1; i < CHUNK_WORDS; i++)
          if (chunk.word[i]) bits = chunk.word[i], top = i;
        if (!bits) break;
        int bit = highest_bit(bits), parent = 32 * (first + top) + bit;
#pragma unroll
        for (int i = 0; i < CHUNK_WORDS; i++)
          if (top == i) chunk.word[i] ^= 1u << bit;
        visit(parent, stride);
        stride *= states_of(parent);
      }
    }
  }

  // Finds which of the node's table rows is selected in each of this lane's rows.
  DEVICE void select(int node, const Tile& tile, u32 (&selected)[LANE_ROWS]) const {
    EACH_ROW(r) selected[r] = 0;
    each_parent(node, [&](int parent, u32 stride) { EACH_ROW(r) selected[r] += cell_in(tile.at(parent), r) * stride; });
  }
};

// What a warp needs of one node, worked out once for all its rows.
constexpr int LISTED = 4;

struct alignas(16) Lookup {
  u32 parent[LISTED];  // where its packs start, in bytes
  u8 stride[LISTED];   // 0 where there is no parent
  u32 start;
  u16 node, states;
  u32 is_large;  // it has more parents than are listed, or more table rows than a byte can count
};

__shared__ Lookup lookups[ONE_NETWORK ? 32 : 1];

DEVICE void prepare(Lookup& lookup, const Network& network, int node) {
  u32 start = table_start(network.table_ends, node), states = network.states_of(node), parents = 0;
  lookup = {{}, {}, start, (u16)node, (u16)states};
  network.each_parent(node, [&](int parent, u32 stride) {
    if (parents < LISTED) lookup.parent[parents] = parent * sizeof(Column), lookup.stride[parents] = stride;
    parents++;
  });
  lookup.is_large = parents > LISTED || network.table_ends[node] - start > 255 * states;
}

// Calls `visit(node, states, start, selected)` for the nodes `node_at(0)`, `node_at(1)`, ... of
// ONE_NETWORK, where `start` is their table's. The lanes prepare 32 nodes at a time, one each.
template <class NodeAt, class Visit>
DEVICE void each_family(const Network& network, const Tile& tile, NodeAt node_at, Visit visit) {
  const u8* own = (const u8*)&tile.at(0);
  for (int first = 0; first < NODES; first += 32) {
    __syncwarp();
    prepare(lookups[threadIdx.x], network, node_at(min(first + (int)threadIdx.x, NODES - 1)));
    __syncwarp();
#pragma unroll 2
    for (int turn = 0; turn < min(32, NODES - first); turn++) {
      Lookup lookup = lookups[turn];
      Pack sums = 0;  // one product serves all of a lane's rows
#pragma unroll
      for (int i = 0; i < LISTED; i++) sums += *(const Pack*)(own + lookup.parent[i]) * lookup.stride[i];
      u32 selected[LANE_ROWS];
      EACH_ROW(r) selected[r] = cell_in(sums, r);
      if (lookup.is_large) network.select(lookup.node, tile, selected);
      visit(lookup.node, lookup.states, lookup.start, selected);
    }
  }
}
