// The steps go through CYCLE_LENGTH moves, packed in CYCLE at four bits each, making each STRETCH
// times in a row.
DEVICE constexpr bool cycle_has(Move move, int place) { return ((u64)CYCLE >> 4 * place & 15) == move; }

// Whether a step makes this move. The compiler drops the places at which the cycle has another.
template <Move move>
DEVICE bool makes(u32 step) {
  bool found = false;
#pragma unroll
  for (int place = 0; place < CYCLE_LENGTH; place++)
    found |= cycle_has(move, place) && step / STRETCH % CYCLE_LENGTH == place;
  return found;
}

constexpr bool ONLY_REDRAWS = CYCLE_LENGTH == 2 && cycle_has(REDRAW_PARENTS, 0) && cycle_has(REDRAW_CHILDREN, 1);
