// The space that a chain walks in, as gpubn/graphs/limits.py states it. The loader defines CONNECTED
// and the limits; one that cannot bind is at its extreme, so its tests compile away.
enum Side { PARENTS, CHILDREN, BOTH };

struct Arc {
  int tail, head;
};

constexpr bool DEGREE_BINDS = MAX_DEGREE < NODES - 1 && MAX_DEGREE < MAX_PARENTS + MAX_CHILDREN;
constexpr bool NODE_LIMITS = MAX_PARENTS < NODES - 1 || MAX_CHILDREN < NODES - 1;
constexpr bool MIN_BINDS = MIN_ARCS > 0, MAX_BINDS = MAX_ARCS < NODES * (NODES - 1) / 2;
constexpr bool ARC_LIMITS = MIN_BINDS || MAX_BINDS;
constexpr bool TREES_ONLY = CONNECTED && MAX_ARCS == NODES - 1;

DEVICE constexpr Side opposite(Side side) { return side == PARENTS ? CHILDREN : PARENTS; }

DEVICE constexpr int most_neighbours(Side side) {
  return side == PARENTS ? MAX_PARENTS : MAX_CHILDREN;
}

// Whether the limit on a side can stop a node that the limit on its degree would not.
DEVICE constexpr bool limit_binds(Side side) {
  return most_neighbours(side) < (DEGREE_BINDS ? MAX_DEGREE : NODES - 1);
}

// Whether a node with these many neighbours may take one more on `side`.
DEVICE bool has_room(Side side, int parents, int children) {
  return (!limit_binds(side) || (side == PARENTS ? parents : children) < most_neighbours(side)) &&
         (!DEGREE_BINDS || parents + children < MAX_DEGREE);
}

struct Bounds {
  int fewest, most;
};

// How many neighbours a node may have on `side`, given those on its other side and all other arcs.
DEVICE Bounds neighbour_bounds(Side side, int opposite_neighbours, int other_arcs) {
  Bounds bounds = {MIN_BINDS ? max(0, MIN_ARCS - other_arcs) : 0, most_neighbours(side)};
  if (MAX_BINDS) bounds.most = min(bounds.most, MAX_ARCS - other_arcs);
  if (DEGREE_BINDS) bounds.most = min(bounds.most, MAX_DEGREE - opposite_neighbours);
  return bounds;
}

// The arc that makes `other` a neighbour of `node` on `side`.
DEVICE Arc arc_between(int node, Side side, int other) {
  return side == PARENTS ? Arc{other, node} : Arc{node, other};
}
