// Every kernel shares these types and sizes. NVRTC has no standard headers.
// The loader defines NODES, and all that gpubn/backends/cuda/definitions.py lists.
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

#define DEVICE __device__ __forceinline__
#define KERNEL extern "C" __global__

// In a set of nodes, bit v % 32 of word v / 32 stands for node v. A plane has a set for each node.
constexpr int WORDS = (NODES + 31) / 32;
constexpr int PLANE = NODES * WORDS;

DEVICE u64 thread_number() { return (u64)blockIdx.x * blockDim.x + threadIdx.x; }

struct Product {
  u32 low, high;
};

// `multiply` and `highest_bit` are one instruction each, which the compiler does not find from C.
#ifdef __CUDACC_RTC__

DEVICE Product multiply(u32 one, u32 two) {
  Product product;
  asm("{ .reg .u64 wide; mul.wide.u32 wide, %2, %3; mov.b64 {%0, %1}, wide; }"
      : "=r"(product.low), "=r"(product.high) : "r"(one), "r"(two));
  return product;
}

DEVICE int highest_bit(u32 word) {
  int bit;
  asm("bfind.u32 %0, %1;" : "=r"(bit) : "r"(word));
  return bit;
}

#else

DEVICE Product multiply(u32 one, u32 two) { return {one * two, (u32)((u64)one * two >> 32)}; }
DEVICE int highest_bit(u32 word) { return word ? 31 - __builtin_clz(word) : -1; }

#endif

// Like `highest_bit`, it gives -1 for an empty word.
DEVICE int lowest_bit(u32 word) { return __ffs(word) - 1; }

// Returns 1 << bit, or 0 if the bit is outside 0 to 31.
DEVICE u32 bit_at(int bit) { return __funnelshift_lc(0u, 1u, bit); }

// Calls `visit` with the number of each set bit, from the highest down.
template <class Visit>
DEVICE void each_bit(u32 word, Visit visit) {
#pragma unroll 1
  while (word) {
    int bit = highest_bit(word);
    word ^= 1u << bit;
    visit(bit);
  }
}

// Returns how many bits it takes to write `value`.
DEVICE constexpr int bit_length(int value) {
  int length = 0;
  for (; value > 0; value /= 2) length++;
  return length;
}

// Returns where a node's table starts among its network's probabilities, from where each of them ends.
DEVICE u32 table_start(const u32* ends, int node) { return node ? ends[node - 1] : 0; }
