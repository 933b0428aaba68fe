// Up to 8 nodes: a thread per chain. Byte v of a register is node v's row, and every search
// runs a fixed number of levels, so the threads of a warp stay together.
#if NODES <= 4
typedef u32 Bytes;
#else
typedef u64 Bytes;
#endif

constexpr Bytes ONES = (Bytes)0x0101010101010101ull;

// Bit v of `bits` becomes the low bit of byte v.
DEVICE Bytes spread(u32 bits) {
  u32 low = (bits & 15) * 0x00204081u & 0x01010101u, high = (bits >> 4) * 0x00204081u & 0x01010101u;
  return (Bytes)((u64)high << 32 | low);
}

DEVICE Bytes count_each(Bytes rows) {
  rows -= rows >> 1 & 0x55 * ONES;
  rows = (rows & 0x33 * ONES) + (rows >> 2 & 0x33 * ONES);
  return (rows + (rows >> 4)) & 0x0f * ONES;
}

// Bit v is set when byte v of `counts` is under `limit`.
DEVICE u32 under(Bytes counts, int limit) {
  Bytes flags = ((limit + 127) * ONES - counts) >> 7 & ONES;
  constexpr int SHIFT = 64 - 8 * sizeof(Bytes);
  return (u32)((Bytes)(flags * (Bytes)(0x0102040810204080ull >> SHIFT)) >> (56 - SHIFT));
}

struct Graph : SearchesAfresh {
  Bytes parents, children;

  DEVICE void load(const u32* from, u32*) {
    parents = children = 0;
#pragma unroll
    for (int v = 0; v < NODES; v++) {
      parents |= (Bytes)from[v] << 8 * v;
      children |= (Bytes)from[PLANE + v] << 8 * v;
    }
  }

  DEVICE void store(u32* to) const {
#pragma unroll
    for (int v = 0; v < NODES; v++) {
      to[v] = neighbours(PARENTS, v).word[0];
      to[PLANE + v] = neighbours(CHILDREN, v).word[0];
    }
  }

  DEVICE Bytes rows(Side side) const {
    return side == PARENTS ? parents : side == CHILDREN ? children : parents | children;
  }

  DEVICE Set neighbours(Side side, int node) const { return {{(u32)(rows(side) >> 8 * node) & 255}}; }

  DEVICE int degree(Side side, int node) const { return neighbours(side, node).count(); }

  DEVICE bool has_arc(Arc arc) const { return parents >> (8 * arc.head + arc.tail) & 1; }

  DEVICE Set room(Side side) const {
    Set nodes = Set::all();
    if (NODE_LIMITS) nodes.word[0] &= under(count_each(rows(side)), most_neighbours(side));
    if (DEGREE_BINDS) nodes.word[0] &= under(count_each(rows(BOTH)), MAX_DEGREE);
    return nodes;
  }

  DEVICE void relink(const Relinking& change) {
    Side side = change.side; int node = change.node;
    u32 changed = change.changed().word[0];
    Bytes row = (Bytes)changed << 8 * node, column = spread(changed) << node;
    parents ^= side == PARENTS ? row : column;
    children ^= side == PARENTS ? column : row;
  }

  DEVICE Set reach(Side side, int from, Set = {}) const {
    u32 seen = 1u << from | neighbours(side, from).word[0];
#pragma unroll
    for (int level = 2; level < NODES; level++) {
      u64 picked = rows(side) & spread(seen) * 255;
      u32 folded = (u32)picked | (u32)(picked >> 32);
      folded |= folded >> 16;
      seen |= (folded | folded >> 8) & 255;
    }
    return {{seen}};
  }

  DEVICE bool linked(Side side, int from, int to) const { return reach(side, from).has(to); }

  DEVICE bool joined(const Relinking& c, Set) const { return !(c.dropped - reach(BOTH, c.node)).any(); }
};
