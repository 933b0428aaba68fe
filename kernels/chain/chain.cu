// Advances a batch of chains. A chain's state is two planes of sets: every node's parents,
// then every node's children.
#include "common/common.cuh"
#include "common/random.cuh"
#include "common/serials.cuh"
#include "chain/space.cuh"
#include "common/team.cuh"
#include "chain/steps.cuh"
#include "common/node_set.cuh"
#include "chain/subsets.cuh"
#include "chain/layout.cuh"
#include "chain/room.cuh"

#if defined(LAYOUT_THREAD)
#include "chain/layout_thread.cuh"
#elif defined(LAYOUT_REGISTERS)
#include "chain/layout_registers.cuh"
#elif defined(LAYOUT_LISTS)
#include "chain/neighbour_lists.cuh"
#include "chain/shared_searches.cuh"
#include "chain/layout_lists.cuh"
#elif TEAM < 32
#include "chain/sets_in_shared.cuh"
#include "chain/layout_rows.cuh"
#else
#include "chain/sets_in_global.cuh"
#include "chain/layout_rows.cuh"
#endif
#include "common/elimination.cuh"
#include "chain/global_limits.cuh"
#include "chain/moves.cuh"
#include "chain/paper.cuh"
#if MAX_WIDTH
#include "chain/width_moves.cuh"
#endif

DEVICE void run_moves(Graph& graph, int& arcs, const u32* fewer, Stream stream, u32 first_step, u32 end_step) {
  StepWords words = {stream};
#if MAX_WIDTH
  if (first_step == 0) shuffle(graph, stream);
#endif
#pragma unroll 1
  for (u32 step = first_step; step < end_step; step++) {
    words.begin(step, step == first_step);
    bool of_parents = makes<REDRAW_PARENTS>(step), redraws = of_parents || makes<REDRAW_CHILDREN>(step);
    if (redraws) graph.begin_redraw(of_parents ? PARENTS : CHILDREN, stream, step, step == first_step);
    Rewiring change = {};
    if (of_parents) redraw<PARENTS>(graph, arcs, fewer, words);
    else if (redraws) redraw<CHILDREN>(graph, arcs, fewer, words);
    else if (makes<SLIDE>(step)) change = propose_slide(graph, words);
    else if (makes<REGRAFT>(step)) change = propose_regraft(graph, words);
    else if (makes<SWAP>(step) || makes<NEARBY_SWAP>(step)) change = propose_swap(graph, makes<NEARBY_SWAP>(step), words);
#if MAX_WIDTH
    else if (makes<FLIP>(step) || makes<NEARBY_FLIP>(step)) flip(graph, arcs, makes<NEARBY_FLIP>(step), words);
    else if (makes<EXCHANGE>(step)) exchange(graph, words);
#endif
    if (!redraws && any_team(change.stands)) rewire(graph, change);
  }
}

// `fewer` is the table that `draw_count` reads.
KERNEL void __launch_bounds__(BLOCK)
advance_chains(u32* state, const u32* start, const u32* fewer, u64 key, u64 first_serial, const i64* listed_serials,
               u64 chains, u32 first_step, u32 end_step) {
  if (TEAM == 1 && team_number() >= chains) return;
  u64 chain = min(team_number(), chains - 1);  // in the last warp, spare teams repeat the last chain
  u32* home = state + chain * 2 * PLANE;
  const u32* from = first_step ? home : start;

  int arcs = 0;  // meaningful only under ARC_LIMITS
  if (ARC_LIMITS) {
    for (int i = lane(); i < PLANE; i += TEAM) arcs += __popc(from[i]);
    arcs = team_sum(arcs);
  }
  Graph graph;
  graph.load(from, home);
  Stream stream = {key, Serials{first_serial, listed_serials}[chain]};
  if constexpr (NODES > 1) {
    if constexpr (cycle_has(TOGGLE, 0)) run_toggles(graph, arcs, stream, first_step, end_step);
    else run_moves(graph, arcs, fewer, stream, first_step, end_step);
  }
  graph.store(home);
}
