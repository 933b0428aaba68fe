// Draws layers and trees exactly. The loader defines FAMILY, WEIGHTED, CONNECTED, TURNED_ROUND, and the
// layout: TEAM, 1 or 32; GRAPHS, how many a warp draws; and STAGED.
//
// A graph's labels and layers are drawn in sequence, so each lane does that for a graph of its own.
// Its arcs are then independent, and a team draws them: that same thread if the graph is small, and
// otherwise the warp, one graph after another. Labels scatter the arcs, so if STAGED a graph is put
// together in shared memory and stored in whole lines.
#include "common/common.cuh"
#include "common/random.cuh"
#include "common/team.cuh"
#include "common/node_set.cuh"
#include "common/labels.cuh"
#include "common/serials.cuh"
#include "exact/layers.cuh"
#include "exact/weighted.cuh"

constexpr bool UNLIMITED = FAMILY == LAYERS && MAX_PARENTS == NODES - 1;
constexpr int LANES = GRAPHS < 32 ? GRAPHS : 32;  // those that have a graph of their own

// Odd strides spread the lanes over the banks, whether they share a graph or a position.
constexpr int LANE_STRIDE = TEAM == 1 ? 32 : LANES | 1, TILE_STRIDE = PLANE | 1;
__shared__ Label all_labels[NODES * LANE_STRIDE];
__shared__ Standing standings[FAMILY == LAYERS ? NODES * LANE_STRIDE : 1];
__shared__ u32 tile[!STAGED ? 1 : TEAM == 1 ? GRAPHS * TILE_STRIDE : PLANE];

// This is a graph whose arcs are being drawn. Nodes are named by position, and written under their
// labels.
struct Drawing {
  u32* sets;
  int owner;  // the lane that drew its labels and layers
  Stream stream;
  u32 attempt;

  DEVICE int label(int position) const { return all_labels[position * LANE_STRIDE + owner]; }
  DEVICE Standing standing(int position) const { return standings[position * LANE_STRIDE + owner]; }
  DEVICE u32* set_of(int position) const { return sets + label(position) * WORDS; }
  DEVICE Words parent_words(int position) const { return {stream, PARENT_SETS, attempt << NODE_BITS | position}; }

  DEVICE void clear() const {
#pragma unroll 8
    for (int i = lane(); i < PLANE; i += TEAM) sets[i] = 0;
    team_sync();
  }

  // Returns whether the arc is new.
  DEVICE bool add_arc(int tail, int head) const {
    u32 member = label(TURNED_ROUND ? head : tail), bit = 1u << member % 32;
    return !(atomicOr(set_of(TURNED_ROUND ? tail : head) + (WORDS > 1 ? member / 32 : 0), bit) & bit);
  }
};

// Draws Aldous's tree. A forest is a tree with one more node, its root, left out.
DEVICE void draw_tree(const Drawing& graph) {
  constexpr int HIDDEN = FAMILY == FORESTS, WORDS_EACH = FAMILY == POLYTREES ? 2 : 1, PER_BLOCK = 4 / WORDS_EACH;
  graph.clear();
  for (int part = lane(); part * PER_BLOCK < NODES - 1 + HIDDEN; part += TEAM) {
    Block block = graph.stream.block(TREE_LINKS, 0, part);
#pragma unroll
    for (int i = 0; i < PER_BLOCK; i++) {
      int position = 1 - HIDDEN + part * PER_BLOCK + i;
      int earlier = min(below(block.word[i * WORDS_EACH], NODES + HIDDEN) - HIDDEN, position - 1);
      bool upward = FAMILY == POLYTREES && block.word[(i + 1) * WORDS_EACH - 1] & 1;
      if (position < NODES && earlier >= 0) graph.add_arc(upward ? position : earlier, upward ? earlier : position);
    }
  }
}

// Draws so many parents before the latest, by Floyd's sampling. Small limits are unrolled.
DEVICE void draw_earlier_parents(const Drawing& graph, int position, int latest, int others, Words& words) {
#pragma unroll(MAX_PARENTS <= 7 && MAX_PARENTS > 1 ? MAX_PARENTS - 1 : 1)
  for (int turn = 0; turn < (MAX_PARENTS <= 7 ? MAX_PARENTS - 1 : others); turn++) {
    int top = latest - others + turn, pick = below(words.next(), top + 1);
    if (turn < others && !graph.add_arc(pick, position) && turn) graph.add_arc(top, position);
  }
}

// Each node takes its latest parent, then any legal set of the nodes before that.
DEVICE void draw_limited_parents(const Drawing& graph, const LayerTables& tables) {
  graph.clear();
  for (int position = 1 + lane(); position < NODES; position += TEAM) {
    Standing standing = graph.standing(position);
    if (!standing.placed) continue;
    Words words = graph.parent_words(position);
    int latest = tables.draw_latest(standing, words.next()), others = tables.draw_others(latest, words.next());
    graph.add_arc(latest, position);
    draw_earlier_parents(graph, position, latest, others, words);
  }
}

// Under a limit on arcs, each node takes as many parents as it had when the attempt was judged.
DEVICE void draw_counted_parents(const Drawing& graph, const ArcTables& tables) {
  graph.clear();
  Words counts = attempt_words(graph.stream, graph.attempt, 0);
  for (int position = 1 + lane(); position < NODES; position += TEAM) {
    Standing standing = graph.standing(position);
    if (!standing.placed) continue;
    Words words = attempt_words(graph.stream, graph.attempt, position);
    int count = tables.draw_count(standing, counts.peek(position));
    int latest = draw_latest_of(count, standing, words.next());
    graph.add_arc(latest, position);
    draw_earlier_parents(graph, position, latest, count - 1, words);
  }
}

// With no limit at all, this tosses a coin for each node. A set first holds all the nodes up to its own.
// From the last position back, it then takes some of what its latest parent's set still holds.
DEVICE void draw_any_parents(const Drawing& graph, const LayerTables& tables) {
  Set so_far = Set::none();
#pragma unroll 4
  for (int position = 0; position < NODES; position++) {
    so_far = so_far | Set::of(graph.label(position));
    so_far.write(graph.set_of(position));
  }
  team_sync();
#pragma unroll(NODES <= 8 ? NODES : 1)
  for (int top = NODES - 1; top >= 0; top -= TEAM) {
    int position = max(top - lane(), 0);
    Standing standing = graph.standing(position);
    bool has_parents = top > 0 && standing.placed;
    Words words = graph.parent_words(position);
    int latest = has_parents ? tables.draw_latest(standing, words.next()) : 0, latest_label = graph.label(latest);
    const u32* allowed = graph.set_of(latest);
    u32* own = graph.set_of(position);
#pragma unroll(WORDS <= 4 ? WORDS : 4)
    for (int i = 0; i < WORDS; i++) {
      u32 word = has_parents ? (words.next() & allowed[i]) | bit_at(latest_label - 32 * i) : 0;
      team_sync();  // another lane may be reading this set
      if (top >= lane()) own[i] = word;
    }
  }
}

// Every node descends from a source, so the graph is connected once all the sources are joined.
// Their children come early, so the first pass seldom goes far.
DEVICE bool is_connected(const Drawing& graph, int sources) {
  Set seen = Set::of(graph.label(0)), unseen_sources = Set::none();
#pragma unroll 1
  for (int position = 1; position < sources; position++) unseen_sources = unseen_sources | Set::of(graph.label(position));
  for (bool grew = sources > 1; grew;) {
    grew = false;
#pragma unroll 1
    for (int position = TURNED_ROUND ? 0 : sources; position < NODES; position++) {
      Set family = Set::read(graph.set_of(position)) | Set::of(graph.label(position));
      if (!(family & seen).any() || !(family - seen).any()) continue;
      seen = seen | family, grew = true;
      if (!(unseen_sources - seen).any()) return true;
    }
  }
  return sources == 1;
}

// Returns whether the graph is in the space.
DEVICE bool draw_arcs(const Drawing& graph, const LayerTables& tables, const ArcTables& arc_tables, int sources) {
  if constexpr (FAMILY != LAYERS) draw_tree(graph);
  else if constexpr (WEIGHTED) draw_counted_parents(graph, arc_tables);
  else if constexpr (UNLIMITED) draw_any_parents(graph, tables);
  else draw_limited_parents(graph, tables);
  team_sync();
  return FAMILY != LAYERS || !CONNECTED || is_connected(graph, sources);
}

KERNEL void __launch_bounds__(32)
draw_exactly(u32* parents, const double* share, const double* weight, const double* total,
             const double* missing, const double* at_most, const double* keep, const u32* count_thresholds,
             u64 key, u64 first_serial, const i64* listed_serials, u64 networks) {
  LayerTables tables = {share, weight, total, count_thresholds};
  ArcTables arc_tables = {missing, at_most, keep};
  u64 first = (u64)blockIdx.x * GRAPHS;
  u32 me = threadIdx.x, graphs = min((u64)GRAPHS, networks - first);
  parents += first * PLANE;
  Serials serials = Serials{first_serial, listed_serials} + first;

  // A lane whose graph is done takes the next, while the others try again.
  for (u32 mine = me, attempt = 0, finished = 0; finished < graphs;) {
    Stream stream = {key, serials[SERIALS_LISTED && mine >= graphs ? 0 : mine]};
    int sources = 0;
    if (mine < graphs && attempt == 0) Labels<LANE_STRIDE>{all_labels + me}.shuffle(stream);
    if constexpr (WEIGHTED) attempt = first_kept_attempt(tables, arc_tables, stream, attempt, mine < graphs);
    if (mine < graphs && FAMILY == LAYERS)
      sources = tables.draw_layers({stream, LAYER_SIZES, attempt}, [&](int position, Standing standing) {
        standings[position * LANE_STRIDE + me] = standing;
      });

    bool done = false;
    if constexpr (TEAM == 1) {
      done = mine < graphs && draw_arcs({tile + mine * TILE_STRIDE, (int)me, stream, attempt}, tables, arc_tables, sources);
    } else {  // there is one graph to a lane, so a lane's number is its graph's
      each_bit(team_ballot(mine < graphs), [&](int owner) {
        u32* out = parents + (u64)owner * PLANE;
        team_sync();
        Drawing graph = {STAGED ? tile : out, owner, {key, serials[owner]}, WEIGHTED ? team_read(attempt, owner) : attempt};
        if (!draw_arcs(graph, tables, arc_tables, team_read(sources, owner))) return;
        done |= me == owner;
#pragma unroll 8
        for (u32 i = me; STAGED && i < PLANE; i += 32) out[i] = tile[i];
      });
    }
    u32 done_lanes = __ballot_sync(ALL_LANES, done);
    attempt = TEAM == 1 && done ? 0 : attempt + 1;
    if (done) mine = 32 + finished + __popc(done_lanes & ((1u << me) - 1));
    finished += __popc(done_lanes);
    __syncwarp();
  }
#pragma unroll 8
  for (u32 i = me; TEAM == 1 && i < graphs * PLANE; i += 32) parents[i] = tile[i + i / PLANE * (TILE_STRIDE - PLANE)];
}
