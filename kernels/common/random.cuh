// This is Philox4x32-10. The counter's layout and each Purpose are in gpubn/random/philox.py.
struct alignas(16) Block {
  u32 word[4];

  // Selects, so that a run-time index does not push the block into local memory.
  DEVICE u32 at(u32 index) const {
    u32 even = index & 2 ? word[2] : word[0], odd = index & 2 ? word[3] : word[1];
    return index & 1 ? odd : even;
  }
};

// A stream is the random numbers of one network.
struct Stream {
  u64 key, network;

  DEVICE Block block(Purpose purpose, u32 position, u32 part = 0) const {
    u32 a = (u32)network, b = (u32)(network >> 32), c = position, d = purpose << PART_BITS | part;
    u32 key0 = (u32)key, key1 = (u32)(key >> 32);
#pragma unroll
    for (int round = 0; round < 10; round++) {
      Product p = multiply(0xD2511F53u, a), q = multiply(0xCD9E8D57u, c);
      a = q.high ^ b ^ key0, b = q.low;
      c = p.high ^ d ^ key1, d = p.low;
      key0 += 0x9E3779B9u;
      key1 += 0xBB67AE85u;
    }
    return {{a, b, c, d}};
  }
};

// This takes the words of the blocks at one position, in order.
struct Words {
  Stream stream;
  Purpose purpose;
  u32 position, cursor;
  Block block;

  DEVICE u32 next() {
    if (cursor % 4 == 0) block = stream.block(purpose, position, cursor / 4);
    return block.at(cursor++);
  }

  // Returns a word further on, for lanes that each want another.
  DEVICE u32 peek(u32 offset) const { return stream.block(purpose, position, (cursor + offset) / 4).at(cursor + offset); }
};

// Returns one of 0 .. range - 1, each within 2^-32 of its fair probability.
DEVICE int below(u32 word, int range) { return __umulhi(word, range); }
