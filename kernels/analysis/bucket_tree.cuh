// Works out what each step of an elimination multiplies; gpubn/backends/numpy/analysis/bucket_tree.py
// explains it. A graph has `nodes` buckets, and twice as many factors: each node's table, and then
// each step's message. Factors over no nodes go to the last bucket, whose message is so the answer.
// Nodes of one state are in no separator, as they would add axes and no entries.
//
// A cut case has a tree of its own. Its known nodes have 0 `step_states`: they take the first steps,
// with empty buckets, and their states are added to where each table starts.
// The loader defines AXES, which no separator is longer than.

constexpr u32 NO_FACTOR = 0xffff;

// Four of something for neighbouring axes, which one instruction loads.
struct alignas(16) Four {
  u32 of[4];
};

// gpubn/backends/cuda/buckets.py knows the sizes of the next two.
//
// The separator's axes go from the last node eliminated, which varies fastest, to the first.
struct alignas(16) Bucket {
  u16 node, states, axes, first_factor, last_factor;
  u16 marginal_copies, unused[2];
  u8 radices[AXES];
  u16 separator[AXES];
};

// Its entry for a setting of its bucket is the sum of each node's state times that node's stride.
struct alignas(16) Factor {
  u16 next, bucket;
  u32 own_stride;
  u32 table_start;  // If the factor is a table, it starts here.
  u32 copies;       // If it is a message, the posterior of its separator has this many copies.
  Four strides[AXES / 4];
};

// A bucket has an array of each of these kinds. The last two are sums, made on the way back.
enum Kind { MESSAGE, WEIGHTS, POSTERIOR_SUMS, MARGINAL_SUMS };

// A node of one state is known even if it is not observed.
DEVICE u32 known_state(u32 cell) { return cell == MISSING ? 0 : cell; }

// Atomic additions to one address take turns. So a sum of many terms is kept in several copies, a
// power of two, and its reader adds them up.
DEVICE u32 copies_for(u32 terms) { return 1u << highest_bit(min(max(terms / 256, 1u), 1024u)); }

DEVICE void add_to_separator(Bucket& bucket, u32 node, const u16* steps) {
  int axes = bucket.axes, at = 0;
  while (at < axes && steps[bucket.separator[at]] > steps[node]) at++;
  if (node == bucket.node || (at < axes && bucket.separator[at] == node)) return;
  for (int later = axes; later > at; later--) bucket.separator[later] = bucket.separator[later - 1];
  bucket.separator[at] = node, bucket.axes = axes + 1;
}

DEVICE void add_factor(Bucket& bucket, Factor* factors, u32 factor) {
  if (bucket.first_factor == NO_FACTOR) bucket.first_factor = factor;
  else factors[bucket.last_factor].next = factor;
  bucket.last_factor = factor;
}

// Each thread fills one tree, of the network that `owners` names. `sizes` gets the entries of every array,
// as (kinds, steps, graphs). Only if the cases are `cut` does `solved` say which tables are multiplied.
KERNEL void fill_buckets(u32* bucket_words, u32* factor_words, u32* sizes, const u16* steps, const u8* solved,
                         const u8* step_states, const i64* owners, const u32* parent_sets, u32 cut, u32 nodes, u32 graphs) {
  u64 graph = thread_number();
  if (graph >= graphs) return;
  Bucket* buckets = (Bucket*)bucket_words + graph * nodes;
  Factor* factors = (Factor*)factor_words + graph * 2 * nodes;
  auto size_of = [&](Kind kind, u32 step) -> u32& { return sizes[(u64)(kind * nodes + step) * graphs + graph]; };
  steps += graph * nodes, step_states += graph * nodes, parent_sets = sets_of(parent_sets, nodes, owners[graph]);

  for (u32 node = 0; node < nodes; node++) {
    Bucket& bucket = buckets[steps[node]];
    bucket.node = node, bucket.states = step_states[node], bucket.axes = 0, bucket.first_factor = NO_FACTOR;
  }
  for (u32 node = 0; node < nodes; node++) {
    u32 step = nodes - 1;
    bool multiplied = !cut || solved[graph * nodes + node];
    auto each_free_axis = [&](auto visit) {
      if (multiplied) each_axis(parent_sets, nodes, node, [&](u32 member) { if (step_states[member] > 1) visit(member); });
    };
    each_free_axis([&](u32 member) { step = min(step, (u32)steps[member]); });
    each_free_axis([&](u32 member) { add_to_separator(buckets[step], member, steps); });
    factors[node].next = NO_FACTOR, factors[node].bucket = step;
    if (multiplied) add_factor(buckets[step], factors, node);
  }
  for (u32 step = 0; step < nodes; step++) {
    Bucket& bucket = buckets[step];
    u32 axes = bucket.axes, receiver = axes ? steps[bucket.separator[axes - 1]] : nodes - 1, size = bucket.states > 0;
    for (u32 axis = 0; axis < axes; axis++) {
      u32 node = bucket.separator[axis];
      size *= bucket.radices[axis] = step_states[node];
      add_to_separator(buckets[receiver], node, steps);
    }
    Factor& message = factors[nodes + step];
    message.next = NO_FACTOR, message.bucket = receiver, message.copies = 1;
    size_of(MESSAGE, step) = size_of(POSTERIOR_SUMS, step) = size;
    size_of(WEIGHTS, step) = size * bucket.states;
    size_of(MARGINAL_SUMS, step) = bucket.states * (bucket.marginal_copies = copies_for(size));
    if (size && step < nodes - 1) add_factor(buckets[receiver], factors, nodes + step);

    if (copies_for(size * bucket.states) == 1) continue;
    for (u32 number = bucket.first_factor; number != NO_FACTOR; number = factors[number].next)
      if (number >= nodes) {
        u32& sums = size_of(POSTERIOR_SUMS, number - nodes);
        sums *= factors[number].copies = copies_for(size * bucket.states / sums);
      }
  }
}

// Each thread finds the strides of one factor. `cells` is the evidence, node by node.
KERNEL void find_strides(u32* factor_words, const u32* bucket_words, const u8* cells, const u8* states, const u32* table_ends,
                         const u8* step_states, const i64* owners, const u32* parent_sets, u32 cut, u32 nodes, u32 graphs) {
  u64 graph = thread_number() / (2 * nodes);
  if (graph >= graphs) return;
  u32 number = thread_number() % (2 * nodes), stride = 1;
  const Bucket* buckets = (const Bucket*)bucket_words + graph * nodes;
  Factor& factor = ((Factor*)factor_words)[thread_number()];
  const Bucket& bucket = buckets[factor.bucket];
  u64 network = owners[graph];
  states += network * nodes;

  factor.own_stride = 0;
  for (int four = 0; 4 * four < bucket.axes; four++) factor.strides[four] = {};
  auto add_axis = [&](u32 node) {
    if (node == bucket.node) factor.own_stride = stride;
    for (int axis = 0; axis < bucket.axes; axis++)
      if (node == bucket.separator[axis]) factor.strides[axis / 4].of[axis % 4] = stride;
    stride *= states[node];
  };
  if (number < nodes) {
    factor.table_start = table_start(table_ends + network * nodes, number);
    each_axis(sets_of(parent_sets, nodes, network), nodes, number, [&](u32 node) {
      if (cut && !step_states[graph * nodes + node]) factor.table_start += known_state(cells[(u64)node * graphs + graph]) * stride;
      add_axis(node);
    });
  } else {
    const Bucket& sender = buckets[number - nodes];
    for (int axis = 0; axis < sender.axes; axis++) add_axis(sender.separator[axis]);
  }
}
