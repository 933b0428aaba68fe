// Statistics of graphs too large for registers. A warp follows the arcs, with each set spread over its
// lanes and two planes of them in global memory. The loader defines TEAM, BLOCK and SPREAD_SETS.
#include "common/common.cuh"
#include "common/team.cuh"
#include "common/node_set.cuh"
#include "analysis/dag.cuh"
#include "analysis/statistics.cuh"

// Fills in each node's children and its Markov blanket.
DEVICE void measure_families(i64* found, Rows parents, Rows children, Rows moral) {
  for (int node = 0; node < NODES; node++) children.put(node, Set::none()), moral.put(node, parents[node]);
  for (int node = 0; node < NODES; node++) {
    Set own = parents[node], self = Set::of(node);
    int triangles = 0;
    EACH_MEMBER(parent, own) {
      children.put(parent, children[parent] | self);
      moral.put(parent, (moral[parent] | own | self) - Set::of(parent));
      triangles += (parents[parent] & own).held_count();
    }
    found[statistic::triangles] += team_sum(triangles);
  }
  for (int node = 0; node < NODES; node++) {
    count_node(found, node, parents[node], children[node].count());
    found[statistic::moral_edges] += moral[node].count();
  }
}

DEVICE int count_components(Rows moral) {
  int components = 0;
  for (Set unseen = Set::all(); unseen.any(); components++) {
    Members waiting = {Set::of(unseen.first())};
    for (unseen = unseen - waiting.left; unseen.any() && waiting.next();) {
      Set fresh = moral[waiting.current] & unseen;
      waiting.left = waiting.left | fresh, unseen = unseen - fresh;
    }
  }
  return components;
}

// Two nodes are dependent if they share a source. `related` starts as each node's children,
// becomes its descendants, and ends as the descendants of its sources.
DEVICE void measure_paths(i64* found, Rows parents, Rows related, const u16* order, NodeNumbers& depths) {
  for (int place = NODES - 1; place >= 0; place--) {
    int node = order[place];
    Set below = Set::of(node);
    EACH_MEMBER(child, related[node]) below = below | related[child];
    related.put(node, below);
  }
  for (int place = 0; place < NODES; place++) {
    int node = order[place], depth = 0;
    Set dependent = related[node];
    EACH_MEMBER(parent, parents[node]) {
      dependent = dependent | related[parent];
      depth = max(depth, depths[parent] + 1);
    }
    related.put(node, dependent), depths.put(node, depth);
    raise_to(found[statistic::longest_path], depth);
    found[statistic::independent_pairs] += NODES - dependent.count();
  }
}

// Eliminates a node of least degree, the lowest such, until the rest cannot raise the width.
DEVICE int induced_width(Rows moral, NodeNumbers& degrees) {
  constexpr int GONE = 0xffff;
  for (int node = 0; node < NODES; node++) degrees.put(node, moral[node].count());
  int width = 0;
  for (int left = NODES; left - 1 > width; left--) {
    int least = GONE << NODE_BITS;
    for (int node = lane(); node < NODES; node += TEAM) least = min(least, degrees[node] << NODE_BITS | node);
    least = -team_max(-least);
    int node = least & NODE_MASK;
    width = max(width, least >> NODE_BITS);
    degrees.put(node, GONE);
    Set around = moral[node];
    EACH_MEMBER(other, around) {
      Set joined = (moral[other] | around) - Set::of(other) - Set::of(node);
      moral.put(other, joined), degrees.put(other, joined.count());
    }
  }
  return width;
}

KERNEL void __launch_bounds__(BLOCK)
measure(i64* statistics, u32* scratch, const u32* parent_sets, const u16* orders, u64 graphs, u32 with_width) {
  u64 graph = team_number();
  if (graph >= graphs) return;
  TEAM_WIDE NodeNumbers numbers;
  u32* planes = scratch + graph * 2 * PLANE;
  Rows parents = rows_of(parent_sets, graph), children = {planes}, moral = {planes + PLANE};

  i64 found[STATISTICS] = {};
  measure_families(found, parents, children, moral);
  found[statistic::components] = count_components(moral);
  measure_paths(found, parents, children, orders + graph * NODES, numbers);
  if (with_width) found[statistic::induced_width] = induced_width(moral, numbers);
  write_statistics(statistics, graph, graphs, found);
}
