// Questions about the structure of finished graphs.

// Finds a topological order, by depth-first search. A cycle shows as a stack that overflows.
KERNEL void __launch_bounds__(BLOCK)
sort_nodes(u16* orders, u8* acyclic, const u32* parent_sets, u64 graphs) {
  u64 graph = team_number();
  if (graph >= graphs) return;
  BatchRows parents = rows_of(parent_sets, graph);
  TEAM_WIDE NodeNumbers stack;
  Set unplaced = Set::all();
  int placed = 0;
  for (int height = 0; placed < NODES;) {
    Set blocking = height ? parents[stack[height - 1]] & unplaced : unplaced;
    if (blocking.any()) {
      if (height == NODES) break;
      stack.put(height++, blocking.first());
    } else {
      int node = stack[--height];
      unplaced = unplaced - Set::of(node);
      if (lane() == 0) orders[graph * NODES + placed] = node;
      placed++;
    }
  }
  if (lane() == 0) acyclic[graph] = placed == NODES;
}

// Finds the longest path from each node. Going back along a topological order, a node tells its parents.
KERNEL void __launch_bounds__(BLOCK)
find_heights(i64* found, const u32* parent_sets, const u16* orders, u64 graphs) {
  u64 graph = team_number();
  if (graph >= graphs) return;
  BatchRows parents = rows_of(parent_sets, graph);
  TEAM_WIDE u16 heights[NODES];
  for (int node = lane(); node < NODES; node += TEAM) heights[node] = 0;
  for (int position = NODES - 1; position >= 0; position--) {
    team_sync();
    int node = orders[graph * NODES + position], above = heights[node] + 1;
    parents[node].each_held([&](int parent) { heights[parent] = max((int)heights[parent], above); });
  }
  team_sync();
  for (int node = lane(); node < NODES; node += TEAM) found[graph * NODES + node] = heights[node];
}

// Tests separation in the moral graph of the query's ancestors, whose cliques are their families.
// A query is three sets: one side, the other side, and what is given. `query_stride` is 0 if all
// the graphs share one.
KERNEL void __launch_bounds__(BLOCK)
d_separate(u8* separated, const u32* parent_sets, const u32* queries, u32 query_stride, u64 graphs) {
  u64 graph = team_number();
  if (graph >= graphs) return;
  BatchRows parents = rows_of(parent_sets, graph), sets = rows_of(queries + graph * query_stride, 0);
  Set reached = sets[0], goal = sets[1], given = sets[2], ancestors = reached | goal | given;
  for (Members waiting = {ancestors}; waiting.next();) {
    Set fresh = parents[waiting.current] - ancestors;
    waiting.left = waiting.left | fresh, ancestors = ancestors | fresh;
  }
  bool linked = false;
  for (bool grew = true; grew && !linked;) {
    grew = false;
    EACH_MEMBER(node, ancestors) {
      Set family = (parents[node] | Set::of(node)) - given;
      if (!(family & reached).any()) continue;
      reached = reached | family, ancestors = ancestors - Set::of(node), grew = true;
      if ((linked = (family & goal).any())) break;
    }
  }
  if (lane() == 0) separated[graph] = !linked;
}

KERNEL void __launch_bounds__(BLOCK)
find_blankets(u32* blankets, const u32* parent_sets, u32 centre, u64 graphs) {
  u64 graph = team_number();
  if (graph >= graphs) return;
  BatchRows parents = rows_of(parent_sets, graph);
  Set blanket = parents[centre];
  for (int node = 0; node < NODES; node++)
    if (parents.has(node, centre))
      blanket = blanket | parents[node] | Set::of(node);
  Rows{blankets + graph * WORDS}.put(0, blanket - Set::of(centre));
}

// Labels arcs as Chickering does. A node's arcs are all compelled unless its latest parent shields
// every other parent and passes on its own compelled arcs; then just those are.
KERNEL void __launch_bounds__(BLOCK)
find_reversible(u32* reversible_sets, const u32* parent_sets, const u16* orders, u64 graphs) {
  u64 graph = team_number();
  if (graph >= graphs) return;
  BatchRows parents = rows_of(parent_sets, graph), reversible = rows_of(reversible_sets, graph);
  TEAM_WIDE NodeNumbers positions;
  for (int position = 0; position < NODES; position++) {
    int node = orders[graph * NODES + position], latest_position = -1;
    positions.put(node, position);
    Set own = parents[node], loose = Set::none();
    own.each_held([&](int parent) { latest_position = max(latest_position, positions[parent]); });
    if ((latest_position = team_max(latest_position)) >= 0) {
      int latest = orders[graph * NODES + latest_position];
      Set above = parents[latest];
      if (!(own - above - Set::of(latest)).any()) {
        Set compelled = above - reversible[latest];
        if (!(compelled - own).any()) loose = own - compelled;
      }
    }
    reversible.put(node, loose);
  }
}
