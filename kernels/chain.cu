// Advances a batch of chains. A chain's state is two planes of rows: every node's parents,
// then every node's children.
//
// A layout holds that state during a launch, as a Graph with these methods:
//   load, store            from and to the planes
//   neighbours(side, v)    a Set
//   has_arc(arc)           the only method whose argument may differ between lanes
//   room(side)             the nodes that may take one more neighbour on that side
//   set_arc(arc, on)       adds an absent arc, or removes a present one
//   relink(side, v, dropped, gained)
//   reach(side, v)         v with its ancestors, or with its descendants
//   linked(side, a, b)     whether a path leads from a to another node b, by CHILDREN or BOTH
//   joined(v, targets)     whether v is connected to them all, ignoring directions
#include "common.cuh"
#include "random.cuh"
#include "space.cuh"
#include "team.cuh"
#include "step_words.cuh"
#include "node_set.cuh"
#include "room.cuh"
#if defined(LAYOUT_TINY)
#include "layout_tiny.cuh"
#elif defined(LAYOUT_REGISTERS)
#include "layout_registers.cuh"
#elif defined(LAYOUT_LISTS)
#include "layout_lists.cuh"
#else
#include "layout_rows.cuh"
#endif
#include "moves.cuh"
#include "paper.cuh"

// The steps cycle through CYCLE_LENGTH moves, packed in CYCLE at four bits each.
enum Move { REDRAW_PARENTS, REDRAW_CHILDREN, SLIDE, SWAP, NEARBY_SWAP, TOGGLE, REGRAFT };

DEVICE constexpr Move move_at(u32 step) { return (Move)((u64)CYCLE >> 4 * (step % CYCLE_LENGTH) & 15); }

DEVICE constexpr bool cycle_has(Move move) {
  for (int step = 0; step < CYCLE_LENGTH; step++)
    if (move_at(step) == move) return true;
  return false;
}

template <Move move>
DEVICE bool is(Move current) {
  constexpr bool used = cycle_has(move);
  return used && current == move;
}

DEVICE void run_moves(Graph& graph, int& arcs, Stream stream, u32 first_step, u32 end_step) {
  StepWords words = {stream};
#pragma unroll 1
  for (u32 step = first_step; step < end_step; step++) {
    words.begin(step, step == first_step);
    Move move = move_at(step);
    Rewiring change = {};
    if (is<REDRAW_PARENTS>(move)) redraw<PARENTS>(graph, arcs, words);
    else if (is<REDRAW_CHILDREN>(move)) redraw<CHILDREN>(graph, arcs, words);
    else if (is<SLIDE>(move)) change = propose_slide(graph, words);
    else if (is<SWAP>(move) || is<NEARBY_SWAP>(move)) change = propose_swap(graph, is<NEARBY_SWAP>(move), words);
    else if (is<REGRAFT>(move)) change = propose_regraft(graph, words);
    if (change.count) rewire(graph, change);
  }
}

KERNEL void __launch_bounds__(BLOCK)
advance_chains(u32* state, const u32* start, u64 seed, u64 first_network, u64 chains, u32 first_step, u32 end_step) {
  u64 chain = team_number();
  if (chain >= chains) return;
  u32* home = state + chain * 2 * PLANE;
  const u32* from = first_step ? home : start;

  int arcs = 0;  // meaningful only under ARC_LIMITS
  if (ARC_LIMITS) {
    for (int i = lane(); i < PLANE; i += TEAM) arcs += __popc(from[i]);
    arcs = team_sum(arcs);
  }
  Graph graph;
  graph.load(from, home);
  Stream stream = {seed, first_network + chain};
  if constexpr (NODES > 1) {
    if constexpr (cycle_has(TOGGLE)) run_toggles(graph, arcs, stream, first_step, end_step);
    else run_moves(graph, arcs, stream, first_step, end_step);
  }
  graph.store(home);
}
