// Types and sizes that every kernel shares. NVRTC has no standard headers.
// The loader defines NODES.
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

#define DEVICE __device__ __forceinline__
#define KERNEL extern "C" __global__

// A row is a set of nodes: bit v % 32 of word v / 32 stands for node v.
constexpr int WORDS = (NODES + 31) / 32;
constexpr int PLANE = NODES * WORDS;

DEVICE u64 thread_number() { return (u64)blockIdx.x * blockDim.x + threadIdx.x; }

DEVICE int lowest_bit(u32 word) { return __ffs(word) - 1; }
