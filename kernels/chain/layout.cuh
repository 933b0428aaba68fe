// This is what the four layouts have in common. A layout holds a chain's state during a launch, as a
// Graph with these methods:
//   load, store              from and to the planes
//   neighbours(side, v)      a Set
//   degree(side, v)          its size
//   has_arc(arc)             the only method whose argument may differ between lanes
//   room(side)               the nodes that may take one more neighbour on that side
//   relink(change)           makes a Relinking
//   linked(side, a, b)       whether a path leads from a to b, by CHILDREN or BOTH
// and, for redraws alone:
//   reach(side, v, wanted)   v's ancestors or descendants, with v; it may leave out any not wanted
//   joined(change, reached)  whether the graph is still connected; `reached` is what `reach` gave
//   begin_redraw(side, stream, step, first_of_launch), end_redraw(v)   for searches that steps share

// This is a change to one node's neighbours on one side. Every move is made of these.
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

// This is the base of every layout. One that keeps something from redraw to redraw replaces these.
struct SearchesAfresh {
  DEVICE void begin_redraw(Side, Stream, u32, bool) {}
  DEVICE void end_redraw(int) {}
};
