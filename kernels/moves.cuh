// The moves of the chain, over any layout. docs/chains.md says why each keeps it uniform.
// Every decision is made in integers, from the same words as in gpubn/backends/numpy/moves.py.

// A fair coin for every node.
DEVICE Set toss_coins(StepWords& words) {
  Set set;
#if SPREAD_SETS
  EACH_HELD(i) set.word[i] = words.peek(word_number(i));
  words.cursor += WORDS;
#else
  EACH_HELD(i) set.word[i] = words.next();
#endif
  return set;
}

// A subset of `candidates` with `fewest` to `most` members, to replace one of `had` members.
DEVICE Set choose_subset(Set candidates, int had, int fewest, int most, StepWords& words) {
  if (!NODE_LIMITS && !ARC_LIMITS) return toss_coins(words) & candidates;

  // Choose those left out, if they are the fewer.
  int size = candidates.count();
  most = min(most, size);
  bool mirrored = fewest + most > size;
  int low = mirrored ? size - most : fewest, high = mirrored ? size - fewest : most;
  int wanted = mirrored ? size - had : had;

  if (3 * high >= size) {
    Set chosen = toss_coins(words) & candidates;
    int got = chosen.count();
    if (fewest <= got && got <= most) return chosen;
  }
  // Walk down from `high`, stopping at each count in proportion to its number of subsets.
  // A walk that fails leaves the count as it was.
  if (low < high && 2 * high <= size)
    for (int count = high; count >= low; count--) {
      u32 word = words.next();
      if (below(word, size - high + 1) >= high) {
        wanted = count;
        break;
      }
      if (below(word, size - count + 1) >= count) break;
    }
  // Floyd's sampling without replacement.
  Set chosen = Set::none();
#pragma unroll 1
  for (int top = size - wanted; top < size; top++) {
    Set pick = candidates.only(below(words.next(), top + 1));
    if ((pick & chosen).any()) pick = candidates.only(top);
    chosen = chosen | pick;
  }
  return mirrored ? candidates - chosen : chosen;
}

// Draws a random node's parents, or its children, afresh. One search finds every legal choice.
template <Side side>
DEVICE void redraw(Graph& graph, int& arcs, StepWords& words) {
  int node = below(words.next(), NODES);
  Set before = graph.neighbours(side, node);
  int had = before.count(), fewest = 0, most = most_neighbours(side);
  if (MIN_BINDS) fewest = max(0, MIN_ARCS - arcs + had);
  if (MAX_BINDS) most = min(most, MAX_ARCS - arcs + had);
  if (DEGREE_BINDS) most = min(most, MAX_DEGREE - graph.neighbours(opposite(side), node).count());
  if ((NODE_LIMITS || ARC_LIMITS) && most == 0) return;

  Set candidates = (graph.room(opposite(side)) | before) - graph.reach(opposite(side), node);
  Set after = choose_subset(candidates, had, fewest, most, words);
  Set dropped = before - after, gained = after - before;
  graph.relink(side, node, dropped, gained);
  if (CONNECTED && !graph.joined(node, dropped)) graph.relink(side, node, gained, dropped);
  else arcs += after.count() - had;
}

// A proposal to replace `count` arcs (0, 1 or 2) with as many others.
struct Rewiring {
  int count;
  Arc old_arcs[2], new_arcs[2];

  DEVICE Arc old_arc(int i) const { return i ? old_arcs[1] : old_arcs[0]; }
  DEVICE Arc new_arc(int i) const { return i ? new_arcs[1] : new_arcs[0]; }
};

DEVICE bool can_add(const Graph& graph, Arc arc) {
  if (!graph.room(CHILDREN).has(arc.tail) || !graph.room(PARENTS).has(arc.head)) return false;
  if (graph.neighbours(BOTH, arc.head).has(arc.tail)) return false;
  // With n - 1 arcs, a graph that passes the test of connectivity has no cycle.
  return TREES_ONLY || !graph.linked(CHILDREN, arc.head, arc.tail);
}

// Makes the change, and undoes it if the result is outside the space.
DEVICE void rewire(Graph& graph, Rewiring change) {
#pragma unroll 1
  for (int i = 0; i < change.count; i++) graph.set_arc(change.old_arc(i), false);
  int added = 0;
#pragma unroll 1
  while (added < change.count && can_add(graph, change.new_arc(added)))
    graph.set_arc(change.new_arc(added++), true);
  bool legal = added == change.count;
#pragma unroll 1
  for (int i = 0; CONNECTED && legal && i < change.count; i++)
    legal = graph.linked(BOTH, change.old_arc(i).tail, change.old_arc(i).head);
  if (legal) return;
#pragma unroll 1
  for (int i = 0; i < added; i++) graph.set_arc(change.new_arc(i), false);
#pragma unroll 1
  for (int i = 0; i < change.count; i++) graph.set_arc(change.old_arc(i), true);
}

// A random member of `nodes`, or `otherwise` if it has none.
DEVICE int pick(Set nodes, u32 word, int otherwise) {
  int count = nodes.count();
  return count ? nodes.only(below(word, count)).first() : otherwise;
}

// A random neighbour, or the node itself if it has none.
DEVICE int pick_neighbour(const Graph& graph, int node, StepWords& words) {
  return pick(graph.neighbours(BOTH, node), words.next(), node);
}

DEVICE Side side_of(const Graph& graph, int node, int neighbour) {
  return graph.neighbours(CHILDREN, node).has(neighbour) ? CHILDREN : PARENTS;
}

// Moves the far end of one of a node's arcs to any node with room, in either direction.
DEVICE Rewiring propose_slide(const Graph& graph, StepWords& words) {
  int node = below(words.next(), NODES), from = pick_neighbour(graph, node, words);
  if (from == node) return {};
  Set strangers = (graph.room(PARENTS) | graph.room(CHILDREN)) - graph.neighbours(BOTH, node);
  int to = pick((strangers - Set::of(node)) | Set::of(from), words.next(), from);
  Side side = (Side)(words.next() & 1);
  return {1, {arc_between(node, side_of(graph, node, from), from)}, {arc_between(node, side, to)}};
}

// Two nodes exchange a neighbour each. They are any two and the directions are drawn afresh,
// or, if `nearby`, they are at most two arcs apart and keep their directions.
DEVICE Rewiring propose_swap(const Graph& graph, bool nearby, StepWords& words) {
  int one = below(words.next(), NODES), between = -1, two;
  if (nearby) {
    between = pick_neighbour(graph, one, words);
    two = pick_neighbour(graph, between, words);
    if (two == one) two = between;
  } else {
    two = below(words.next(), NODES);
  }
  int of_one = pick_neighbour(graph, one, words), of_two = pick_neighbour(graph, two, words);
  if (one == two || of_one == one || of_one == two || of_two == one || of_two == two) return {};
  if (of_one == between || of_two == between) return {};  // the way back must stay open

  Side was_one = side_of(graph, one, of_one), was_two = side_of(graph, two, of_two);
  u32 coins = nearby ? was_one | was_two << 1 : words.next();
  return {2,
          {arc_between(one, was_one, of_one), arc_between(two, was_two, of_two)},
          {arc_between(one, (Side)(coins & 1), of_two), arc_between(two, (Side)(coins >> 1 & 1), of_one)}};
}
