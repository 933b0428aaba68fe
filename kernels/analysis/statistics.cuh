// What both layouts of the statistics share. gpubn/graphs/statistics.py names the statistics.
template <class Count>
DEVICE void raise_to(Count& largest, int value) { largest = largest < value ? value : largest; }

// Says whether a statistic is the largest of the nodes' shares, and not their sum.
DEVICE constexpr bool is_maximum(int which) {
  return which == statistic::max_degree || which == statistic::max_parents || which == statistic::max_children;
}

// Returns the label that `node` is exchanged with, or -1 if there is no such node.
DEVICE int paired_label(int node) { return node < 0 || node >= NODES ? -1 : (node ^ 1) < NODES ? node ^ 1 : node; }

DEVICE Set nodes_below(int node) {
  Set set;
  EACH_HELD(i) set.word[i] = node < 32 * word_number(i) ? 0 : bit_at(node - 32 * word_number(i)) - 1;
  return set;
}

// Adds a node's share of the statistics that need only its parents, and how many children it has.
template <class Count>
DEVICE void count_node(Count* found, int node, Set parents, int out) {
  int in = parents.count(), pair = paired_label(node);
  found[statistic::arcs] += in, found[statistic::sources] += !in, found[statistic::sinks] += !out;
  found[statistic::squared_parents] += in * in, found[statistic::squared_children] += out * out;
  raise_to(found[statistic::max_parents], in), raise_to(found[statistic::max_children], out);
  raise_to(found[statistic::max_degree], in + out);

  Set next = Set::of(node - 1) | Set::of(node + 1);
  Set next_once_paired = Set::of(paired_label(pair - 1)) | Set::of(paired_label(pair + 1));
  found[statistic::next_labels] += (parents & next).count() - (parents & next_once_paired).count();
  found[statistic::rising_arcs] += 2 * (parents & nodes_below(node)).count() - in;
  found[statistic::high_labels] += (in + out) * node - in * (NODES - 1);
}

// `found` has counted each pair of nodes from both of its ends.
template <class Count>
DEVICE void complete(Count* found) {
  found[statistic::moral_edges] /= 2, found[statistic::independent_pairs] /= 2;
  Count pairs_of_parents = (found[statistic::squared_parents] - found[statistic::arcs]) / 2;
  found[statistic::v_structures] = pairs_of_parents - found[statistic::triangles];
}

template <class Count>
DEVICE void write_statistics(i64* statistics, u64 graph, u64 graphs, const Count* found) {
  if (lane() != 0) return;
#pragma unroll
  for (int which = 0; which < STATISTICS; which++) statistics[which * graphs + graph] = found[which];
}
