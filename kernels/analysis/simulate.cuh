// Ancestral sampling. gpubn/backends/numpy/analysis/cell_draws.py defines each cell's draw.
//
// The tile is first filled with coarse draws, marked PENDING. Forced states overwrite some, and the
// rest turn into states one by one.
constexpr u32 PENDING = 1 << COARSE_BITS;
static_assert(COARSE_BITS == 15, "a coarse draw and its mark fill a cell");

// The state that a whole draw gives: how many of the table row's thresholds are at or below it.
__device__ __noinline__ u32 exact_state(const float* table_row, int states, u32 coarse, Stream stream, u64 row, int node) {
  u32 fine = stream.block(FINE_CELLS, row / 4, node).at(row) >> (32 - FINE_BITS), state = 0;
  double draw = (u64)coarse << FINE_BITS | fine, total = 0, sum = 0;
#pragma unroll 1
  for (int s = 0; s < states; s++) total += table_row[s];
  double scale = (1ull << (COARSE_BITS + FINE_BITS)) / total;
#pragma unroll 1
  for (int s = 0; s < states - 1; s++) {
    sum += table_row[s];
    state += rint(sum * scale) <= draw;
  }
  return state;
}

// On the grid, floats hold a table row's sums exactly. Off it, 255 roundings stay within this.
constexpr float MARGIN = ON_GRID ? 0 : 0x1p-15f;

__shared__ u64 tags[FORCING ? SLOTS : 1];

struct Sampler {
  Tile tile;
  Network network;
  Stream stream;
  u64 first_row;
  const u64* factors;
  u64 salt[LANE_ROWS];

  DEVICE void fill() const {
    if (ONE_NETWORK) {
      u32 first_block = (first_row + tile.first_row) / 8;
#pragma unroll 2
      for (u32 at = threadIdx.x; at < NODES * SLOTS / 8; at += 32) {
        u32 node = at / (SLOTS / 8), eight = at % (SLOTS / 8);
        Block block = stream.block(COARSE_CELLS, first_block + eight, node);
#pragma unroll
        for (int i = 0; i < 4; i++) ((u32*)&tile.at(node, 8 * eight))[i] = block.word[i] | PENDING * 0x10001;
      }
    } else {
      u64 row = first_row + tile.row[0];
#pragma unroll 2
      for (int node = 0; node < NODES; node++)
        tile.at(node, slot_of(0)) = stream.block(COARSE_CELLS, row / 8, node).at(row / 2) >> row % 2 * 16 | PENDING;
    }
  }

  DEVICE Stream stream_of(int r) const { return {stream.key, stream.network + (FORCING ? tags[slot_of(r)] : 0)}; }

  DEVICE void force(Strided forced) {
    EACH_ROW(r) tags[slot_of(r)] = 0;
    tile.read(forced, [&](int node, int slot, u32 state) {
      if (state == MISSING) return;
      tile.at(node, slot) = state;
      atomicAdd(tags + slot, (state + 1) * factors[node]);
    });
    EACH_ROW(r) {
      u64 row = first_row + tile.row[r];
      Block block = stream_of(r).block(COARSE_CELLS, row, SALT_PART + (row >> 32));
      salt[r] = tags[slot_of(r)] ? (u64)block.word[1] << 32 | block.word[0] : 0;
    }
  }

  // Gives the node a state in each of this lane's rows. The coarse draw nearly always decides it.
  DEVICE void settle(int node, int states, const u32 (&entry)[LANE_ROWS]) const {
    u32 cell[LANE_ROWS], coarse[LANE_ROWS], least[LANE_ROWS] = {}, most[LANE_ROWS] = {};
    float low[LANE_ROWS], high[LANE_ROWS], sum[LANE_ROWS] = {};
    const float* table_row[LANE_ROWS];
    EACH_ROW(r) {
      table_row[r] = network.probabilities + entry[r];
      cell[r] = tile.at(node, slot_of(r));
      coarse[r] = cell[r] % PENDING ^ (FORCING ? salt[r] * factors[node] >> (64 - COARSE_BITS) : 0);
      low[r] = coarse[r] * (1.f / PENDING), high[r] = low[r] + 1.f / PENDING;
    }
    if (!ON_GRID) {
      float total[LANE_ROWS] = {};
#pragma unroll 1
      for (int s = 0; s < states; s++) EACH_ROW(r) total[r] += table_row[r][s];
      EACH_ROW(r) low[r] = (low[r] - MARGIN) * total[r], high[r] = (high[r] + MARGIN) * total[r];
    }
#pragma unroll 1
    for (int s = 0; s < states - 1; s++) EACH_ROW(r) {
      sum[r] += table_row[r][s];
      least[r] += sum[r] <= low[r], most[r] += sum[r] < high[r];
    }
    EACH_ROW(r) {
      if (least[r] != most[r])
        least[r] = exact_state(table_row[r], states, coarse[r], stream_of(r), first_row + tile.row[r], node);
      if (!FORCING || cell[r] >= PENDING) tile.at(node, slot_of(r)) = least[r];
    }
  }

  DEVICE void settle_depth_first() const;
};

__shared__ u8 waiting[ONE_NETWORK ? 1 : NODES][32];
static_assert(ONE_NETWORK || (NODES <= 256 && LANE_ROWS == 1), "a lane has one row, and a byte for a node");

// For a row or two, sorting the nodes first would cost more than drawing them. So a node with a
// pending parent waits on a stack while that is settled.
DEVICE void Sampler::settle_depth_first() const {
  for (int node = 0, root = 0, height = 0;;) {
    while (!height && root < NODES && tile.at(root, slot_of(0)) < PENDING) node = ++root;
    if (root == NODES) return;
    u32 entry[LANE_ROWS] = {table_start(network.table_ends, node)};
    int pending = -1;
    network.each_parent(node, [&](int parent, u32 stride) {
      u32 cell = tile.at(parent, slot_of(0));
      entry[0] += cell * stride;
      if (cell >= PENDING) pending = parent;
    });
    if (pending >= 0) {
      waiting[height++][threadIdx.x] = node, node = pending;
    } else {
      settle(node, network.states[node], entry);
      if (height) node = waiting[--height][threadIdx.x];
    }
  }
}

// `orders` are topological, and only read with ONE_NETWORK.
KERNEL void __launch_bounds__(32)
simulate(u8* data, const i64* serials, const u16* orders, const u64* factors, u64 key, u64 first_row,
         const u8* forced, u64 forced_network_stride, u64 forced_row_stride,
         const u32* parent_sets, const u8* states, const float* probabilities, const i64* offsets, const u32* table_ends,
         u64 networks, u64 rows, u16* scratch, u64 first_tile) {
  Tile tile(scratch, first_tile + blockIdx.x, networks, rows, first_row % 8);
  Network network(tile.network, parent_sets, states, probabilities, offsets, table_ends);
  Sampler sampler = {tile, network, {key, (u64)serials[tile.network]}, first_row, factors};
  sampler.fill();
  if (FORCING) sampler.force({forced, forced_network_stride, forced_row_stride});
  if constexpr (ONE_NETWORK) {
    each_family(
        network, tile, [&](int place) { return orders[tile.network * NODES + place]; },
        [&](int node, int own_states, const u32(&entry)[LANE_ROWS]) { sampler.settle(node, own_states, entry); });
  } else {
    sampler.settle_depth_first();
  }
  tile.write(data);
}
