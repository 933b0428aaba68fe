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

// Eliminates the nodes by least degree, until one is too wide or too few are left for any to be.
DEVICE bool is_narrow(const Graph& graph) {
  // A key is a set's size above its node's number, so that the least key says which goes next.
  constexpr int GONE = 1 << 30, TOO_WIDE = (MAX_WIDTH + 2) << NODE_BITS;
  Set moral[WORDS];
  int tags[WORDS];
  moralise(graph, moral);
  EACH_HELD(r) tags[r] = 32 * r + lane() < NODES ? 32 * r + lane() : GONE;
#pragma unroll(WORDS == 1 ? 4 : 1)
  for (int left = NODES; left > MAX_WIDTH + 1; left--) {
    int least = GONE;
    EACH_HELD(r) least = min(least, (moral[r].count() << NODE_BITS) + tags[r]);
    least = -team_max(-least);
    if (least >= TOO_WIDE) return false;

    int node = least & NODE_MASK;
    Set itself = Set::of(node), around;
    bool beside[WORDS];
    EACH_HELD(r) around.word[r] = team_ballot(beside[r] = (moral[r] & itself).holds_any());
    EACH_HELD(r) {
      if (beside[r]) moral[r] = (moral[r] | around) - itself;
      if (tags[r] == node) moral[r] = Set::none(), tags[r] = GONE;
    }
  }
  return true;
}

#else

DEVICE bool is_narrow(const Graph&) { return true; }

#endif
