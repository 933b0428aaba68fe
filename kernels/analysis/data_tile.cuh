// Some neighbouring rows of data, held node by node so that a warp reads a node's cells together.
// A row's position in the tile is its *slot*. A block is one warp, with one tile. The loader defines:
//   ONE_NETWORK  whether the rows are all of one network; if not, each lane follows its own
//   LANE_ROWS    how many of them a lane has: 1, or 4
//   IN_SHARED    whether the tile is in shared memory, or else in `scratch`
//   LAYERS       2 if a tile has a twin, and else 1
constexpr int SLOTS = 32 * LANE_ROWS;

// One node's cells in a lane's rows, the first in the lowest bits.
#if LANE_ROWS == 1
typedef u8 Pack;
#else
typedef u32 Pack;
#endif

static_assert(sizeof(Pack) == LANE_ROWS);
constexpr Pack ALL_MISSING = (Pack)~0u;

// One node's packs. In shared memory a word of padding spreads a row over the banks; in global
// memory the alignment lets a thread move neighbouring packs together.
struct alignas(IN_SHARED ? 4 : 16) Column {
  Pack packs[IN_SHARED ? 32 + 4 / LANE_ROWS : 32];
};

#define EACH_ROW(r) _Pragma("unroll") for (int r = 0; r < LANE_ROWS; r++)

DEVICE int slot_of(int r, int lane = threadIdx.x) { return LANE_ROWS * lane + r; }
DEVICE u32 cell_in(Pack pack, int r) { return (u8)(pack >> 8 * r); }

__shared__ Column shared_columns[IN_SHARED ? LAYERS * NODES : 1];
__shared__ u64 row_starts[ONE_NETWORK ? 1 : SLOTS];

// Cells shaped (networks, rows, NODES), where an axis that all share has a stride of 0.
struct Strided {
  const u8* cells;
  u64 network_stride, row_stride;
};

struct Tile {
  Column* columns;
  u64 network, row[LANE_ROWS];  // This lane works on these. A spare slot repeats a real row.
  i64 first_row, first_case;    // With ONE_NETWORK, slot 0 has this row. Its case is network * rows + row.
  int begin, end;               // The slots between these are not spare.

  // With ONE_NETWORK, each network's first tile starts with `skipped` spare slots.
  DEVICE Tile(u8* scratch, u64 number, u64 networks, u64 rows, int skipped) {
    columns = IN_SHARED ? shared_columns : (Column*)__builtin_assume_aligned(scratch, 16);
    if (!IN_SHARED) columns += (u64)blockIdx.x * LAYERS * NODES;
    if (ONE_NETWORK) {
      u64 tiles = (skipped + rows + SLOTS - 1) / SLOTS;
      first_row = (i64)(number % tiles * SLOTS) - skipped;
      network = number / tiles, first_case = network * rows + first_row;
      begin = max(-first_row, (i64)0), end = min((i64)rows - first_row, (i64)SLOTS);
      EACH_ROW(r) row[r] = first_row + nearest_real(slot_of(r));
    } else {
      first_row = 0, first_case = number * SLOTS;
      begin = 0, end = min(networks * rows - first_case, (u64)SLOTS);
      u64 own = first_case + nearest_real(slot_of(0));
      network = own / rows, row[0] = own % rows;
    }
  }

  // Returns a tile of the same rows, with other cells.
  DEVICE Tile twin() const {
    Tile other = *this;
    other.columns += NODES;
    return other;
  }

  DEVICE Pack& at(int node, int lane = threadIdx.x) const { return columns[node].packs[lane]; }

  DEVICE int nearest_real(int slot) const { return min(max(slot, begin), end - 1); }
  DEVICE bool is_real(int slot) const { return (u32)(slot - begin) < (u32)(end - begin); }

  // Calls `put(node, lane, get(node, lane))` for every pack, with neighbouring threads on
  // neighbouring nodes. Several are got before any is put, so that their waits overlap.
  template <class Get, class Put>
  DEVICE void move_packs(Get get, Put put) const {
    __syncwarp();
#pragma unroll 1
    for (int first = 0; first + 32 <= NODES; first += 32) move_strip<32>(first, get, put);
    if constexpr (NODES % 32 > 0) move_strip<NODES % 32>(NODES / 32 * 32, get, put);
    __syncwarp();
  }

  template <int WIDTH, class Get, class Put>
  DEVICE void move_strip(int first, Get get, Put put) const {
    constexpr int AT_ONCE = WIDTH < 16 ? WIDTH : 16;
#pragma unroll 1
    for (u32 turn = 0; turn < WIDTH; turn += AT_ONCE) {
      auto each = [&](auto visit) {
#pragma unroll
        for (u32 i = 0; i < AT_ONCE; i++) {
          u32 number = 32 * (turn + i) + threadIdx.x % 32;
          if (WIDTH == 32) visit(i, first + threadIdx.x, turn + i);
          else if (turn + i < WIDTH) visit(i, first + number % WIDTH, number / WIDTH);
        }
      };
      Pack got[AT_ONCE];
      each([&](int i, int node, int lane) { got[i] = get(node, lane); });
      each([&](int i, int node, int lane) { put(node, lane, got[i]); });
    }
  }

  DEVICE void read(Strided from) const {
    read(from, [&](int node, int lane, Pack pack) { at(node, lane) = pack; });
  }

  // Calls `put(node, lane, pack)` with all the tile's cells of `from`.
  template <class Put>
  DEVICE void read(Strided from, Put put) const {
    u64 start = network * from.network_stride + (ONE_NETWORK ? first_row : row[0]) * from.row_stride;
    const u8* own = from.cells + (ONE_NETWORK ? (i64)start : 0);
    if (!ONE_NETWORK) row_starts[threadIdx.x] = start;
    auto get = [&](int node, int lane) {
      if (!ONE_NETWORK) return (Pack)own[row_starts[lane] + node];
      Pack pack = 0;
      EACH_ROW(r) pack += (Pack)own[nearest_real(slot_of(r, lane)) * (u32)from.row_stride + node] << 8 * r;
      return pack;
    };
    move_packs(get, put);
  }

  DEVICE void write(u8* data) const {
    u8* out = data + first_case * NODES;
    auto write_if = [&](auto is_wanted) {
      move_packs([&](int node, int lane) { return at(node, lane); }, [&](int node, int lane, Pack pack) {
        EACH_ROW(r) if (is_wanted(slot_of(r, lane))) (out + node)[slot_of(r, lane) * NODES] = cell_in(pack, r);
      });
    };
    if (end - begin == SLOTS) write_if([](int) { return true; });
    else write_if([&](int slot) { return is_real(slot); });
  }
};
