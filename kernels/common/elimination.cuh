// Min-degree elimination of a moral graph that a team holds in registers; gpubn/graphs/widths.py
// says what that is. Lane l owns nodes l, l + TEAM, and so on, and each node's set holds itself too.
struct Elimination {
  // A node's priority falls with its set's size and then with its number, and the greatest goes next.
  static constexpr int OWNED = (NODES + TEAM - 1) / TEAM, SIZE_UNIT = 1 << NODE_BITS, GONE = -(1 << 30);
  int bases[OWNED];

  DEVICE Elimination() {
#pragma unroll
    for (int r = 0; r < OWNED; r++) bases[r] = TEAM * r + lane() < NODES ? NODE_MASK - (TEAM * r + lane()) : GONE;
  }

  // Returns how many neighbours a node with this priority has.
  static DEVICE int neighbours(int priority) { return ~(priority >> NODE_BITS); }

  // Eliminates the next node, and returns its priority.
  DEVICE int take(Set* moral) {
    int priorities[OWNED], best = 2 * GONE;
#pragma unroll
    for (int r = 0; r < OWNED; r++) best = max(best, priorities[r] = bases[r] - moral[r].count() * SIZE_UNIT);
    best = team_max(best);

    // Its neighbours gain each other, and lose it. No set that is left holds a node that has gone.
    int node = ~best & NODE_MASK;
    Set around = moral[0], itself = Set::of(node);
#pragma unroll
    for (int r = 0; r < OWNED; r++)
      if (priorities[r] == best) around = moral[r], bases[r] = GONE;
    EACH_HELD(i) around.word[i] = team_read(around.word[i], node);
#pragma unroll
    for (int r = 0; r < OWNED; r++)
      if (around.word[r * TEAM / 32] & bit_at(lane()) << r * TEAM % 32) moral[r] = (moral[r] | around) - itself;
    return best;
  }
};
