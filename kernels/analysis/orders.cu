// Chooses the order in which to eliminate nodes, a team to each graph or case. The rules are explained
// in gpubn/backends/orders.py. The loader defines its MOST_ENTRIES, CHEAP_ENTRIES, COSTLY_ENTRIES and
// MOST_SCORED, and also TEAM, BLOCK and SPREAD_SETS.
//
// Small graphs keep their moral graph in local memory, which interleaves the threads, and large ones
// in `scratch`.
#include "common/common.cuh"
#include "common/team.cuh"
#include "common/node_set.cuh"
#include "analysis/dag.cuh"
#include "analysis/elimination.cuh"

enum Rule { DEGREE, TABLE_SIZE, FILL, WHOLE_ORDER };

constexpr int UNSCORED = 2048;  // above any score of a node with MOST_SCORED neighbours

// What is to be eliminated: the `free` nodes, as the `tables` join them.
struct Problem {
  Rows parents;
  const u8* states;
  Set free, tables;
  const u16* whole_steps;  // the order of the whole network, or null if there is none to try

  DEVICE Set scope(int table) const { return (parents[table] | Set::of(table)) & free; }

  DEVICE void moralise(Rows moral) const {
    EACH_MEMBER(node, free) moral.put(node, Set::none());
    EACH_MEMBER(table, tables) {
      Set together = scope(table);
      EACH_MEMBER(node, together) moral.put(node, (moral[node] | together) - Set::of(node));
    }
  }

  DEVICE int score(int rule, int node, Rows moral) const {
    if (rule == WHOLE_ORDER) return whole_steps[node];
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

  // Returns the entries of the rule's order. It gives up, with `enough`, on reaching that many.
  DEVICE i64 eliminate(int rule, NodeNumbers& order, NodeNumbers& scores, Rows moral, i64 enough) const {
    moralise(moral);
    team_sync();
    for (int node = lane(); node < NODES; node += TEAM) scores.numbers[node] = GONE;
    team_sync();
    EACH_MEMBER(node, free) scores.put(node, score(rule, node, moral));
    i64 entries = 0;
    for (int step = NODES - free.count(); step < NODES; step++) {
      i64 size = 1;
      int node = eliminate_least(moral, scores, [&](int other, Set) { size = min(size * states[other], enough); });
      order.put(step, node);
      entries += size * (states[node] + 1);
      if (entries >= enough) return enough;
      EACH_MEMBER(other, moral[node]) scores.put(other, score(rule, other, moral));
    }
    return entries;
  }

  // Writes the step at which each node goes, and the entries. The nodes that are not free go first.
  // Returns whether min-degree alone makes it cheap.
  DEVICE bool choose(u16* steps, i64* entries, Rows moral) const {
    TEAM_WIDE NodeNumbers order, scores;
    int known = 0;
    EACH_MEMBER(node, Set::all() - free) {
      if (lane() == 0) steps[node] = known;
      known++;
    }
    i64 best = (i64)MOST_ENTRIES + 1, cheap = CHEAP_ENTRIES * (NODES - known);
    bool is_cheap = false;
    for (int rule = DEGREE; rule <= WHOLE_ORDER; rule++) {
      bool wanted = rule == WHOLE_ORDER ? whole_steps && best > COSTLY_ENTRIES : best > cheap;
      i64 found = wanted ? eliminate(rule, order, scores, moral, best) : best;
      if (found == best) continue;
      best = found, is_cheap = rule == DEGREE && best <= cheap;
      for (int step = known + lane(); step < NODES; step += TEAM) steps[order[step]] = step;
    }
    if (lane() == 0) *entries = best;
    return is_cheap;
  }
};

KERNEL void __launch_bounds__(BLOCK)
choose_orders(u16* steps, i64* entries, u8* cheap, const u32* parent_sets, const u8* states, u32* scratch, u64 graphs) {
  u64 graph = team_number();
  if (graph >= graphs) return;
  u32 local[TEAM == 1 ? PLANE : 1];
  Rows moral = {TEAM == 1 ? local : scratch + graph * PLANE};
  Problem whole = {rows_of(parent_sets, graph), states + graph * NODES, Set::all(), Set::all(), nullptr};
  bool is_cheap = whole.choose(steps + graph * NODES, entries + graph, moral);
  if (lane() == 0) cheap[graph] = is_cheap;
}

// Calls `visit(node, word, bit)` for the nodes of the words of a set that this lane holds.
template <class Visit>
DEVICE void each_bit(Set& set, Visit visit) {
  EACH_HELD(i) {
    int first = 32 * word_number(i);
#pragma unroll 1
    for (int node = first; node < min(first + 32, NODES); node++) visit(node, set.word[i], 1u << node % 32);
  }
}

template <class Test>
DEVICE Set nodes_where(Test test) {
  Set found = Set::none();
  each_bit(found, [&](int node, u32& word, u32 bit) { word |= test(node) ? bit : 0; });
  return found;
}

// Returns the free nodes of the components that the essential tables touch.
DEVICE Set essential_components(const Problem& problem, Set essential, Rows moral) {
  problem.moralise(moral);
  Set reached = Set::none();
  EACH_MEMBER(table, essential) reached = reached | problem.scope(table);
  for (Members waiting = {reached}; waiting.next();) {
    Set fresh = moral[waiting.current] - reached;
    waiting.left = waiting.left | fresh, reached = reached | fresh;
  }
  return reached;
}

// Cuts each case at its evidence. `solved` gets the flags of the tables that are to be multiplied, and
// `step_states` the states of the nodes that are to be eliminated, with 0 for the others. `owners` says
// which of the graphs each case has, as they were given to `choose_orders`.
KERNEL void __launch_bounds__(BLOCK)
cut_cases(u16* steps, i64* entries, u8* solved, u8* step_states, const u8* cells, const u8* kept,
          const u8* essential, const i64* owners, u32 all_essential, const u32* parent_sets, const u8* states,
          const u16* whole_steps, const i64* whole_entries, u32* scratch, u64 cases) {
  u64 own_case = team_number(), first = own_case * NODES;
  if (own_case >= cases) return;
  u64 graph = owners[own_case];
  u32 local[TEAM == 1 ? PLANE : 1];
  Rows moral = {TEAM == 1 ? local : scratch + own_case * PLANE};
  states += graph * NODES;

  Set free = nodes_where([&](int node) { return cells[first + node] == MISSING && states[node] > 1; });
  Set tables = nodes_where([&](int node) { return kept[first + node]; });
  whole_steps = whole_entries[graph] <= MOST_ENTRIES ? whole_steps + graph * NODES : nullptr;
  Problem problem = {rows_of(parent_sets, graph), states, free, tables, whole_steps};
  if (!all_essential)
    problem.free = essential_components(problem, nodes_where([&](int node) { return essential[first + node]; }), moral);
  EACH_MEMBER(table, tables)
    if (!problem.scope(table).any()) problem.tables = problem.tables - Set::of(table);

  each_bit(problem.tables, [&](int node, u32& word, u32 bit) { solved[first + node] = (word & bit) != 0; });
  each_bit(problem.free, [&](int node, u32& word, u32 bit) { step_states[first + node] = word & bit ? states[node] : 0; });
  problem.choose(steps + first, entries + own_case, moral);
}
