// Some neighbouring rows of data, held node by node so that a warp reads a node's cells together.
// A row's place in the tile is its *slot*, and lane i has slots i, i + 32, ...
constexpr int SLOTS = 32 * LANE_ROWS;
constexpr int PITCH = SLOTS + 2;  // an odd number of words, which spreads a row over the banks

#define EACH_ROW(r) _Pragma("unroll") for (int r = 0; r < LANE_ROWS; r++)

DEVICE int slot_of(int r) { return threadIdx.x + 32 * r; }

__shared__ u32 shared_cells[IN_SHARED ? NODES * PITCH / 2 : 1];
__shared__ u64 row_starts[SLOTS];

// Cells shaped (networks, rows, NODES), where an axis that all share has a stride of 0.
struct Strided {
  const u8* cells;
  u64 network_stride, row_stride;
};

struct Tile {
  u16* cells;
  u64 network, row[LANE_ROWS];  // this lane's; a spare slot repeats a real row
  i64 first_row, first_case;    // slot 0's row, with ONE_NETWORK; and its network * rows + row
  int begin, end;               // the slots that are not spare

  // With ONE_NETWORK, each network's first tile starts with `skipped` spare slots.
  DEVICE Tile(u16* scratch, u64 number, u64 networks, u64 rows, int skipped) {
    cells = IN_SHARED ? (u16*)shared_cells : scratch + (u64)blockIdx.x * NODES * PITCH;
    if (ONE_NETWORK) {
      u64 tiles = (skipped + rows + SLOTS - 1) / SLOTS;
      first_row = (i64)(number % tiles * SLOTS) - skipped;
      network = number / tiles, first_case = network * rows + first_row;
      begin = max(-first_row, (i64)0), end = min((i64)rows - first_row, (i64)SLOTS);
      EACH_ROW(r) row[r] = first_row + min(max(slot_of(r), begin), end - 1);
    } else {
      first_row = 0, first_case = number * SLOTS;
      begin = 0, end = min(networks * rows - first_case, (u64)SLOTS);
      u64 own = first_case + min(slot_of(0), end - 1);
      network = own / rows, row[0] = own % rows;
    }
  }

  DEVICE u16& at(int node, int slot) const { return cells[node * PITCH + slot]; }

  // A cell's low byte is its state; the high byte is for marks.
  DEVICE u32 state(int node, int slot) const { return (const u8&)at(node, slot); }

  DEVICE bool is_real(int slot) const { return begin <= slot && slot < end; }

  // Calls `visit(node, slot)` for every cell, with neighbouring lanes on neighbours in a row.
  template <class Visit>
  DEVICE void each_cell(Visit visit) const {
    __syncwarp();
    for (int first = 0; first + 32 <= NODES; first += 32) each_in_strip<32>(first, visit);
    if constexpr (NODES % 32 > 0) each_in_strip<NODES % 32>(NODES / 32 * 32, visit);
    __syncwarp();
  }

  template <int WIDTH, class Visit>
  DEVICE void each_in_strip(int first, Visit visit) const {
    u32 lane = threadIdx.x % 32;
#pragma unroll 16
    for (u32 cell = 0; cell < SLOTS * WIDTH; cell += 32) visit(first + (cell + lane) % WIDTH, (cell + lane) / WIDTH);
  }

  // Calls `take(node, slot, cell)` with each of the tile's cells of `from`.
  template <class Take>
  DEVICE void read(Strided from, Take take) const {
    EACH_ROW(r) row_starts[slot_of(r)] = network * from.network_stride + row[r] * from.row_stride;
    each_cell([&](int node, int slot) { take(node, slot, __ldg(from.cells + row_starts[slot] + node)); });
  }

  DEVICE void write(u8* data) const {
    u8* out = data + first_case * NODES;
    each_cell([&](int node, int slot) {
      if (is_real(slot)) out[slot * NODES + node] = state(node, slot);
    });
  }
};
