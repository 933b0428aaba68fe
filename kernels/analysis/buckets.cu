// Exact inference by bucket elimination; gpubn/backends/numpy/analysis/buckets.py explains it.
//
// A launch takes one step for a whole group of cases, with a thread for each entry of each case's
// message. So the GPU fills alike with many small networks, many rows, or one large bucket.
// A group has `graphs` graphs with `width` cases each: a network's rows, or every case if the
// networks share one graph. Those cases lie side by side, so their threads read neighbouring words.
// Cut cases count as a graph each, with a width of 1.
//
// The loader defines AXES, ARITHMETIC and SCORE_UNIT.
#include "common/common.cuh"
#include "common/random.cuh"
#include "analysis/table_axes.cuh"
#include "analysis/posterior.cuh"
#include "analysis/bucket_tree.cuh"

constexpr int HELD = 4;  // the states whose products a thread keeps in registers at once
#define EACH_HELD(i) _Pragma("unroll") for (int i = 0; i < HELD; i++)

DEVICE double minus_infinity() { return __hiloint2double(0xfff00000, 0); }

// The bucket trees of a group. `starts` has the running totals of `fill_buckets`' sizes.
struct Trees {
  const u32 *bucket_words, *factor_words;
  const i64* starts;
  u32 nodes, graphs, width;

  DEVICE const Bucket& bucket(u32 graph, u32 step) const { return ((const Bucket*)bucket_words)[(u64)graph * nodes + step]; }
  DEVICE const Factor* factors(u32 graph) const { return (const Factor*)factor_words + (u64)graph * 2 * nodes; }
  DEVICE i64 start(Kind kind, u32 graph, u32 step) const { return starts[(kind * nodes + step) * graphs + graph]; }

  // Where a case's array begins in `values`. Its entries are `width` apart.
  DEVICE u64 address(Kind kind, u32 graph, u32 step, u32 lane) const { return start(kind, graph, step) * width + lane; }

  DEVICE double sum_of_copies(const double* sums, u32 entry, u32 copies) const {
    double sum = sums[(u64)entry * copies * width];
    for (u32 copy = 1; copy < copies; copy++) sum += sums[((u64)entry * copies + copy) * width];
    return sum;
  }
};

// A thread's share of a step: one setting of one separator, in one case.
struct Setting {
  u32 graph, lane, entry, axes, states;
  u64 weights, state_stride;
  u32 digits[AXES];  // the states of the separator's nodes

  // The launch begins at entry `first` of the group's messages.
  DEVICE Setting(const Trees& trees, u32 step, i64 first) {
    u32 thread = thread_number();
    i64 own = first + thread / trees.width;
    lane = thread % trees.width, graph = 0;
    for (u32 among = trees.graphs; among > 1; among -= among / 2)
      if (trees.start(MESSAGE, graph + among / 2, step) <= own) graph += among / 2;
    i64 start = trees.start(MESSAGE, graph, step);
    u32 rest = entry = own - start;
    weights = trees.address(WEIGHTS, graph, step, lane) + (u64)entry * trees.width;
    state_stride = (trees.start(MESSAGE, graph + 1, step) - start) * trees.width;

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
    u32 found = state * factor.own_stride;
#pragma unroll
    for (int four = 0; four < AXES / 4; four++) {
      if (4 * four >= axes) break;
      Four strides = factor.strides[four];
#pragma unroll
      for (int i = 0; i < 4; i++) found += digits[4 * four + i] * strides.of[i];
    }
    return found;
  }
};

DEVICE double times_entry(double product, float probability) {
  if (ARITHMETIC == PLAIN) return product * probability;
  return product + (ARITHMETIC == LOGS ? log((double)probability) : rint(log2((double)probability) * SCORE_UNIT));
}

// What one case knows at one step.
struct Knowledge {
  u32 observed;               // the state of the step's node, or MISSING
  const double* log_weights;  // the soft evidence on that node, or null
  const u8* kept;             // each table has a flag, and they are `kept_stride` apart
  u64 kept_stride;

  DEVICE double weight(u32 state) const {
    constexpr bool plain = ARITHMETIC == PLAIN;
    if (observed != MISSING && observed != state) return plain ? 0 : minus_infinity();
    if (observed != MISSING || !log_weights) return plain ? 1 : 0;
    double own = log_weights[state];
    return plain ? exp(own) : ARITHMETIC == LOGS ? own : rint(own * (SCORE_UNIT / 0.6931471805599453));
  }
};

// Writes the setting's weights, and returns its entry of the message.
DEVICE double eliminate(double* values, const Trees& trees, u32 step, const Setting& setting, const float* tables, const Knowledge& known) {
  constexpr bool plain = ARITHMETIC == PLAIN;
  const double zero = plain ? 0 : minus_infinity();
  const Factor* factors = trees.factors(setting.graph);
  double* weights = values + setting.weights;
  double message = zero;

  for (u32 first = 0; first < setting.states; first += HELD) {
    u32 held = setting.states - first;
    double products[HELD];
    EACH_HELD(i) products[i] = i < held ? known.weight(first + i) : zero;
    for (u32 number = trees.bucket(setting.graph, step).first_factor; number != NO_FACTOR; number = factors[number].next) {
      const Factor& factor = factors[number];
      u32 entry = setting.entry_of(factor, first), stride = factor.own_stride;
      if (number < trees.nodes) {
        if (!known.kept[number * known.kept_stride]) continue;
        const float* table = tables + factor.table_start;
        EACH_HELD(i) if (i < held) products[i] = times_entry(products[i], table[entry + i * stride]);
      } else {
        const double* sent = values + trees.address(MESSAGE, setting.graph, number - trees.nodes, setting.lane);
        EACH_HELD(i) if (i < held) {
          double value = sent[(u64)(entry + i * stride) * trees.width];
          products[i] = plain ? products[i] * value : products[i] + value;
        }
      }
    }
    EACH_HELD(i) if (i < held) {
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
  return message;
}

// Takes one step for the cases flagged in `only`. `offsets` says where each case's tables start. `cells`
// and `kept` go node by node, and `kept` has `kept_cases` flags for each: one, or one for every case.
// `soft_slots` says where a node's weights are among a case's `soft_size` numbers in `log_weights`, or is -1.
KERNEL void __launch_bounds__(128)
eliminate_step(double* values, double* logs, const u8* only, const float* probabilities, const i64* offsets, const u8* cells,
               const u8* kept, u32 kept_cases, const i64* soft_slots, const double* log_weights, u64 soft_size,
               const u32* bucket_words, const u32* factor_words, const i64* starts, u32 nodes, u32 graphs, u32 width,
               u32 step, i64 first_entry, u32 threads) {
  if (thread_number() >= threads) return;
  Trees trees = {bucket_words, factor_words, starts, nodes, graphs, width};
  Setting setting(trees, step, first_entry);
  u32 own_case = setting.graph * width + setting.lane;
  if (!only[own_case]) return;
  u32 node = trees.bucket(setting.graph, step).node;
  Knowledge known = {cells[(u64)node * graphs * width + own_case],
                     soft_slots[node] < 0 ? nullptr : log_weights + own_case * soft_size + soft_slots[node],
                     kept + (kept_cases > 1 ? own_case : 0), kept_cases};
  double message = eliminate(values, trees, step, setting, probabilities + offsets[own_case], known);
  values[trees.address(MESSAGE, setting.graph, step, setting.lane) + (u64)setting.entry * width] = message;
  if (step == nodes - 1) logs[own_case] = ARITHMETIC == PLAIN ? log(message) : message;
}

// One step back: it adds the bucket's posterior to the sums, which start at 0.
KERNEL void __launch_bounds__(128)
spread_step(double* values, const u32* bucket_words, const u32* factor_words, const i64* starts, u32 nodes, u32 graphs,
            u32 width, u32 step, i64 first_entry, u32 threads) {
  if (thread_number() >= threads) return;
  Trees trees = {bucket_words, factor_words, starts, nodes, graphs, width};
  Setting setting(trees, step, first_entry);
  const Bucket& bucket = trees.bucket(setting.graph, step);
  const Factor* factors = trees.factors(setting.graph);
  auto sums = [&](Kind kind, u32 of_step) { return values + trees.address(kind, setting.graph, of_step, setting.lane); };

  double posterior = 1, total = 0;
  if (step < nodes - 1) posterior = trees.sum_of_copies(sums(POSTERIOR_SUMS, step), setting.entry, factors[nodes + step].copies);
  if (posterior == 0) return;  // as it is wherever the total is 0
  const double* weights = values + setting.weights;
  for (u32 state = 0; state < setting.states; state++) total += weights[state * setting.state_stride];
  double share = posterior / total;

  for (u32 first = 0; first < setting.states; first += HELD) {
    double joint[HELD];
    EACH_HELD(i) joint[i] = first + i < setting.states ? weights[(first + i) * setting.state_stride] * share : 0;
    auto add_to = [&](double* target, u32 entry, u32 stride, u32 copies) {
      u32 copy = setting.entry & (copies - 1);
      EACH_HELD(i) if (joint[i] > 0) atomicAdd(target + (u64)((entry + i * stride) * copies + copy) * width, joint[i]);
    };
    add_to(sums(MARGINAL_SUMS, step), first, 1, bucket.marginal_copies);
    for (u32 number = bucket.first_factor; number != NO_FACTOR; number = factors[number].next) {
      const Factor& factor = factors[number];
      if (number >= nodes)
        add_to(sums(POSTERIOR_SUMS, number - nodes), setting.entry_of(factor, first), factor.own_stride, factor.copies);
    }
  }
}

// CuPy compiles kernels to flush floats under 2^-126 to 0, so those are put together from their bits.
DEVICE float to_float(double probability) {
  return probability < 0x1p-126 ? __int_as_float((int)rint(probability * 0x1p149)) : (float)probability;
}

// Each thread writes the marginal of one of the `asked` nodes in one case.
KERNEL void normalise(float* marginals, const i64* asked, u32 columns, u32 most_states, const u16* steps, const u8* cells,
                      const double* values, const u32* bucket_words, const u32* factor_words, const i64* starts, u32 nodes,
                      u32 graphs, u32 width) {
  u32 thread = thread_number(), column = thread / (graphs * width), own_case = thread % (graphs * width);
  if (column >= columns) return;
  Trees trees = {bucket_words, factor_words, starts, nodes, graphs, width};
  u32 graph = own_case / width, node = asked[column], step = steps[(u64)graph * nodes + node];
  const Bucket& bucket = trees.bucket(graph, step);
  float* marginal = marginals + ((u64)own_case * columns + column) * most_states;
  u32 states = bucket.states, copies = bucket.marginal_copies;
  if (!states) {
    for (u32 state = 0; state < most_states; state++) marginal[state] = state == known_state(cells[(u64)node * graphs + graph]);
    return;
  }
  const double* sums = values + trees.address(MARGINAL_SUMS, graph, step, own_case % width);
  double total = trees.sum_of_copies(sums, 0, states * copies);
  for (u32 state = 0; state < most_states; state++)
    marginal[state] = to_float(state < states ? trees.sum_of_copies(sums, state, copies) / total : 0);
}

// Each thread makes one draw of one case, from `first_thread` on. `serials` has one for each case.
// If not `random`, each node takes its first state with any weight, which after BEST is the
// first of its best states.
KERNEL void trace_back(u8* drawn, const u8* cells, const double* values, const u32* bucket_words, const u32* factor_words, const i64* starts,
                       u32 nodes, u32 graphs, u32 width, u32 random, u64 key, const i64* serials,
                       u64 first_draw, u64 draws, u64 first_thread, u32 threads) {
  if (thread_number() >= threads) return;
  Trees trees = {bucket_words, factor_words, starts, nodes, graphs, width};
  u64 thread = first_thread + thread_number(), draw = first_draw + thread % draws;
  u32 own_case = thread / draws, graph = own_case / width, lane = own_case % width;
  u8* own = drawn + thread * nodes;
  Stream stream = {};
  if (random) stream = {key, (u64)serials[own_case]};

  for (u32 step = nodes; step--;) {
    const Bucket& bucket = trees.bucket(graph, step);
    u32 entry = 0, size = 1, node = bucket.node;
    if (!bucket.states) {
      own[node] = known_state(cells[(u64)node * graphs + graph]);
      continue;
    }
    for (int axis = 0; axis < bucket.axes; axis++) entry += own[bucket.separator[axis]] * size, size *= bucket.radices[axis];
    const double* weights = values + trees.address(WEIGHTS, graph, step, lane) + (u64)entry * width;
    own[node] = choose_state(weights, (u64)size * width, bucket.states, random ? uniform_for(stream, draw, node) : 0);
  }
}
