// Statistics of graphs too large for registers. Warps follow the arcs, with each set spread over their
// lanes and two planes of them in global memory. The loader defines TEAM, BLOCK and SPREAD_SETS.
//
// A dense graph has millions of arcs, too many for one warp in one launch. So its families are shared
// among warps, and the work that must be done in order is cut into *turns*, some to a launch.
// The statistics and the planes start as 0, and hold all that is known between launches.
#include "common/common.cuh"
#include "common/team.cuh"
#include "common/node_set.cuh"
#include "analysis/dag.cuh"
#include "analysis/elimination.cuh"
#include "analysis/statistics.cuh"

// Each warp takes one word of a graph's nodes, from `first_team` on.
KERNEL void __launch_bounds__(BLOCK) find_children(u32* planes, const u32* parent_sets, u64 first_team) {
  u64 team = first_team + team_number(), graph = team / WORDS;
  Rows parents = rows_of(parent_sets, graph), children = rows_of(planes, 2 * graph);
  for (int node = team % WORDS * 32; node < min(NODES, (int)(team % WORDS + 1) * 32); node++)
    parents[node].each_held([&](int parent) { children.add_alone(parent, node); });
}

// The same warps fill in each node's Markov blanket, and add their nodes' shares to the statistics.
KERNEL void __launch_bounds__(BLOCK)
measure_families(i64* statistics, u32* planes, const u32* parent_sets, u64 graphs, u64 first_team) {
  u64 team = first_team + team_number(), graph = team / WORDS;
  Rows parents = rows_of(parent_sets, graph), children = rows_of(planes, 2 * graph), moral = rows_of(planes, 2 * graph + 1);
  i64 found[STATISTICS] = {};
  for (int node = team % WORDS * 32; node < min(NODES, (int)(team % WORDS + 1) * 32); node++) {
    Set above = parents[node], below = children[node], blanket = above | below;
    int triangles = 0;  // those in which this node is the first
    EACH_MEMBER(child, below) {
      Set others = parents[child];
      blanket = blanket | others, triangles += (others & below).held_count();
    }
    moral.put(node, blanket = blanket - Set::of(node));
    count_node(found, node, above, below.count());
    found[statistic::triangles] += team_sum(triangles), found[statistic::moral_edges] += blanket.count();
  }
#pragma unroll
  for (int which = 0; which < STATISTICS; which++) {
    u64* total = (u64*)statistics + which * graphs + graph;
    if (lane() != 0 || !found[which]) continue;
    if (is_maximum(which)) atomicMax(total, (u64)found[which]);
    else atomicAdd(total, (u64)found[which]);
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

// Two nodes are dependent if they share a source. `related` has each node's descendants, and becomes
// the descendants of its sources.
DEVICE void follow_paths(i64* found, int node, Set parents, Rows related, NodeNumbers& depths) {
  int depth = 0;
  parents.each_held([&](int parent) { depth = max(depth, depths[parent] + 1); });
  depths.put(node, depth = team_max(depth));
  raise_to(found[statistic::longest_path], depth);
  Set dependent = related[node];
  for (Members left = {parents}; (Set::all() - dependent).any() && left.next();) dependent = dependent | related[left.current];
  related.put(node, dependent);
  found[statistic::independent_pairs] += NODES - dependent.count();
}

// Each warp takes a graph. A node has a turn to find its descendants, then one for its paths, and then,
// if the turns go on that far, one to be eliminated. `saved` keeps the numbers between launches.
KERNEL void __launch_bounds__(BLOCK)
measure_in_order(i64* statistics, u32* planes, u16* saved, const u32* parent_sets, const u16* orders, u64 graphs,
                 u32 first_turn, u32 end_turn, u32 turns) {
  u64 graph = team_number();
  Rows parents = rows_of(parent_sets, graph), related = rows_of(planes, 2 * graph), moral = rows_of(planes, 2 * graph + 1);
  orders += graph * NODES, saved += graph * NODES;
  TEAM_WIDE NodeNumbers numbers;
  for (int node = lane(); first_turn && node < NODES; node += TEAM) numbers.numbers[node] = saved[node];
  i64 found[STATISTICS];
#pragma unroll
  for (int which = 0; which < STATISTICS; which++) found[which] = statistics[which * graphs + graph];
  team_sync();

  if (first_turn == 0) found[statistic::components] = count_components(moral);
  for (int turn = first_turn; turn < (int)end_turn; turn++) {
    if (turn < NODES) {
      int node = orders[NODES - 1 - turn];
      related.put(node, related.closed_union(related[node]) | Set::of(node));
    } else if (turn < 2 * NODES) {
      int node = orders[turn - NODES];
      follow_paths(found, node, parents[node], related, numbers);
    } else if (3 * NODES - turn - 1 > found[statistic::induced_width]) {  // else too few are left to raise it
      for (int node = 0; turn == 2 * NODES && node < NODES; node++) numbers.put(node, moral[node].count());
      int gone = eliminate_least(moral, numbers, [&](int other, Set joined) { numbers.put(other, joined.count()); });
      raise_to(found[statistic::induced_width], moral[gone].count());
    }
  }

  team_sync();
  for (int node = lane(); node < NODES; node += TEAM) saved[node] = numbers[node];
  if (end_turn == turns) complete(found);
  write_statistics(statistics, graph, graphs, found);
}
