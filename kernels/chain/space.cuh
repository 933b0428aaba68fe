// This is the space that a chain walks in, as gpubn/graphs/limits.py states it. The loader defines
// CONNECTED, the limits, and CAPS, which lists the limits on one node. A limit that cannot bind is at
// its extreme, or is not listed, so its tests compile away.
enum Side { PARENTS, CHILDREN, BOTH };

struct Arc {
  int tail, head;
};

constexpr bool MIN_BINDS = MIN_ARCS > 0, MAX_BINDS = MAX_ARCS < NODES * (NODES - 1) / 2;
constexpr bool ARC_LIMITS = MIN_BINDS || MAX_BINDS;
constexpr bool TREES_ONLY = CONNECTED && MAX_ARCS == NODES - 1;

DEVICE constexpr Side opposite(Side side) { return side == PARENTS ? CHILDREN : PARENTS; }

DEVICE constexpr int most_neighbours(Side side) {
  return side == PARENTS ? MAX_PARENTS : MAX_CHILDREN;
}

// A cap is a limit on one node: its *load*, a weighted sum of its parents and its children, is at most
// LIMIT.
template <int PER_PARENT, int PER_CHILD, int LIMIT>
struct Cap {
  static constexpr int MOST = LIMIT;
  static constexpr bool JOINT = PER_PARENT && PER_CHILD;

  static DEVICE constexpr int weight(Side side) { return side == PARENTS ? PER_PARENT : PER_CHILD; }
  static DEVICE int load(int parents, int children) { return PER_PARENT * parents + PER_CHILD * children; }
};

template <class... Each>
struct CapList {
  static constexpr bool ANY = sizeof...(Each), JOINT = (Each::JOINT || ...);

  static DEVICE constexpr bool count(Side side) { return (Each::weight(side) || ...); }

  // Says whether a node with these neighbours may take one more on `side`.
  static DEVICE bool has_room(Side side, int parents, int children) {
    return ((!Each::weight(side) || Each::load(parents, children) <= Each::MOST - Each::weight(side)) && ...);
  }

  // Lowers `most` to what the neighbours on a node's opposite side leave room for.
  static DEVICE void lower(int& most, Side side, int opposites) {
    ((most = Each::JOINT ? min(most, (Each::MOST - Each::weight(opposite(side)) * opposites) / max(1, Each::weight(side))) : most), ...);
  }
};
using Caps = CapList<CAPS>;

struct Bounds {
  int fewest, most;
};

// Bounds a node's neighbours on `side`, from those on its other side and all the other arcs.
DEVICE Bounds neighbour_bounds(Side side, int opposite_neighbours, int other_arcs) {
  Bounds bounds = {MIN_BINDS ? max(0, MIN_ARCS - other_arcs) : 0, most_neighbours(side)};
  if (MAX_BINDS) bounds.most = min(bounds.most, MAX_ARCS - other_arcs);
  Caps::lower(bounds.most, side, opposite_neighbours);
  return bounds;
}

// Returns the arc that makes `other` a neighbour of `node` on `side`.
DEVICE Arc arc_between(int node, Side side, int other) {
  return side == PARENTS ? Arc{other, node} : Arc{node, other};
}
