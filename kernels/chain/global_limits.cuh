// These are the tests of limits that only a whole graph shows. The loader defines GLOBAL_LIMIT, as 1
// if there is any, and then takes the layout `registers`, for which alone they are written.
// MAX_WIDTH limits the induced width (gpubn/graphs/widths.py), or is 0.
#if MAX_WIDTH

__shared__ Set families[NODES];

// Finds this lane's nodes' neighbours in the moral graph, with themselves: the families that each is in.
DEVICE void moralise(const Graph& graph, Set* moral) {
  team_sync();
  EACH_HELD(r) {
    int node = 32 * r + lane();
    moral[r] = node < NODES ? graph.parents[r] | Set::of(node) : Set::none();
    if (node < NODES) families[node] = moral[r];
  }
  team_sync();
  EACH_HELD(r) graph.children[r].each_held([&](int child) { moral[r] = moral[r] | families[child]; });
}

// Eliminates the nodes by least degree, until too few are left for any to be too wide. A graph
// that fails does so late, so a branch to stop early would cost more than it saved.
DEVICE bool is_narrow(const Graph& graph) {
  Set moral[WORDS];
  moralise(graph, moral);
  Elimination elimination;
  int worst = 0;
#pragma unroll(WORDS <= 2 ? 4 : 1)
  for (int turn = MAX_WIDTH + 1; turn < NODES; turn++) worst = min(worst, elimination.take(moral));
  return worst >= -(MAX_WIDTH + 1) * Elimination::SIZE_UNIT;
}

#else

DEVICE bool is_narrow(const Graph&) { return true; }

#endif

DEVICE bool within_global_limits(const Graph& graph) { return is_narrow(graph); }
