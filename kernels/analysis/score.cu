// The log-probability of complete rows, a tile of them to a warp. The loader defines ON_GRID (see
// gpubn/tables/layout.py), and FORCING, if there are interventions.
#include "common/common.cuh"
#include "analysis/data_tile.cuh"
#include "analysis/families.cuh"

// How many entries, each at least 2^-24 or else 2^-126, a double can multiply without underflow.
constexpr int FACTORS = ON_GRID ? 32 : 8;

KERNEL void __launch_bounds__(32)
score(double* log_probs, const u8* data, u64 data_network_stride, u64 data_row_stride,
      const u8* forced, u64 forced_network_stride, u64 forced_row_stride,
      const u32* parent_sets, const u8* states, const float* probabilities, const i64* offsets, const u32* table_ends,
      u64 networks, u64 rows, u8* scratch, u64 first_tile) {
  Tile tile(scratch, first_tile + blockIdx.x, networks, rows, 0);
  Network network(tile, parent_sets, states, probabilities, offsets, table_ends);
  Tile held_tile = tile.twin();
  tile.read({data, data_network_stride, data_row_stride});
  if (FORCING) held_tile.read({forced, forced_network_stride, forced_row_stride});

  double total[LANE_ROWS] = {}, product[LANE_ROWS];
  EACH_ROW(r) product[r] = 1;
  auto add = [&](int node, int own_states, u32 start, const u32(&selected)[LANE_ROWS]) {
    Pack seen = tile.at(node), held = FORCING ? held_tile.at(node) : ALL_MISSING;
    EACH_ROW(r) {
      float entry = network.probabilities[start + selected[r] * own_states + cell_in(seen, r)];
      product[r] *= cell_in(held, r) == MISSING ? entry : cell_in(held, r) == cell_in(seen, r);
    }
    if (node % FACTORS == FACTORS - 1) EACH_ROW(r) total[r] += log(product[r]), product[r] = 1;
  };
  if constexpr (ONE_NETWORK) {
    each_family(network, tile, [](int position) { return position; }, add);
  } else {
    for (int node = 0; node < NODES; node++) {
      u32 selected[LANE_ROWS];
      network.select(node, tile, selected);
      add(node, network.states_of(node), table_start(network.table_ends, node), selected);
    }
  }
  EACH_ROW(r) if (tile.is_real(slot_of(r))) log_probs[tile.first_case + slot_of(r)] = total[r] + log(product[r]);
}
