// Which nodes may take one more neighbour, for the layouts that keep this rather than compute it.
// It is `has_room` of space.cuh for all the nodes at once.

// A count for every node, sliced by bit: `digits[d]` is the set of nodes whose count has bit d.
// So one addition changes every node's count at once. Counts start from an offset that makes the
// top digit the set of nodes that have reached LIMIT.
template <int LIMIT, bool BINDS>
struct Counts {
  static constexpr int TOP = bit_length(LIMIT - 1), OFFSET = (1 << TOP) - LIMIT;
  Set digits[TOP + 1];

  DEVICE void clear() {
#pragma unroll
    for (int d = 0; d <= TOP; d++) digits[d] = OFFSET >> d & 1 ? Set::all() : Set::none();
  }

  // Adds 1 to each node of `up`, -1 to each of `down`, and `change` to each of `others`.
  DEVICE void add(Set up, Set down, Set others, int change) {
    Set carry = up;
#pragma unroll
    for (int d = 0; BINDS && d <= TOP; d++) {
      Set term = change >> d & 1 ? down | others : down, digit = digits[d];
      digits[d] = digit ^ term ^ carry;
      carry = (digit & term) | (carry & (digit | term));
    }
  }

  DEVICE Set full() const { return BINDS ? digits[TOP] : Set::none(); }
};

struct Room {
  Counts<MAX_PARENTS, limit_binds(PARENTS)> parents;
  Counts<MAX_CHILDREN, limit_binds(CHILDREN)> children;
  Counts<MAX_DEGREE, DEGREE_BINDS> degrees;

  // Each lane asks `degree(side, node)` about the nodes that it holds, on its own.
  template <class Degree>
  DEVICE void load(Degree degree) {
    parents.clear(), children.clear(), degrees.clear();
    if (NODE_LIMITS) Set::all().each_held([&](int node) {
      Set none = Set::none(), one = Set::of(node);
      int in = degree(PARENTS, node), out = degree(CHILDREN, node);
      parents.add(none, none, one, in), children.add(none, none, one, out), degrees.add(none, none, one, in + out);
    });
  }

  DEVICE void note(const Relinking& change) {
    Set centre = Set::of(change.node), none = Set::none();
    if (change.side == PARENTS)
      parents.add(none, none, centre, change.growth), children.add(change.gained, change.dropped, none, 0);
    else
      children.add(none, none, centre, change.growth), parents.add(change.gained, change.dropped, none, 0);
    degrees.add(change.gained, change.dropped, centre, change.growth);
  }

  DEVICE Set nodes(Side side) const {
    return Set::all() - (side == PARENTS ? parents.full() : children.full()) - degrees.full();
  }
};
