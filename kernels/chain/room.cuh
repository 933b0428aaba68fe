// Three layouts keep track of which nodes may take one more neighbour, rather than compute it.
// This is `Caps::has_room` of space.cuh for all the nodes at once.

// This holds every node's load under one cap, sliced by bit: `digits[d]` is the set of nodes whose
// load has bit d. So one addition changes all the loads at once. They start from an offset that
// makes the top digit the set of nodes that have reached the cap.
template <class Cap>
struct Loads {
  static constexpr int TOP = bit_length(Cap::MOST - 1), OFFSET = (1 << TOP) - Cap::MOST;
  Set digits[TOP + 1];

  DEVICE void clear() {
#pragma unroll
    for (int d = 0; d <= TOP; d++) digits[d] = OFFSET >> d & 1 ? Set::all() : Set::none();
  }

  // Adds 1 to each node of `up`, -1 to each of `down`, and `change` to each of `others`.
  DEVICE void add(Set up, Set down, Set others, int change) {
    Set carry = up;
#pragma unroll
    for (int d = 0; d <= TOP; d++) {
      Set term = change >> d & 1 ? down | others : down, digit = digits[d];
      digits[d] = digit ^ term ^ carry;
      carry = (digit & term) | (carry & (digit | term));
    }
  }

  // An addition moves the centre's load by all of its change, and a neighbour's by 1.
  DEVICE void note(const Relinking& change) {
    Set none = Set::none();
    int own = Cap::weight(change.side), theirs = Cap::weight(opposite(change.side));
    if (theirs) add(change.gained, change.dropped, own ? Set::of(change.node) : none, own * change.growth);
    else add(none, none, Set::of(change.node), own * change.growth);
    for (int more = 1; more < theirs; more++) add(change.gained, change.dropped, none, 0);
  }

  // Returns the nodes that one more neighbour on `side` would take past the cap.
  DEVICE Set full(Side side) const {
    Set nodes = Set::none();
    Loads raised = *this;
    for (int unit = 0; unit < Cap::weight(side); unit++) {
      nodes = nodes | raised.digits[TOP];
      raised.add(Set::all(), Set::none(), Set::none(), 0);
    }
    return nodes;
  }
};

template <class... Each>
struct RoomUnder : Loads<Each>... {
  // Each lane asks `degree(side, node)` about the nodes that it holds, on its own.
  template <class Degree>
  DEVICE void load(Degree degree) {
    (Loads<Each>::clear(), ...);
    if (Caps::ANY) Set::all().each_held([&](int node) {
      int parents = degree(PARENTS, node), children = degree(CHILDREN, node);
      (this->Loads<Each>::add(Set::none(), Set::none(), Set::of(node), Each::load(parents, children)), ...);
    });
  }

  DEVICE void note(const Relinking& change) { (Loads<Each>::note(change), ...); }

  DEVICE Set nodes(Side side) const { return (Set::all() - ... - Loads<Each>::full(side)); }
};
using Room = RoomUnder<CAPS>;
