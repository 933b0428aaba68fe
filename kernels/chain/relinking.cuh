// A change to one node's neighbours on one side. Every move is made of these.
struct Relinking {
  Side side;
  int node;
  Set dropped, gained;
  int growth;  // how many more are gained than dropped

  static DEVICE Relinking adding(Arc arc) { return {PARENTS, arc.head, Set::none(), Set::of(arc.tail), 1}; }

  DEVICE Relinking undone() const { return {side, node, gained, dropped, -growth}; }
  DEVICE Relinking only_if(bool wanted) const { return wanted ? *this : Relinking{side, node}; }
  DEVICE Set changed() const { return dropped | gained; }
};
