// Walking over the axes of a table, in kernels that serve every number of nodes.

// Calls `visit` with a node and then its parents, from the last axis of its table to the first.
template <class Visit>
DEVICE void each_axis(const u32* parent_sets, u32 nodes, u32 node, Visit visit) {
  visit(node);
  int words = (nodes + 31) / 32;
  for (int word = words - 1; word >= 0; word--)
    for (u32 left = parent_sets[node * words + word]; left;) {
      int bit = highest_bit(left);
      left ^= 1u << bit;
      visit(32 * word + bit);
    }
}

DEVICE const u32* sets_of(const u32* parent_sets, u32 nodes, u64 network) {
  return parent_sets + network * nodes * ((nodes + 31) / 32);
}
