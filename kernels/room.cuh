// For layouts that keep, rather than compute, the nodes that may take one more neighbour.
struct Room {
  Set nodes[2];

  // Acts in the lane that holds `node`, so that lane alone may call it.
  DEVICE void note(int node, int parents, int children) {
    Set one = Set::of(node);
    nodes[PARENTS] = has_room(PARENTS, parents, children) ? nodes[PARENTS] | one : nodes[PARENTS] - one;
    nodes[CHILDREN] = has_room(CHILDREN, parents, children) ? nodes[CHILDREN] | one : nodes[CHILDREN] - one;
  }
};
