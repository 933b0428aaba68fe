#if NODES <= 256
typedef u8 Label;
#else
typedef u16 Label;
#endif

// One graph's labels lie STRIDE apart. In shared memory the lanes' labels interleave.
template <int STRIDE>
struct Labels {
  Label* first;

  DEVICE Label& operator[](int node) const { return first[node * STRIDE]; }

  // Draws a uniformly random label for each node, by the inside-out Fisher-Yates shuffle.
  DEVICE void shuffle(Stream stream) const {
#pragma unroll 1
    for (int four = 0; four < NODES; four += 4) {
      Block block = stream.block(LABELS, four / 4);
#pragma unroll
      for (int i = 0; i < 4; i++) {
        int node = four + i, other = below(block.word[i], node + 1);
        if (NODES % 4 && node >= NODES) break;
        if (other != node) (*this)[node] = (*this)[other];
        (*this)[other] = node;
      }
    }
  }
};
