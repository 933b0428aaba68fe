// Finding the table row that a node's parents select.
struct Network {
  const u32* parent_sets;
  const u8* states;
  const float* probabilities;
  const u32* table_ends;

  DEVICE Network(u64 network, const u32* all_sets, const u8* all_states, const float* all_probabilities,
                 const i64* offsets, const u32* all_ends)
      : parent_sets(all_sets + network * PLANE), states(all_states + network * NODES),
        probabilities(all_probabilities + offsets[network]), table_ends(all_ends + network * NODES) {}

  // Calls `visit(parent, stride)`, where the stride is how many entries apart its states' rows are.
  template <class Visit>
  DEVICE void each_parent(int node, Visit visit) const {
    u32 stride = states[node];
#pragma unroll(WORDS <= 4 ? WORDS : 4)
    for (int i = WORDS - 1; i >= 0; i--)
      for (u32 bits = parent_sets[node * WORDS + i]; bits;) {
        int bit = highest_bit(bits);
        bits ^= 1u << bit;
        visit(32 * i + bit, stride);
        stride *= states[32 * i + bit];
      }
  }

  // Where the table row starts for each of this lane's rows.
  DEVICE void find_entries(int node, const Tile& tile, u32 (&entry)[LANE_ROWS]) const {
    EACH_ROW(r) entry[r] = table_start(table_ends, node);
    each_parent(node, [&](int parent, u32 stride) { EACH_ROW(r) entry[r] += tile.state(parent, slot_of(r)) * stride; });
  }
};

// What a warp needs of one node, worked out once for all its rows.
constexpr int LISTED = 4;

struct alignas(16) Lookup {
  u32 stride[LISTED];  // 0 where there is no parent
  u16 parent[LISTED];
  u32 start;
  u16 node;
  u8 states, has_more_parents;
};

__shared__ Lookup lookups[ONE_NETWORK ? 32 : 1];

// Calls `visit(node, states, entry)` for the nodes `node_at(0)`, `node_at(1)`, ... of ONE_NETWORK,
// with `entry` as `find_entries` gives it. The lanes prepare 32 nodes at a time, one each.
template <class NodeAt, class Visit>
DEVICE void each_family(const Network& network, const Tile& tile, NodeAt node_at, Visit visit) {
  for (int first = 0; first < NODES; first += 32) {
    __syncwarp();
    if (first + threadIdx.x < NODES) {
      int node = node_at(first + threadIdx.x), parents = 0;
      Lookup& own = lookups[threadIdx.x];
      own = {{}, {}, table_start(network.table_ends, node), (u16)node, network.states[node], false};
      network.each_parent(node, [&](int parent, u32 stride) {
        if (parents < LISTED) own.parent[parents] = parent, own.stride[parents++] = stride;
        else own.has_more_parents = true;
      });
    }
    __syncwarp();
    for (int turn = 0; turn < min(32, NODES - first); turn++) {
      Lookup lookup = lookups[turn];
      u32 entry[LANE_ROWS];
      EACH_ROW(r) {
        entry[r] = lookup.start;
#pragma unroll
        for (int i = 0; i < LISTED; i++) entry[r] += tile.state(lookup.parent[i], slot_of(r)) * lookup.stride[i];
      }
      if (lookup.has_more_parents) network.find_entries(lookup.node, tile, entry);
      visit(lookup.node, lookup.states, entry);
    }
  }
}
