// The log-probability of complete rows.

// Marks on a cell that was forced: to the state that it has, or to another.
constexpr u32 OBEYS = 1 << 8, DISOBEYS = 2 << 8;

// How many entries, each at least 2^-24 or else 2^-126, a double can multiply without underflow.
constexpr int FACTORS = ON_GRID ? 32 : 8;

KERNEL void __launch_bounds__(32)
score(double* log_probs, const u8* data, u64 data_network_stride, u64 data_row_stride,
      const u8* forced, u64 forced_network_stride, u64 forced_row_stride,
      const u32* parent_sets, const u8* states, const float* probabilities, const i64* offsets, const u32* table_ends,
      u64 networks, u64 rows, u16* scratch, u64 first_tile) {
  Tile tile(scratch, first_tile + blockIdx.x, networks, rows, 0);
  Network network(tile.network, parent_sets, states, probabilities, offsets, table_ends);
  tile.read({data, data_network_stride, data_row_stride}, [&](int node, int slot, u32 state) { tile.at(node, slot) = state; });
  if (FORCING)
    tile.read({forced, forced_network_stride, forced_row_stride}, [&](int node, int slot, u32 state) {
      if (state != MISSING) tile.at(node, slot) |= state == tile.state(node, slot) ? OBEYS : DISOBEYS;
    });

  double total[LANE_ROWS] = {}, product[LANE_ROWS];
  EACH_ROW(r) product[r] = 1;
  auto add = [&](int node, int, const u32(&entry)[LANE_ROWS]) {
    EACH_ROW(r) {
      u32 cell = tile.at(node, slot_of(r));
      product[r] *= FORCING && cell >= OBEYS ? (float)(cell < DISOBEYS) : network.probabilities[entry[r] + cell];
    }
    if (node % FACTORS == FACTORS - 1) EACH_ROW(r) total[r] += log(product[r]), product[r] = 1;
  };
  if constexpr (ONE_NETWORK) {
    each_family(network, tile, [](int place) { return place; }, add);
  } else {
    for (int node = 0; node < NODES; node++) {
      u32 entry[LANE_ROWS];
      network.find_entries(node, tile, entry);
      add(node, 0, entry);
    }
  }
  EACH_ROW(r) if (tile.is_real(slot_of(r))) log_probs[tile.first_case + slot_of(r)] = total[r] + log(product[r]);
}
