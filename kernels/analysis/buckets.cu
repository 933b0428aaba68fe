// Exact inference by bucket elimination; gpubn/backends/numpy/analysis/buckets.py explains it.
//
// A launch takes one step for a whole group of cases, with a thread for each entry of each case's
// message. So the GPU fills alike with many small networks, many rows, or one large bucket.
// A group has `graphs` graphs with `width` cases each: a network's rows, or every case if the
// networks share one graph. Those cases lie side by side, so their threads read neighbouring words.
//
// The loader defines AXES, ARITHMETIC, SCORE_UNIT and ROW_PART.
#include "common/common.cuh"
#include "common/random.cuh"
#include "tables/table_start.cuh"
#include "analysis/bucket_tree.cuh"

constexpr u32 MISSING = 255;
enum Arithmetic { PLAIN, LOGS, BEST };

constexpr int HELD = 4;  // the states whose products a thread keeps in registers at once

DEVICE double minus_infinity() { return __hiloint2double(0xfff00000, 0); }

// The bucket trees of a group. `starts` has the running totals of `fill_buckets`' sizes.
struct Trees {
  const u32 *bucket_words, *factor_words;
  const i64* starts;
  u32 nodes, graphs, width;

  DEVICE const Bucket& bucket(u32 graph, u32 step) const { return ((const Bucket*)bucket_words)[(u64)graph * nodes + step]; }
  DEVICE const Factor* factors(u32 graph) const { return (const Factor*)factor_words + (u64)graph * 2 * nodes; }
  DEVICE i64 message_start(u32 graph, u32 step) const { return starts[step * graphs + graph]; }
  DEVICE i64 weights_start(u32 graph, u32 step) const { return message_start(graph, nodes + step); }
};

// A thread's share of a step: one setting of one separator, in one case. Messages and weights are
// all in one array, at `width` times their start.
struct Setting {
  u32 graph, lane, axes, states;
  u64 message, weights, state_stride;
  u32 digits[AXES];

  DEVICE Setting(const Trees& trees, u32 step, i64 first_entry) {
    u32 thread = thread_number();
    i64 entry = first_entry + thread / trees.width;
    lane = thread % trees.width, graph = 0;
    for (u32 among = trees.graphs; among > 1; among -= among / 2)
      if (trees.message_start(graph + among / 2, step) <= entry) graph += among / 2;
    i64 start = trees.message_start(graph, step);
    u32 rest = entry - start;
    message = entry * trees.width + lane;
    weights = (trees.weights_start(graph, step) + rest) * trees.width + lane;
    state_stride = (trees.message_start(graph + 1, step) - start) * trees.width;

    const Bucket& bucket = trees.bucket(graph, step);
    axes = bucket.axes, states = bucket.states;
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) digits[axis] = 0;
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
      if (!rest) break;
      u32 radix = bucket.radices[axis];
      digits[axis] = rest % radix, rest /= radix;
    }
  }

  DEVICE u32 entry_of(const Factor& factor, u32 state) const {
    u32 entry = state * factor.own_stride;
#pragma unroll
    for (int four = 0; four < AXES / 4; four++) {
      if (4 * four >= axes) break;
      Four strides = factor.strides[four];
#pragma unroll
      for (int i = 0; i < 4; i++) entry += digits[4 * four + i] * strides.of[i];
    }
    return entry;
  }
};

DEVICE double times_entry(double product, float probability) {
  if (ARITHMETIC == PLAIN) return product * probability;
  return product + (ARITHMETIC == LOGS ? log((double)probability) : rint(log2((double)probability) * SCORE_UNIT));
}

DEVICE void eliminate(double* values, const Trees& trees, u32 step, const Setting& setting, const float* tables, u32 observed) {
  constexpr bool plain = ARITHMETIC == PLAIN;
  const double zero = plain ? 0 : minus_infinity(), one = plain ? 1 : 0;
  const Factor* factors = trees.factors(setting.graph);
  double* weights = values + setting.weights;
  double message = zero;

  for (u32 first = 0; first < setting.states; first += HELD) {
    u32 held = setting.states - first;
    double products[HELD];
#pragma unroll
    for (int i = 0; i < HELD; i++) products[i] = observed == MISSING || observed == first + i ? one : zero;
    for (u32 number = trees.bucket(setting.graph, step).first_factor; number != NO_FACTOR; number = factors[number].next) {
      const Factor& factor = factors[number];
      u32 entry = setting.entry_of(factor, first), stride = factor.own_stride;
      if (number < trees.nodes) {
        const float* table = tables + factor.table_start;
#pragma unroll
        for (int i = 0; i < HELD; i++)
          if (i < held) products[i] = times_entry(products[i], table[entry + i * stride]);
      } else {
        const double* sent = values + trees.message_start(setting.graph, number - trees.nodes) * trees.width + setting.lane;
#pragma unroll
        for (int i = 0; i < HELD; i++)
          if (i < held) {
            double value = sent[(u64)(entry + i * stride) * trees.width];
            products[i] = plain ? products[i] * value : products[i] + value;
          }
      }
    }
#pragma unroll
    for (int i = 0; i < HELD; i++)
      if (i < held) {
        weights[(first + i) * setting.state_stride] = products[i];
        message = plain ? message + products[i] : fmax(message, products[i]);
      }
  }

  if (!plain) {  // so far the weights are logarithms, and the message is the largest
    double total = 0;
    for (u32 state = 0; state < setting.states; state++) {
      double& weight = weights[state * setting.state_stride];
      total += weight = ARITHMETIC == BEST ? weight == message : weight == zero ? 0 : exp(weight - message);
    }
    if (ARITHMETIC == LOGS) message += log(total);
  }
  values[setting.message] = message;
}

// For the cases flagged in `only`. `cells` is the evidence, node by node, and `offsets` says where
// each case's tables start.
KERNEL void __launch_bounds__(128)
eliminate_step(double* values, double* logs, const u8* cells, const u8* only, const float* probabilities, const i64* offsets,
               const u32* bucket_words, const u32* factor_words, const i64* starts, u32 nodes, u32 graphs, u32 width,
               u32 step, i64 first_entry, u32 threads) {
  if (thread_number() >= threads) return;
  Trees trees = {bucket_words, factor_words, starts, nodes, graphs, width};
  Setting setting(trees, step, first_entry);
  u32 own_case = setting.graph * width + setting.lane;
  if (!only[own_case]) return;
  u32 observed = cells[(u64)trees.bucket(setting.graph, step).node * graphs * width + own_case];
  eliminate(values, trees, step, setting, probabilities + offsets[own_case], observed);
  if (step == nodes - 1) logs[own_case] = ARITHMETIC == PLAIN ? log(values[setting.message]) : values[setting.message];
}

// One step back. Each message's place, cleared beforehand, collects its separator's posterior, and
// `sums` collects the marginals, as (nodes, most states, cases).
KERNEL void __launch_bounds__(128)
spread_step(double* values, double* sums, u32 most_states, const u32* bucket_words, const u32* factor_words,
            const i64* starts, u32 nodes, u32 graphs, u32 width, u32 step, i64 first_entry, u32 threads) {
  if (thread_number() >= threads) return;
  Trees trees = {bucket_words, factor_words, starts, nodes, graphs, width};
  Setting setting(trees, step, first_entry);
  double posterior = step == nodes - 1 ? 1 : values[setting.message], total = 0;
  if (posterior == 0) return;  // as it is wherever the total is 0
  const double* weights = values + setting.weights;
  for (u32 state = 0; state < setting.states; state++) total += weights[state * setting.state_stride];
  double share = posterior / total;

  const Bucket& bucket = trees.bucket(setting.graph, step);
  const Factor* factors = trees.factors(setting.graph);
  u64 cases = graphs * width;
  double* marginal = sums + bucket.node * most_states * cases + setting.graph * width + setting.lane;
  for (u32 first = 0; first < setting.states; first += HELD) {
    double joint[HELD];
#pragma unroll
    for (int i = 0; i < HELD; i++) {
      joint[i] = first + i < setting.states ? weights[(first + i) * setting.state_stride] * share : 0;
      if (joint[i] > 0) atomicAdd(marginal + (first + i) * cases, joint[i]);
    }
    for (u32 number = bucket.first_factor; number != NO_FACTOR; number = factors[number].next) {
      if (number < nodes) continue;
      u32 entry = setting.entry_of(factors[number], first), stride = factors[number].own_stride;
      double* sender = values + trees.message_start(setting.graph, number - nodes) * width + setting.lane;
#pragma unroll
      for (int i = 0; i < HELD; i++)
        if (joint[i] > 0) atomicAdd(sender + (u64)(entry + i * stride) * width, joint[i]);
    }
  }
}

// A thread for each node of each case.
KERNEL void normalise(float* marginals, const double* sums, u32 most_states, u32 nodes, u32 cases) {
  u64 node = thread_number() / cases, own_case = thread_number() % cases;
  if (node >= nodes) return;
  sums += node * most_states * cases + own_case;
  double total = 0;
  for (u64 state = 0; state < most_states; state++) total += sums[state * cases];
  for (u64 state = 0; state < most_states; state++)
    marginals[(own_case * nodes + node) * most_states + state] = sums[state * cases] / total;
}

// A thread for each draw of each case, from `first_thread` on. The group's first case is row
// `first_row` of the first network in `serials`. If not `random`, each node takes its first state
// with any weight, which after BEST is the first of its best states.
KERNEL void trace_back(u8* drawn, const double* values, const u32* bucket_words, const u32* factor_words, const i64* starts,
                       u32 nodes, u32 graphs, u32 width, u32 random, u64 key, const i64* serials, u64 rows, u64 first_row,
                       u64 first_draw, u64 draws, u64 first_thread, u32 threads) {
  if (thread_number() >= threads) return;
  Trees trees = {bucket_words, factor_words, starts, nodes, graphs, width};
  u64 thread = first_thread + thread_number(), draw = first_draw + thread % draws;
  u32 own_case = thread / draws, graph = own_case / width, lane = own_case % width;
  u8* own = drawn + thread * nodes;
  Stream stream = {};
  Block block = {};
  if (random) {
    u64 row = first_row + own_case;
    block = Stream{key, (u64)serials[row / rows]}.block(POSTERIOR, row % rows, ROW_PART);
    stream = {key, (u64)block.word[1] << 32 | block.word[0]};
  }

  for (u32 step = nodes; step--;) {
    u32 entry = 0, size = 1, state = 0;
    const Bucket& bucket = trees.bucket(graph, step);
    for (int axis = 0; axis < bucket.axes; axis++) entry += own[bucket.separator[axis]] * size, size *= bucket.radices[axis];
    const double* weights = values + (trees.weights_start(graph, step) + entry) * width + lane;
    u64 state_stride = (u64)size * width;

    u32 node = bucket.node;
    if (random) block = stream.block(POSTERIOR, draw, draw >> 32 << 11 | node / 2);
    double uniform = (((u64)block.at(2 * node + 1) << 32 | block.at(2 * node)) >> 12) * 0x1p-52, total = 0, sum = 0;
    for (u32 s = 0; s < bucket.states; s++) total += weights[s * state_stride];
    for (u32 s = 0; s + 1 < bucket.states; s++) sum += weights[s * state_stride], state += sum <= uniform * total;
    own[node] = state;
  }
}
