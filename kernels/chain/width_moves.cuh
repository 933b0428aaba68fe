// These are the further moves of a chain under a limit on width, for the layout `registers`.
// gpubn/backends/numpy/chain/width_moves.py says why each is symmetric.

// Two nodes have an arc one way, the other way, or none. The coin picks one of the other two.
DEVICE void flip_pair(Graph& graph, int& arcs, int one, int two, bool coin) {
  Side side = side_of(graph, one, two);
  bool removes = graph.neighbours(BOTH, one).has(two), adds = coin || !removes;
  Arc old_arc = arc_between(one, side, two), new_arc = arc_between(one, removes ? opposite(side) : (Side)coin, two);
  int after = arcs + adds - removes;
  if (one == two || (MIN_BINDS && after < MIN_ARCS) || (MAX_BINDS && after > MAX_ARCS)) return;

  if (removes) set_arc(graph, old_arc, false);
  bool added = adds && can_add_if(true, graph, new_arc);
  if (added) set_arc(graph, new_arc, true);
  bool legal = adds ? added : !CONNECTED || graph.linked(BOTH, one, two);
  if (legal && within_global_limits(graph)) {
    arcs = after;
    return;
  }
  if (added) set_arc(graph, new_arc, false);
  if (removes) set_arc(graph, old_arc, true);
}

// Changes the arc between a random node and one that is its neighbour, or has room to be; or, if
// `nearby`, between two neighbours of a random node.
DEVICE void flip(Graph& graph, int& arcs, bool nearby, StepWords& words) {
  int one = below(words.next(), NODES);
  Set others = graph.neighbours(BOTH, one);
  if (nearby) one = pick(others, words.next(), one);
  else others = others | graph.room(PARENTS) | graph.room(CHILDREN);
  int two = pick(others - Set::of(one), words.next(), one);
  flip_pair(graph, arcs, one, two, words.next() & 1);
}

DEVICE void exchange_if_legal(Graph& graph, int one, int two) {
  if (one == two) return;
  graph.exchange(one, two);
  if (!within_global_limits(graph)) graph.exchange(one, two);
}

// Two random nodes exchange their labels.
DEVICE void exchange(Graph& graph, StepWords& words) {
  int one = below(words.next(), NODES);
  exchange_if_legal(graph, one, below(words.next(), NODES));
}

// Gives the start random labels, by the exchanges of Fisher and Yates's shuffle.
DEVICE void shuffle(Graph& graph, Stream stream) {
#pragma unroll 1
  for (int node = 1; node < NODES; node++)
    exchange_if_legal(graph, node, below(stream.block(LABELS, node / 4).at(node), node + 1));
}
