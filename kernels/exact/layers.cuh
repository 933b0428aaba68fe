// These are the random choices of the sampler by layers; gpubn/graphs/exact.py describes it and makes
// the tables. The loader defines MAX_PARENTS and WIDEST, the widest layer.

// Returns (word + 0.5) / 2^32, by way of a double from 1 to 2 whose fraction holds those bits.
DEVICE double fraction(u32 word) { return __hiloint2double(0x3ff00000 | word >> 12, word << 20 | 1 << 19) - 1; }

// This says where a position stands: how many nodes precede its layer, and how many are in the layer
// before.
struct alignas(2 * sizeof(Label)) Standing {
  Label placed, last;
};

struct LayerTables {
  const double *share, *weight, *total;
  const u32* count_thresholds;

  // Draws the sizes of the layers, and calls `record` with each position and its Standing.
  // Returns the number of sources.
  template <class Record>
  DEVICE int draw_layers(Words words, Record record) const {
    int placed = 0, last = 1, sources = 0;
    double target = 0, ratio = 0, power = 0, sum = 0;
#pragma unroll 4
    for (int position = 0; position < NODES; position++) {
      record(position, Standing{(Label)placed, (Label)last});
      u32 word = words.next();
      int at = placed * (WIDEST + 1), size = position + 1 - placed;
      if (size == 1) target = fraction(word) * __ldg(total + at + last), ratio = __ldg(share + at + last), power = 1, sum = 0;
      power *= ratio;
      sum += power * __ldg(weight + at + size);
      if (sum > target) sources = placed ? sources : size, last = size, placed = position + 1;
    }
    return sources;
  }

  // Draws a node's latest parent, which is in the layer before its own.
  DEVICE int draw_latest(Standing standing, u32 word) const {
    const double* shares = share + standing.placed * (WIDEST + 1);
    double target = fraction(word) * __ldg(shares + standing.last);
    int back = 1;
#pragma unroll 1
    while (__ldg(shares + back) <= target) back++;
    return standing.placed - back;
  }

  // Draws how many other parents a node has, all before the latest.
  DEVICE int draw_others(int latest, u32 word) const {
    int count = min(MAX_PARENTS - 1, latest);
#pragma unroll 1
    while (count && word <= __ldg(count_thresholds + latest * MAX_PARENTS + count - 1)) count--;
    return count;
  }
};
