// Lets g++ build gpubn's kernels. A warp is 32 fibers that take turns at each warp intrinsic,
// and it aborts if they do not all arrive at the same kind of intrinsic.
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>

#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__
#define __shared__ static
#define __launch_bounds__(...)
#define __CUDA_ARCH__ EMULATED_ARCH

using std::max;
using std::min;

static struct { unsigned x; } threadIdx, blockIdx, blockDim;

typedef unsigned long long Wide;

static int __ffs(unsigned x) { return __builtin_ffs(x); }
static int __popc(unsigned x) { return __builtin_popcount(x); }
static int __popcll(Wide x) { return __builtin_popcountll(x); }
static unsigned __umulhi(unsigned a, unsigned b) { return (Wide)a * b >> 32; }
static Wide __umul64hi(Wide a, Wide b) { return (unsigned __int128)a * b >> 64; }
static int __float2int_rn(float x) { return std::lrintf(x); }
#define __logf logf
#define __expf expf
#define __sinf sinf
#define __cosf cosf
#define rsqrtf(x) (1 / std::sqrt(x))
#define __ldg(at) (*(at))

static unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by) {
  return ((Wide)high << 32 | low) << min(by, 32u) >> 32;
}

static double __hiloint2double(unsigned high, unsigned low) {
  Wide bits = (Wide)high << 32 | low;
  double number;
  return *(double*)std::memcpy(&number, &bits, sizeof number);
}

template <class T> T atomicAdd(T* at, T x) { return std::exchange(*at, *at + x); }
template <class T> T atomicSub(T* at, T x) { return std::exchange(*at, *at - x); }
template <class T> T atomicMin(T* at, T x) { return std::exchange(*at, min(*at, x)); }
template <class T> T atomicOr(T* at, T x) { return std::exchange(*at, *at | x); }
template <class T> T atomicXor(T* at, T x) { return std::exchange(*at, *at ^ x); }
template <class T> T atomicCAS(T* at, T was, T x) { return std::exchange(*at, *at == was ? x : *at); }

namespace emulator {

enum Meeting { SYNC, BALLOT, SHUFFLE, SUM, MOST, UNION, EXIT };
constexpr int HOST = 32;

struct Fiber {
  ucontext_t context;
  jmp_buf resume;
  bool started;
  unsigned meetings;
};

static Fiber fibers[33];
static int current = HOST, stride;
static unsigned warp_start, values[2][32];
static Meeting kinds[2][32];
static void (*thread_body)(void**);
static void** arguments;

static void switch_to(int next) {
  Fiber &from = fibers[current], &to = fibers[next];
  current = next;
  threadIdx.x = warp_start + next;
#ifdef __SANITIZE_ADDRESS__
  swapcontext(&from.context, &to.context);
#else  // the same, without a system call
  from.started = true;
  if (_setjmp(from.resume)) return;
  if (to.started) _longjmp(to.resume, 1);
  setcontext(&to.context);
#endif
}

static const unsigned* meet(Meeting kind, unsigned value) {
  int lane = current, turn = fibers[lane].meetings++ % 2, next = lane + stride;
  values[turn][lane] = value, kinds[turn][lane] = kind;
  bool last = next < 0 || next > 31;
  if (last && std::count(kinds[turn], kinds[turn] + 32, kind) != 32) {
    std::fputs("the lanes of a warp diverged at an intrinsic\n", stderr);
    std::abort();
  }
  switch_to(last && kind == EXIT ? HOST : next & 31);
  return values[turn];
}

static void lane_main() {
  for (;;) {
    thread_body(arguments);
    meet(EXIT, 0);
  }
}

template <class... Parameters, size_t... index>
void call(void (*kernel)(Parameters...), void** pointers, std::index_sequence<index...>) {
  kernel(*(Parameters*)pointers[index]...);
}

template <class... Parameters>
void call(void (*kernel)(Parameters...), void** pointers) {
  call(kernel, pointers, std::index_sequence_for<Parameters...>());
}

// Running the lanes backwards as well as forwards exposes a missing __syncwarp.
static void launch(void (*body)(void**), void** pointers, unsigned grid, unsigned block, bool backwards) {
  static char stacks[32][1 << 17];
  if (!thread_body)
    for (int lane = 0; lane < 32; lane++) {
      getcontext(&fibers[lane].context);
      fibers[lane].context.uc_stack.ss_sp = stacks[lane];
      fibers[lane].context.uc_stack.ss_size = sizeof stacks[lane];
      makecontext(&fibers[lane].context, lane_main, 0);
    }
  thread_body = body, arguments = pointers, stride = backwards ? -1 : 1, blockDim.x = block;
  for (blockIdx.x = 0; blockIdx.x < grid; blockIdx.x++)
    for (warp_start = 0; warp_start < block; warp_start += 32) switch_to(backwards ? 31 : 0);
}

}  // namespace emulator

static void __syncwarp() { emulator::meet(emulator::SYNC, 0); }

static unsigned __shfl_sync(unsigned, unsigned value, int from, int width) {
  int source = (emulator::current & -width) + (from & (width - 1));
  return emulator::meet(emulator::SHUFFLE, value)[source];
}

template <class Combine>
unsigned reduce_lanes(emulator::Meeting kind, unsigned value, Combine combine) {
  const unsigned* values = emulator::meet(kind, value);
  return std::accumulate(values + 1, values + 32, values[0], combine);
}

static unsigned __ballot_sync(unsigned, bool vote) {
  return reduce_lanes(emulator::BALLOT, (unsigned)vote << emulator::current, std::bit_or<>());
}

static bool __any_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote); }
static int __reduce_add_sync(unsigned, int value) { return reduce_lanes(emulator::SUM, value, std::plus<>()); }
static unsigned __reduce_or_sync(unsigned, unsigned bits) { return reduce_lanes(emulator::UNION, bits, std::bit_or<>()); }

static int __reduce_max_sync(unsigned, int value) {
  return reduce_lanes(emulator::MOST, value, [](int one, int two) { return max(one, two); });
}

#define EXPORT_KERNEL(name)                                                                   \
  extern "C" void launch_##name(void** pointers, unsigned grid, unsigned block, int backwards) { \
    emulator::launch([](void** p) { emulator::call(name, p); }, pointers, grid, block, backwards); \
  }
