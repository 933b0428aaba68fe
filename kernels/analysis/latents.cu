// Maximal ancestral graphs; gpubn/analysis/latents.py defines links, and gives the two rules.
// The loader defines TEAM, BLOCK and SPREAD_SETS.
//
// The three kernels run in turn, and each has more teams with less to do than the one before. A launch
// covers teams `first_team` to `end_team - 1`. `mags` starts empty.
#include "common/common.cuh"
#include "common/team.cuh"
#include "common/node_set.cuh"
#include "analysis/dag.cuh"

// What is known of one graph. For each node j, `joined` is all that links among its ancestors lead to,
// and `border` is where links lead from there.
struct Latents {
  BatchRows parents, ancestors, links, joined, border;
  u16* ranks;  // each node's number among the observed, or HIDDEN

  static constexpr u16 HIDDEN = 0xffff;

  DEVICE Latents(const u32* parent_sets, u32* planes, u16* all_ranks, u64 graph)
      : parents(rows_of(parent_sets, graph)), ancestors(rows_of(planes, 4 * graph)), links(rows_of(planes, 4 * graph + 1)),
        joined(rows_of(planes, 4 * graph + 2)), border(rows_of(planes, 4 * graph + 3)), ranks(all_ranks + graph * NODES) {}
};

// Each team takes the nodes from `first_position` to `end_position - 1` of one graph's topological order.
// `hidden_stride` is 0 if all the graphs share their flags.
KERNEL void __launch_bounds__(BLOCK)
find_links(u32* planes, u16* ranks, const u32* parent_sets, const u16* orders, const u8* hidden, u32 hidden_stride,
           u32 first_position, u32 end_position, u64 first_team, u64 end_team) {
  u64 graph = first_team + team_number();
  if (graph >= end_team) return;
  Latents own(parent_sets, planes, ranks, graph);
  Set unseen = Set::none();
  for (int node = 0, rank = 0; node < NODES; node++) {
    bool hides = hidden[graph * hidden_stride + node];
    if (hides) unseen = unseen | Set::of(node);
    if (lane() == 0) own.ranks[node] = hides ? Latents::HIDDEN : rank;
    rank += !hides;
  }
  for (u32 position = first_position; position < end_position; position++) {
    int node = orders[graph * NODES + position];
    Set parents = own.parents[node];
    own.ancestors.put(node, own.ancestors.closed_union(parents) | Set::of(node));
    own.links.put(node, parents & unseen);
    team_sync();
    (parents & unseen).each_held([&](int parent) { own.links.add_alone(parent, node); });
  }
}

// Follows links from `waiting`, which is in `reached`, through the `allowed` nodes. It stops early once
// a link leads to `goal`. Calls `visit` with each node that it passes, and returns where their links lead.
template <class Visit>
DEVICE Set follow_links(BatchRows links, Set& reached, Set waiting, Set allowed, int goal, Visit visit) {
  Set touched = Set::none();
  for (Members next = {waiting}; !(touched & Set::of(goal)).any() && next.next();) {
    visit(next.current);
    touched = touched | links[next.current];
    Set fresh = (touched & allowed) - reached;
    next.left = next.left | fresh, reached = reached | fresh;
  }
  return touched;
}

// Each team takes a node j, and finds every i -> j.
KERNEL void __launch_bounds__(BLOCK)
find_arrows(u8* mags, u32 observed, u32* planes, u16* ranks, const u32* parent_sets, u64 first_team, u64 end_team) {
  u64 team = first_team + team_number(), graph = team / NODES;
  if (team >= end_team) return;
  Latents own(parent_sets, planes, ranks, graph);
  int j = team % NODES;
  if (own.ranks[j] == Latents::HIDDEN) return;

  Set joined = Set::of(j), tails = Set::none();
  Set touched = follow_links(own.links, joined, joined, own.ancestors[j], -1, [&](int node) { tails = tails | own.parents[node]; });
  own.joined.put(j, joined), own.border.put(j, touched - joined);
  ((tails | joined) - Set::of(j)).each_held([&](int i) {
    if (own.ranks[i] != Latents::HIDDEN) mags[(graph * observed + own.ranks[i]) * observed + own.ranks[j]] = 1;
  });
}

// Each team takes a node j and a word of earlier nodes i, and finds every i <-> j. Each flood starts from what
// j has joined, and can go on only at the border, through ancestors of i.
KERNEL void __launch_bounds__(BLOCK)
find_pairs(u8* mags, u32 observed, u32* planes, u16* ranks, const u32* parent_sets, u64 first_team, u64 end_team) {
  u64 team = first_team + team_number(), graph = team / PLANE;
  if (team >= end_team) return;
  Latents own(parent_sets, planes, ranks, graph);
  int j = team % NODES, word = team % PLANE / NODES;
  if (own.ranks[j] == Latents::HIDDEN || 32 * word >= j) return;
  Set border = own.border[j], above_j = own.ancestors[j];
  if (!border.any()) return;

  for (int i = 32 * word; i < min(32 * word + 32, j); i++) {
    if (own.ranks[i] == Latents::HIDDEN || own.ancestors.has(j, i) || own.ancestors.has(i, j)) continue;
    Set above_i = own.ancestors[i], start = border & above_i;
    if (!start.any() || !own.links[i].any()) continue;
    Set reached = own.joined[j] | start;
    if (!start.has(i)) follow_links(own.links, reached, start, above_i | above_j, i, [](int) {});
    if (!reached.has(i) || lane() != 0) continue;
    u8* mag = mags + graph * observed * observed;
    mag[own.ranks[i] * observed + own.ranks[j]] = mag[own.ranks[j] * observed + own.ranks[i]] = 1;
  }
}
