// These are the random choices under a limit on arcs; gpubn/graphs/arc_weights.py describes them and
// makes the tables. The loader defines MIN_ARCS, MAX_ARCS, and COUNTS, the width of `at_most`.

// An attempt may need all of the counter's position, so the node's is in the part.
// Position 0 is always a source, so its words are free to give every count, and the verdict.
DEVICE Words attempt_words(Stream stream, u32 attempt, int position) {
  return {stream, PARENT_SETS, attempt, 4u * position << (PART_BITS - NODE_BITS)};
}

struct ArcTables {
  const double *missing, *at_most, *keep;

  // Finds, by bisection, the fewest parents whose sets, with all smaller ones, outweigh a target.
  DEVICE int draw_count(Standing standing, u32 word) const {
    double missed = __ldg(missing + standing.placed * (WIDEST + 1) + standing.last);
    double target = fraction(word) * (1 - missed);
    const double *all = at_most + standing.placed * COUNTS, *earlier = all - standing.last * COUNTS;
    int others = 0;
#pragma unroll
    for (int step = COUNTS / 2; step; step /= 2)
      if (__ldg(all + others + step - 1) - missed * __ldg(earlier + others + step - 1) <= target) others += step;
    return others + 1;
  }

  // Judges an attempt by its outline, before any parent is chosen.
  DEVICE bool keeps(const LayerTables& layers, Stream stream, u32 attempt) const {
    Words words = attempt_words(stream, attempt, 0);
    int arcs = 0;
    u32 verdict = 0;
    layers.draw_layers({stream, LAYER_SIZES, attempt}, [&](int position, Standing standing) {
      u32 word = words.next();
      if (position == 0) verdict = word;
      if (standing.placed) arcs += draw_count(standing, word);
    });
    return MIN_ARCS <= arcs && arcs <= MAX_ARCS && fraction(verdict) < __ldg(keep + arcs - MIN_ARCS);
  }
};

// Draws the latest of a node's `count` parents, which is in the layer before its own.
DEVICE int draw_latest_of(int count, Standing standing, u32 word) {
  auto sparing = [&](int among) { return (double)max(among - count, 0) / among; };
  double missed = 1;
#pragma unroll 1
  for (int back = 0; back < standing.last; back++) missed *= sparing(standing.placed - back);
  double target = fraction(word) * (1 - missed);
  int among = standing.placed;
  missed = 1;
#pragma unroll 1
  do missed *= sparing(among--);
  while (1 - missed <= target);
  return among;
}

// Finds, for each lane that is `waiting`, the first attempt from `attempt` on that is kept. Some graphs
// take many times the mean, so all 32 lanes are dealt out among those that still wait.
DEVICE u32 first_kept_attempt(const LayerTables& layers, const ArcTables& tables, Stream stream, u32 attempt, bool waiting) {
  __shared__ u64 networks[32];
  __shared__ u32 attempts[32];
  u32 me = threadIdx.x;
  while (u32 owners = __ballot_sync(ALL_LANES, waiting)) {
    u32 graphs = __popc(owners), rank = __popc(owners & ((1u << me) - 1));
    if (waiting) networks[rank] = stream.network, attempts[rank] = attempt;
    __syncwarp();
    bool kept = tables.keeps(layers, {stream.key, networks[me % graphs]}, attempts[me % graphs] + me / graphs);
    u32 kept_lanes = __ballot_sync(ALL_LANES, kept);
#pragma unroll 1
    for (u32 helper = rank; waiting && helper < 32; helper += graphs) {
      waiting = !(kept_lanes >> helper & 1);
      attempt += waiting;
    }
    __syncwarp();
  }
  return attempt;
}
