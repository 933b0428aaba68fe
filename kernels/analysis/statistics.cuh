// Whole-number statistics of a graph, in the order of RAW_STATISTICS in gpubn/graphs/statistics.py.
enum Statistic {
  ARCS, SOURCES, SINKS, LONGEST_PATH, MOST_NEIGHBOURS, MOST_PARENTS, MOST_CHILDREN, SQUARED_PARENTS,
  SQUARED_CHILDREN, TRIANGLES, V_STRUCTURES, COMPONENTS, INDEPENDENT_PAIRS, MORAL_EDGES,
  RISING_ARCS, HIGH_LABELS, NEXT_LABELS, INDUCED_WIDTH, STATISTICS
};

DEVICE int paired_label(int node) { return (node ^ 1) < NODES ? node ^ 1 : node; }

DEVICE int adjacent(int one, int two) { return one - two == 1 || two - one == 1; }

// One pass over the arcs, which also fills in each node's children and its Markov blanket.
DEVICE void measure_arcs(i64* found, Rows parents, Rows children, Rows moral) {
  for (int node = 0; node < NODES; node++) children.put(node, Set::none()), moral.put(node, parents[node]);
  for (int node = 0; node < NODES; node++) {
    Set own = parents[node], self = Set::of(node);
    int triangles = 0, rising = 0, high = 0, next = 0;
    EACH_MEMBER(parent, own) {
      children.put(parent, children[parent] | self);
      moral.put(parent, (moral[parent] | own | self) - Set::of(parent));
      triangles += (parents[parent] & own).held_count();
      rising += parent < node ? 1 : -1;
      high += parent + node - (NODES - 1);
      next += adjacent(parent, node) - adjacent(paired_label(parent), paired_label(node));
    }
    found[TRIANGLES] += team_sum(triangles);
    found[RISING_ARCS] += rising, found[HIGH_LABELS] += high, found[NEXT_LABELS] += next;
  }
}

DEVICE void raise_to(i64& largest, int value) { largest = largest < value ? value : largest; }

DEVICE void measure_degrees(i64* found, Rows parents, Rows children, Rows moral) {
  for (int node = 0; node < NODES; node++) {
    int in = parents[node].count(), out = children[node].count();
    found[ARCS] += in, found[SOURCES] += !in, found[SINKS] += !out;
    found[SQUARED_PARENTS] += in * in, found[SQUARED_CHILDREN] += out * out;
    found[MORAL_EDGES] += moral[node].count();
    raise_to(found[MOST_PARENTS], in), raise_to(found[MOST_CHILDREN], out);
    raise_to(found[MOST_NEIGHBOURS], in + out);
  }
  found[MORAL_EDGES] /= 2;
  found[V_STRUCTURES] = (found[SQUARED_PARENTS] - found[ARCS]) / 2 - found[TRIANGLES];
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
    raise_to(found[LONGEST_PATH], depth);
    found[INDEPENDENT_PAIRS] += NODES - dependent.count();
  }
  found[INDEPENDENT_PAIRS] /= 2;
}

// Eliminates a node of least degree, the lowest such, until the rest cannot raise the width.
DEVICE int induced_width(Rows moral, NodeNumbers& degrees) {
  constexpr int GONE = 0xffff;
  for (int node = 0; node < NODES; node++) degrees.put(node, moral[node].count());
  int width = 0;
  for (int left = NODES; left - 1 > width; left--) {
    int least = GONE << 12;
    for (int node = lane(); node < NODES; node += TEAM) least = min(least, degrees[node] << 12 | node);
    least = -team_max(-least);
    int node = least & 4095;
    width = max(width, least >> 12);
    degrees.put(node, GONE);
    Set around = moral[node];
    EACH_MEMBER(other, around) {
      Set joined = (moral[other] | around) - Set::of(other) - Set::of(node);
      moral.put(other, joined), degrees.put(other, joined.count());
    }
  }
  return width;
}

// Small graphs keep their two scratch planes in local memory, which interleaves the threads.
KERNEL void __launch_bounds__(BLOCK)
measure(i64* statistics, u32* scratch, const u32* parent_sets, const u16* orders, u64 graphs, u32 with_width) {
  u64 graph = team_number();
  if (graph >= graphs) return;
  TEAM_WIDE NodeNumbers numbers;
  u32 local[TEAM == 1 ? 2 * PLANE : 1];
  u32* planes = TEAM == 1 ? local : scratch + graph * 2 * PLANE;
  Rows parents = rows_of(parent_sets, graph), children = {planes}, moral = {planes + PLANE};

  i64 found[STATISTICS] = {};
  measure_arcs(found, parents, children, moral);
  measure_degrees(found, parents, children, moral);
  found[COMPONENTS] = count_components(moral);
  measure_paths(found, parents, children, orders + graph * NODES, numbers);
  if (with_width) found[INDUCED_WIDTH] = induced_width(moral, numbers);
#pragma unroll
  for (int statistic = 0; statistic < STATISTICS; statistic++)
    if (lane() == 0) statistics[statistic * graphs + graph] = found[statistic];
}
