// Chooses the order in which to eliminate each graph's nodes, a team to a graph. The rules are
// explained in gpubn/backends/numpy/analysis/orders.py. The loader defines its MOST_ENTRIES,
// CHEAP_ENTRIES and MOST_SCORED, and also TEAM, BLOCK and SPREAD_SETS.
#include "common/common.cuh"
#include "common/team.cuh"
#include "common/node_set.cuh"
#include "analysis/dag.cuh"

enum Rule { DEGREE, TABLE_SIZE, FILL, RULES };

constexpr int UNSCORED = 2048;  // above any score of a node with MOST_SCORED neighbours
constexpr int GONE = 0xffff;

DEVICE int score(int rule, int node, Rows moral, const u8* states) {
  Set around = moral[node];
  int degree = around.count(), sum = 0;
  if (rule == DEGREE) return degree;
  if (degree > MOST_SCORED) return UNSCORED + degree;
  EACH_MEMBER(other, around) {
    u32 square = states[other] * states[other];
    sum += rule == FILL ? (around - moral[other]).count() - 1 : highest_bit(square * square - 1) + 1;
  }
  return sum;
}

DEVICE void moralise(Rows moral, Rows parents) {
  for (int node = 0; node < NODES; node++) moral.put(node, parents[node]);
  for (int node = 0; node < NODES; node++) {
    Set own = parents[node], family = own | Set::of(node);
    EACH_MEMBER(parent, own) moral.put(parent, (moral[parent] | family) - Set::of(parent));
  }
}

// The entries of the rule's order. It gives up, with `enough`, on reaching that many.
DEVICE i64 eliminate(int rule, NodeNumbers& order, NodeNumbers& scores, Rows moral, const u8* states, i64 enough) {
  for (int node = 0; node < NODES; node++) scores.put(node, score(rule, node, moral, states));
  i64 entries = 0;
  for (int step = 0; step < NODES; step++) {
    int least = GONE << NODE_BITS;
    for (int node = lane(); node < NODES; node += TEAM) least = min(least, scores[node] << NODE_BITS | node);
    int node = -team_max(-least) & NODE_MASK;
    order.put(step, node), scores.put(node, GONE);
    Set around = moral[node];
    i64 size = states[node] + 1;
    EACH_MEMBER(other, around) {
      size = min(size * states[other], enough);
      moral.put(other, (moral[other] | around) - Set::of(other) - Set::of(node));
    }
    entries += size;
    if (entries >= enough) return enough;
    EACH_MEMBER(other, around) scores.put(other, score(rule, other, moral, states));
  }
  return entries;
}

// `steps` gets the step at which each node goes. Small graphs keep their moral graph in local
// memory, which interleaves the threads; large ones use `scratch`.
KERNEL void __launch_bounds__(BLOCK)
choose_orders(u16* steps, i64* entries, u32* scratch, const u32* parent_sets, const u8* states, u64 graphs) {
  u64 graph = team_number();
  if (graph >= graphs) return;
  TEAM_WIDE NodeNumbers order, scores;
  u32 local[TEAM == 1 ? PLANE : 1];
  Rows moral = {TEAM == 1 ? local : scratch + graph * PLANE};

  i64 best = (i64)MOST_ENTRIES + 1;
  for (int rule = DEGREE; rule < RULES && best > CHEAP_ENTRIES * NODES; rule++) {
    moralise(moral, rows_of(parent_sets, graph));
    i64 found = eliminate(rule, order, scores, moral, states + graph * NODES, best);
    if (found == best) continue;
    best = found;
    for (int step = lane(); step < NODES; step += TEAM) steps[graph * NODES + order[step]] = step;
  }
  if (lane() == 0) entries[graph] = best;
}
