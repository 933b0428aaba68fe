// The test of a limit on induced width; gpubn/graphs/widths.py says what that is. The loader defines
// MAX_WIDTH, as 0 if there is no limit. It is written for the layout `registers` alone.
#if MAX_WIDTH

__shared__ Set families[NODES];

// This lane's nodes' neighbours in the moral graph, with themselves: the families that each is in.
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
  // A key falls with a set's size and then with its node's number, so the greatest goes next.
  constexpr int SIZE_UNIT = 1 << NODE_BITS, GONE = -(1 << 30);
  Set moral[WORDS];
  moralise(graph, moral);
  int bases[WORDS], worst = 0;
  EACH_HELD(r) bases[r] = 32 * r + lane() < NODES ? NODE_MASK - (32 * r + lane()) : GONE;
#pragma unroll(WORDS <= 2 ? 4 : 1)
  for (int turn = MAX_WIDTH + 1; turn < NODES; turn++) {
    int keys[WORDS], best = 2 * GONE;
    EACH_HELD(r) best = max(best, keys[r] = bases[r] - moral[r].count() * SIZE_UNIT);
    best = team_max(best), worst = min(worst, best);

    // Its neighbours gain each other, and lose it. No set that is left holds a node that has gone.
    int node = ~best & NODE_MASK;
    Set around = moral[0], itself = Set::of(node);
    EACH_HELD(r) if (keys[r] == best) around = moral[r], bases[r] = GONE;
    EACH_HELD(i) around.word[i] = team_read(around.word[i], node);
    EACH_HELD(r) if (around.word[r] & Graph::own_bit()) moral[r] = (moral[r] | around) - itself;
  }
  return worst >= -(MAX_WIDTH + 1) * SIZE_UNIT;
}

#else

DEVICE bool is_narrow(const Graph&) { return true; }

#endif
