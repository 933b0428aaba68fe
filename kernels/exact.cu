// Exact draws, a thread per graph; gpubn/exact.py describes the methods and makes the tables.
// The loader defines FAMILY, MAX_PARENTS, CONNECTED and WIDEST, the widest layer.
#include "common.cuh"
#include "random.cuh"
#include "labels.cuh"

enum Family { LAYERS, POLYTREES, ROOTED_TREES, FORESTS };

#define WORDS_FIT_REGISTERS (NODES <= 128)

#if WORDS_FIT_REGISTERS
#define EACH_WORD(i) _Pragma("unroll") for (int i = 0; i < WORDS; i++)
#else
#define EACH_WORD(i) _Pragma("unroll 4") for (int i = 0; i < WORDS; i++)
#endif

// A set of nodes that one thread edits a member at a time.
struct Row {
  u32 word[WORDS];

  DEVICE void flip(int node) {
#if WORDS_FIT_REGISTERS
    EACH_WORD(i) word[i] ^= WORDS == 1 || i == node >> 5 ? 1u << (node & 31) : 0;
#else
    word[node >> 5] ^= 1u << (node & 31);
#endif
  }

  DEVICE bool has(int node) const {
#if WORDS_FIT_REGISTERS
    u32 bits = 0;
    EACH_WORD(i) bits |= WORDS == 1 || i == node >> 5 ? word[i] : 0;
#else
    u32 bits = word[node >> 5];
#endif
    return bits >> (node & 31) & 1;
  }
};

struct LayerTables {
  const double *share, *weight, *total;
  const u32* count_thresholds;
};

DEVICE double fraction(u32 word) { return (word + 0.5) * 0x1p-32; }

// A uniform set of parents among `placed` nodes that meets the last `last` of them: its latest
// member, then any legal set of earlier nodes.
DEVICE Row draw_parents(const LayerTables& tables, const u16* labels, Row placed_nodes, int placed,
                        int last, Words words) {
  const double* share = tables.share + placed * (WIDEST + 1);
  double target = fraction(words.next()) * share[last];
  int back = 1;
  while (back < last && share[back] <= target) back++;
  int latest = placed - back;

  Row row = {};
  if (MAX_PARENTS == NODES - 1) {
    for (int position = latest; position < placed; position++) placed_nodes.flip(labels[position]);
    EACH_WORD(i) row.word[i] = words.next() & placed_nodes.word[i];
  } else {
    u32 word = words.next();
    int count = min(MAX_PARENTS - 1, latest);
    while (count && word <= tables.count_thresholds[latest * MAX_PARENTS + count - 1]) count--;
    for (int top = latest - count; top < latest; top++) {  // Floyd's sampling
      int pick = labels[below(words.next(), top + 1)];
      row.flip(row.has(pick) ? labels[top] : pick);
    }
  }
  row.flip(labels[latest]);
  return row;
}

// Returns the number of sources.
DEVICE int draw_by_layers(u32* rows, const LayerTables& tables, const u16* labels, Stream stream, u32 attempt) {
  Words layer_words = {stream, LAYER_SIZES, attempt};
  Row placed_nodes = {};
  int placed = 0, last = 1, sources = 0;
  double target = 0, share = 0, power = 0, sum = 0;
  for (int position = 0; position < NODES; position++) {
    Row row = {};
    if (placed)
      row = draw_parents(tables, labels, placed_nodes, placed, last, {stream, PARENT_SETS, attempt << 12 | position});
    EACH_WORD(i) rows[labels[position] * WORDS + i] = row.word[i];

    u32 word = layer_words.next();
    int at = placed * (WIDEST + 1), size = position + 1 - placed;
    if (size == 1) {
      target = fraction(word) * tables.total[at + last];
      share = tables.share[at + last], power = 1, sum = 0;
    }
    power *= share;
    sum += power * tables.weight[at + size];
    if (sum > target) {
      if (!placed) sources = size;
      for (last = size; placed <= position; placed++) placed_nodes.flip(labels[placed]);
    }
  }
  return sources;
}

// Every node descends from a source, so the graph is connected once all the sources are joined.
// Their children come early, so the first pass seldom goes far.
DEVICE bool is_connected(const u32* rows, const u16* labels, int sources) {
  Row seen = {};
  seen.flip(labels[0]);
  int joined = 1;
  for (bool grew = true; grew && joined < sources;) {
    grew = false;
    for (int position = sources; position < NODES && joined < sources; position++) {
      Row family;
      EACH_WORD(i) family.word[i] = rows[labels[position] * WORDS + i];
      family.flip(labels[position]);
      u32 touched = 0, fresh = 0;
      EACH_WORD(i) touched |= family.word[i] & seen.word[i], fresh |= family.word[i] & ~seen.word[i];
      if (!touched || !fresh) continue;
      EACH_WORD(i) seen.word[i] |= family.word[i];
      grew = true;
      while (joined < sources && seen.has(labels[joined])) joined++;
    }
  }
  return joined == sources;
}

// Aldous's tree, into zeroed rows. A forest is a tree with one more node, its root, left out.
DEVICE void draw_tree(u32* rows, const u16* labels, Stream stream) {
  constexpr int HIDDEN = FAMILY == FORESTS;
  Words words = {stream, TREE_LINKS, 0};
  for (int position = 1 - HIDDEN; position < NODES; position++) {
    int earlier = min(below(words.next(), NODES + HIDDEN) - HIDDEN, position - 1);
    bool upward = FAMILY == POLYTREES && words.next() & 1;
    if (earlier < 0) continue;
    int parent = labels[upward ? position : earlier], child = labels[upward ? earlier : position];
    atomicOr(rows + child * WORDS + parent / 32, 1u << parent % 32);  // spares the wait for a load
  }
}

KERNEL void __launch_bounds__(128)
draw_exactly(u32* parents, const double* share, const double* weight, const double* total,
             const u32* count_thresholds, u64 seed, u64 first_network, u64 networks) {
  u64 network = thread_number();
  if (network >= networks) return;
  Stream stream = {seed, first_network + network};
  u32* rows = parents + network * PLANE;
  u16 labels[NODES];
  shuffle_labels(labels, stream);
  if constexpr (FAMILY != LAYERS) draw_tree(rows, labels, stream);
  else
    for (u32 attempt = 0;; attempt++) {
      int sources = draw_by_layers(rows, {share, weight, total, count_thresholds}, labels, stream, attempt);
      if (!CONNECTED || is_connected(rows, labels, sources)) break;
    }
}

// Reverses every arc, into zeroed rows. A thread per row.
KERNEL void turn_round(u32* turned, const u32* parents, u64 rows) {
  u64 row = thread_number();
  if (row >= rows) return;
  u32 node = row % NODES, *graph = turned + row / NODES * PLANE;
  for (int i = 0; i < WORDS; i++)
    for (u32 bits = parents[row * WORDS + i]; bits; bits &= bits - 1)
      atomicOr(graph + (32 * i + lowest_bit(bits)) * WORDS + node / 32, 1u << node % 32);
}
