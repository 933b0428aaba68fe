// These are Algorithms 1 and 2 of Ide and Cozman, over any layout whose team is a thread or a whole
// warp.

DEVICE void set_arc(Graph& graph, Arc arc, bool present) {
  graph.relink(present ? Relinking::adding(arc) : Relinking::adding(arc).undone());
}

DEVICE Arc distinct_pair(u32 tail_word, u32 head_word) {
  int tail = below(tail_word, NODES), head = below(head_word, NODES - 1);
  return {tail, head + (head >= tail)};
}

// Runs lines 4 to 7 of Algorithm 1, once the limits are known to allow it. Says whether the graph
// changed.
DEVICE bool toggle(Graph& graph, Arc arc, bool removing) {
  if (removing) set_arc(graph, arc, false);
  bool legal = (removing && !CONNECTED) ||
               graph.linked(removing ? BOTH : CHILDREN, arc.head, arc.tail) == removing;
  if (legal != removing) set_arc(graph, arc, true);
  return legal;
}

// Runs the steps that the lanes hold, in lane order. In a sparse space most fail a cheap test,
// so the lanes screen them together and only the survivors get a search.
DEVICE void run_toggle_window(Graph& graph, int& arcs, u32 word, bool due) {
  Arc mine = distinct_pair(word, word * NODES);
  bool present = graph.has_arc(mine);
  for (u32 todo = team_ballot(due); todo;) {
    bool fits = !Caps::ANY || (graph.room(CHILDREN).has(mine.tail) & graph.room(PARENTS).has(mine.head));
    bool viable = present ? !MIN_BINDS || arcs > MIN_ARCS : fits && (!MAX_BINDS || arcs < MAX_ARCS);
    u32 survivors = team_ballot(viable) & todo;
    if (!survivors) break;
    int next = lowest_bit(survivors);
    todo &= ~1u << next;
    u32 packed = team_read(mine.tail | mine.head << NODE_BITS | present << 2 * NODE_BITS, next);
    Arc arc = {(int)packed & NODE_MASK, (int)packed >> NODE_BITS & NODE_MASK};
    bool removing = packed >> 2 * NODE_BITS;
    if (toggle(graph, arc, removing)) {
      arcs += removing ? -1 : 1;
      present ^= mine.tail == arc.tail && mine.head == arc.head;
    }
    if (TEAM == 1) break;
  }
}

// Runs Algorithm 1. Step t reads word t % 4 of block t / 4.
DEVICE void run_toggles(Graph& graph, int& arcs, Stream stream, u32 first_step, u32 end_step) {
  for (u32 base = first_step - first_step % 4; base < end_step; base += 4 * TEAM) {
    Block block = stream.block(TOGGLES, base / 4 + lane());
#if TEAM == 1
#pragma unroll
    for (u32 i = 0; i < 4; i++)
      run_toggle_window(graph, arcs, block.word[i], first_step <= base + i && base + i < end_step);
#else
    share_blocks(block);
#pragma unroll 1
    for (u32 window = 0; window < 4; window++) {
      u32 i = TEAM * window + lane();
      run_toggle_window(graph, arcs, shared_word(i), first_step <= base + i && base + i < end_step);
    }
#endif
  }
}

// In Algorithm 2, j lets go of its neighbour on the path to i, and is joined to i instead.
DEVICE Rewiring propose_regraft(Graph& graph, StepWords& words) {
  u32 i_word = words.next();
  Arc pair = distinct_pair(i_word, words.next());
  int i = pair.tail, j = pair.head;
  if (graph.neighbours(PARENTS, j).has(i)) return {};

  Set around = graph.neighbours(BOTH, j);
  for (around = around.has(i) ? Set::of(i) : around;;) {
    int k = around.first();
    around = around - Set::of(k);
    Arc cut = arc_between(j, side_of(graph, j, k), k);
    bool on_path = !around.any();
    if (!on_path) {
      set_arc(graph, cut, false);
      on_path = graph.linked(BOTH, k, i);
      set_arc(graph, cut, true);
    }
    if (on_path) return {true, 1, {cut}, {arc_between(j, (Side)(words.next() & 1), i)}};
  }
}
