// These are the moves of the chain, over any layout. docs/uniformity.md says why each keeps it uniform.
// Every decision is made in integers, from the same words as in gpubn/backends/numpy/chain/moves.py.

DEVICE void relink_if(bool wanted, Graph& graph, const Relinking& change) {
  if (any_team(wanted)) graph.relink(change.only_if(wanted));
}

// Draws a random node's parents, or its children, afresh. One search finds every legal choice.
template <Side side>
DEVICE void redraw(Graph& graph, int& arcs, const u32* fewer, StepWords& words) {
  constexpr int LIMIT = most_neighbours(side);
  int node = below(words.next(), NODES);
  Set before = graph.neighbours(side, node), willing = graph.room(opposite(side)) | before;
  int had = graph.degree(side, node);
  auto [fewest, most] = neighbour_bounds(side, Caps::JOINT ? graph.degree(opposite(side), node) : 0, arcs - had);
  if (!any_team(most > 0)) return;

  Set would_close_cycle = graph.reach(opposite(side), node, willing), candidates = willing - would_close_cycle;
  Subset after;
  if constexpr (!Caps::count(side) && !ARC_LIMITS) {
    after.nodes = toss_coins(words) & candidates;
    after.count = after.nodes.count();
  } else {
    after = draw_subset<LIMIT>(candidates, fewest, most, fewer, words);
  }
  Relinking change = {side, node, before - after.nodes, after.nodes - before, after.count - had};
  graph.relink(change);
  bool illegal = CONNECTED && !graph.joined(change, would_close_cycle);
  if (GLOBAL_LIMIT && !illegal && change.changed().any()) illegal = !within_global_limits(graph);
  relink_if(illegal, graph, change.undone());
  arcs += illegal ? 0 : change.growth;
  graph.end_redraw(node);
}

// This proposes to replace `count` arcs, 1 or 2, with as many others. It is dropped unless `stands`.
struct Rewiring {
  bool stands;
  int count;
  Arc old_arcs[2], new_arcs[2];

  DEVICE Arc old_arc(int i) const { return i ? old_arcs[1] : old_arcs[0]; }
  DEVICE Arc new_arc(int i) const { return i ? new_arcs[1] : new_arcs[0]; }
};

// Says whether a path leads from one node to another. It is false unless `asked`.
DEVICE bool linked_if(bool asked, const Graph& graph, Side side, int from, int to) {
  return any_team(asked) && graph.linked(side, from, asked ? to : from) && asked;
}

DEVICE bool can_add_if(bool asked, const Graph& graph, Arc arc) {
  bool fits = asked & graph.room(CHILDREN).has(arc.tail) & graph.room(PARENTS).has(arc.head) &
              !graph.neighbours(BOTH, arc.head).has(arc.tail);
  // With n - 1 arcs, a graph that passes the test of connectivity has no cycle.
  return !linked_if(fits && !TREES_ONLY, graph, CHILDREN, arc.head, arc.tail) && fits;
}

// Makes the change, and undoes it if the result is outside the space.
DEVICE void rewire(Graph& graph, Rewiring change) {
  bool legal = change.stands;
  int added = 0;
#pragma unroll 1
  for (int i = 0; i < change.count; i++) relink_if(legal, graph, Relinking::adding(change.old_arc(i)).undone());
#pragma unroll 1
  for (int i = 0; i < change.count; i++) {
    legal = can_add_if(legal, graph, change.new_arc(i));
    relink_if(legal, graph, Relinking::adding(change.new_arc(i)));
    added += legal;
  }
#pragma unroll 1
  for (int i = 0; CONNECTED && i < change.count; i++)
    legal = linked_if(legal, graph, BOTH, change.old_arc(i).tail, change.old_arc(i).head);
  legal = legal && within_global_limits(graph);
#pragma unroll 1
  for (int i = 0; i < change.count; i++) relink_if(!legal && i < added, graph, Relinking::adding(change.new_arc(i)).undone());
#pragma unroll 1
  for (int i = 0; i < change.count; i++) relink_if(!legal && change.stands, graph, Relinking::adding(change.old_arc(i)));
}

// Picks a random neighbour, or the node itself if it has none.
DEVICE int pick_neighbour(const Graph& graph, int node, StepWords& words) {
  return pick(graph.neighbours(BOTH, node), words.next(), node);
}

DEVICE Side side_of(const Graph& graph, int node, int neighbour) {
  return graph.neighbours(CHILDREN, node).has(neighbour) ? CHILDREN : PARENTS;
}

// Moves the far end of one of a node's arcs to any node with room, in either direction.
DEVICE Rewiring propose_slide(const Graph& graph, StepWords& words) {
  int node = below(words.next(), NODES), from = pick_neighbour(graph, node, words);
  Set strangers = (graph.room(PARENTS) | graph.room(CHILDREN)) - graph.neighbours(BOTH, node);
  int to = pick((strangers - Set::of(node)) | Set::of(from), words.next(), from);
  Side side = (Side)(words.next() & 1);
  return {from != node, 1, {arc_between(node, side_of(graph, node, from), from)}, {arc_between(node, side, to)}};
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
  bool apart = one != two && of_one != one && of_one != two && of_two != one && of_two != two;
  // If either gave up the node between them, the same walk could not undo the swap.
  bool reversible = of_one != between && of_two != between;

  Side was_one = side_of(graph, one, of_one), was_two = side_of(graph, two, of_two);
  u32 coins = nearby ? was_one | was_two << 1 : words.next();
  return {apart && reversible, 2,
          {arc_between(one, was_one, of_one), arc_between(two, was_two, of_two)},
          {arc_between(one, (Side)(coins & 1), of_two), arc_between(two, (Side)(coins >> 1 & 1), of_one)}};
}
