// Statistics of graphs that fit in a team's registers. The loader defines TEAM, BLOCK and SPREAD_SETS.
//
// Lane l owns nodes l, l + TEAM, and so on, and holds their sets whole. A register cannot be picked
// by a number, so no step follows an arc. Instead one set is shown to every node, and those that it
// concerns act on it. That is more arithmetic, but it has no branches and waits for no memory.
#include "common/common.cuh"
#include "common/team.cuh"
#include "common/node_set.cuh"
#include "common/elimination.cuh"
#include "analysis/dag.cuh"
#include "analysis/statistics.cuh"

constexpr int OWNED = (NODES + TEAM - 1) / TEAM;

#define EACH_OWNED(r) _Pragma("unroll") for (int r = 0; r < OWNED; r++)

// Returns a lane's node at position `r`. All the lanes' nodes there lie in one word of a set.
DEVICE int owned(int r) { return r * TEAM + lane(); }
DEVICE int word_of(int r) { return r * TEAM / 32; }
DEVICE u32 bit_of(int r, int owner) { return 1u << owner << r * TEAM % 32; }

// The last position may be empty in some lanes. Their sets there are empty too.
DEVICE bool is_node(int r) { return (r + 1) * TEAM <= NODES || owned(r) < NODES; }

DEVICE bool has_owned(Set nodes, int r) { return nodes.word[word_of(r)] & bit_of(r, lane()); }

DEVICE Set with_owned(Set nodes, int r) {
  if (is_node(r)) nodes.word[word_of(r)] |= bit_of(r, lane());
  return nodes;
}

DEVICE Set from_lane(Set nodes, int owner) {
  EACH_HELD(i) nodes.word[i] = team_read(nodes.word[i], owner);
  return nodes;
}

// Returns the nodes whose sets share a member with `nodes`.
DEVICE Set meeting(const Set* sets, Set nodes) {
  Set met = Set::none();
  EACH_OWNED(r) met.word[word_of(r)] |= team_ballot((sets[r] & nodes).any()) << r * TEAM % 32;
  return met;
}

// Returns how many lanes have a node at position `r`.
DEVICE int owners(int r) { return min(TEAM, NODES - r * TEAM); }

// `related` starts as each node's parents, becomes its ancestors, and ends as the descendants of its
// sources: two nodes are dependent if they share a source.
DEVICE void measure_paths(int* found, Set* related) {
  Set deep = meeting(related, Set::all()), sources = Set::all() - deep;
  for (int depth = 1; depth < NODES && any_team(deep.any()); depth++) {
    found[statistic::longest_path] += deep.any();
    deep = meeting(related, deep);
  }

  // This is Warshall's algorithm.
  EACH_OWNED(r) related[r] = with_owned(related[r], r);
  EACH_OWNED(position) {
#pragma unroll 1
    for (int owner = 0; owner < owners(position); owner++) {
      Set above = from_lane(related[position], owner);
      EACH_OWNED(r) if (related[r].word[word_of(position)] & bit_of(position, owner)) related[r] = related[r] | above;
    }
  }
  // No source descends from another, so these turns do not change which sources are in a set.
  EACH_MEMBER(source, sources) {
    Set below = meeting(related, Set::of(source));
    EACH_OWNED(r) if (has_owned(below, r)) related[r] = related[r] | below;
  }
  int independent = 0;
  EACH_OWNED(r) if (is_node(r)) independent += NODES - related[r].count();
  found[statistic::independent_pairs] = team_sum(independent);
}

// Fills in `moral`, where a node's set is the union of the families that it is in.
DEVICE void measure_families(int* found, Set* moral, BatchRows parents) {
  int families[OWNED] = {};
  EACH_OWNED(r) moral[r] = Set::none();
  EACH_OWNED(position) {
    Set own = is_node(position) ? with_owned(parents[owned(position)], position) : Set::none();
#pragma unroll 1
    for (int owner = 0; owner < owners(position); owner++) {
      Set family = from_lane(own, owner);
      EACH_OWNED(r) if (has_owned(family, r)) moral[r] = moral[r] | family, families[r]++;
    }
  }

  int share[STATISTICS] = {};
  EACH_OWNED(r) if (is_node(r)) {
    Set own = parents[owned(r)];
    count_node(share, owned(r), own, families[r] - 1);
    share[statistic::moral_edges] += moral[r].count() - 1;
    own.each_held([&](int parent) { share[statistic::triangles] += (parents[parent] & own).count(); });
  }
  using namespace statistic;
  constexpr int FROM_NODES[] = {arcs,        sources,     sinks,       squared_parents, squared_children,
                                triangles,   moral_edges, rising_arcs, high_labels,     next_labels,
                                max_degree,  max_parents, max_children};
#pragma unroll
  for (int which : FROM_NODES) found[which] = is_maximum(which) ? team_max(share[which]) : team_sum(share[which]);
}

// Counts components, by a flood that starts again from a new node whenever it stops.
DEVICE int count_components(const Set* moral) {
  int components = 1;
  for (Set reached = Set::of(0); any_team((Set::all() - reached).any());) {
    Set grown = meeting(moral, reached), unseen = Set::all() - grown;
    if (!(grown - reached).any() && unseen.any()) components++, grown = grown | Set::of(unseen.last());
    reached = grown;
  }
  return components;
}

// Eliminates a node of least degree, the lowest such, until the rest cannot raise the width.
DEVICE int induced_width(Set* moral) {
  Elimination elimination;
  int width = 0;
  for (int left = NODES; any_team(left - 1 > width); left--) width = max(width, Elimination::neighbours(elimination.take(moral)));
  return width;
}

KERNEL void __launch_bounds__(BLOCK) measure(i64* statistics, const u32* parent_sets, u64 graphs, u32 with_width) {
  // Teams past the end go through with the last graph, as others in their warp may need them.
  u64 graph = min(team_number(), graphs - 1);
  BatchRows parents = rows_of(parent_sets, graph);
  int found[STATISTICS] = {};
  Set sets[OWNED];
  EACH_OWNED(r) sets[r] = is_node(r) ? parents[owned(r)] : Set::none();
  measure_paths(found, sets);
  measure_families(found, sets, parents);
  found[statistic::components] = count_components(sets);
  if (with_width) found[statistic::induced_width] = induced_width(sets);
  complete(found);
  if (team_number() < graphs) write_statistics(statistics, graph, graphs, found);
}
