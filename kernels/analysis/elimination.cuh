// One step of a greedy elimination on a moral graph; gpubn/graphs/widths.py explains it.

constexpr int GONE = 0xffff;  // the score of a node that is not in the graph

// Removes the node of least score, the lowest such, and returns it. Its neighbours are joined to each
// other, and `visit` is called with each and its new neighbours. The node's own set stays as it was.
template <class Visit>
DEVICE int eliminate_least(Rows moral, NodeNumbers& scores, Visit visit) {
  int least = GONE << NODE_BITS;
  for (int node = lane(); node < NODES; node += TEAM) least = min(least, scores[node] << NODE_BITS | node);
  int node = -team_max(-least) & NODE_MASK;
  scores.put(node, GONE);
  Set around = moral[node];
  EACH_MEMBER(other, around) {
    Set joined = (moral[other] | around) - Set::of(other) - Set::of(node);
    moral.put(other, joined);
    visit(other, joined);
  }
  return node;
}
