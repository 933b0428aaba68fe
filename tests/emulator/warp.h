// Lets g++ build gpubn's kernels. A warp is 32 fibers that take turns at each warp intrinsic,
// and it aborts if they do not all arrive at the same kind of intrinsic.
#include <setjmp.h>
#include <ucontext.h>

// Few headers, as <cmath> and its like would double the time that a build takes.
#include <stdio.h>
#include <stdlib.h>

#include <utility>

#include "races.h"

#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__
#define __shared__ static
#define __launch_bounds__(...)
#define __CUDA_ARCH__ EMULATED_ARCH

template <class T> T min(T one, T two) { return two < one ? two : one; }
template <class T> T max(T one, T two) { return one < two ? two : one; }

extern "C" {
float logf(float), log1pf(float), expf(float), sinf(float), cosf(float), sqrtf(float), fabsf(float);
float fminf(float, float), fmaf(float, float, float);
double log(double), log2(double), exp(double), rint(double), fmax(double, double);
}

static struct { unsigned x; } threadIdx, blockIdx, blockDim;

typedef unsigned long long Wide;

static int __ffs(unsigned x) { return __builtin_ffs(x); }
static int __popc(unsigned x) { return __builtin_popcount(x); }
static int __popcll(Wide x) { return __builtin_popcountll(x); }
static unsigned __umulhi(unsigned a, unsigned b) { return (Wide)a * b >> 32; }
static Wide __umul64hi(Wide a, Wide b) { return (unsigned __int128)a * b >> 64; }
static int __float2int_rn(float x) { return __builtin_lrintf(x); }
#define __logf logf
#define __expf expf
#define __sinf sinf
#define __cosf cosf
#define rsqrtf(x) (1 / sqrtf(x))
#define __ldg(at) (*(at))

static unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by) {
  return ((Wide)high << 32 | low) << min(by, 32u) >> 32;
}

static int __double2hiint(double value) { return __builtin_bit_cast(unsigned long long, value) >> 32; }
static double __hiloint2double(unsigned high, unsigned low) {
  Wide bits = (Wide)high << 32 | low;
  double number;
  return *(double*)__builtin_memcpy(&number, &bits, sizeof number);
}

static float __int_as_float(int bits) {
  float number;
  return *(float*)__builtin_memcpy(&number, &bits, sizeof number);
}

#define ATOMIC_OPERATION(name, result, ...)                          \
  template <class T> UNWATCHED T name(T* at, __VA_ARGS__) {         \
    emulator::touch(at, sizeof(T), emulator::ATOMIC);               \
    T old = *at;                                                    \
    *at = result;                                                   \
    return old;                                                     \
  }

ATOMIC_OPERATION(atomicAdd, old + x, T x)
ATOMIC_OPERATION(atomicSub, old - x, T x)
ATOMIC_OPERATION(atomicMin, min(old, x), T x)
ATOMIC_OPERATION(atomicMax, max(old, x), T x)
ATOMIC_OPERATION(atomicOr, old | x, T x)
ATOMIC_OPERATION(atomicXor, old ^ x, T x)
ATOMIC_OPERATION(atomicCAS, old == was ? x : old, T was, T x)

namespace emulator {

enum Meeting { SYNC, BALLOT, SHUFFLE, SUM, MOST, UNION, EXIT };

struct Fiber {
  ucontext_t context;
  jmp_buf resume;
  bool started;
  unsigned meetings;
};

static Fiber fibers[33];
static int stride;
static unsigned warp_start, values[2][32];
static Meeting kinds[2][32];
static void (*thread_body)(void**);
static void** arguments;

UNWATCHED static void switch_to(int next) {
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

UNWATCHED static const unsigned* meet(Meeting kind, unsigned value) {
  int lane = current, turn = fibers[lane].meetings++ % 2, next = lane + stride;
  values[turn][lane] = value, kinds[turn][lane] = kind;
  bool last = next < 0 || next > 31;
  for (int other = 0; last && other < 32; other++)
    if (kinds[turn][other] != kind) {
      fputs("the lanes of a warp diverged at an intrinsic\n", stderr);
      abort();
    }
  if (last && (kind == SYNC || kind == EXIT)) barriers++;
  switch_to(last && kind == EXIT ? HOST : next & 31);
  return values[turn];
}

// CuPy compiles kernels to take floats under 2^-126 for 0.
static void flush_tiny_numbers(bool flush) {
#ifdef __x86_64__
  constexpr unsigned FLUSHING = 0x8040;
  __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~FLUSHING) | (flush ? FLUSHING : 0));
#endif
}

static void lane_main() {
  for (;;) {
    flush_tiny_numbers(true);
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

// Returns how many races there were. Those in global memory show, if at all, when lanes run backwards.
static int launch(void (*body)(void**), void** pointers, unsigned grid, unsigned block, bool backwards) {
  constexpr int STACK_BYTES = 1 << 17;
  if (!thread_body)
    for (int lane = 0; lane < 32; lane++) {
      getcontext(&fibers[lane].context);
      fibers[lane].context.uc_stack.ss_sp = malloc(STACK_BYTES);
      fibers[lane].context.uc_stack.ss_size = STACK_BYTES;
      makecontext(&fibers[lane].context, lane_main, 0);
    }
  thread_body = body, arguments = pointers, stride = backwards ? -1 : 1, blockDim.x = block, races = 0;
  for (blockIdx.x = 0; blockIdx.x < grid; blockIdx.x++)
    for (warp_start = 0; warp_start < block; warp_start += 32) switch_to(backwards ? 31 : 0);
  flush_tiny_numbers(false);
  return races;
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
  unsigned result = values[0];
  for (int lane = 1; lane < 32; lane++) result = combine(result, values[lane]);
  return result;
}

constexpr auto either = [](unsigned one, unsigned two) { return one | two; };

static unsigned __ballot_sync(unsigned, bool vote) {
  return reduce_lanes(emulator::BALLOT, (unsigned)vote << emulator::current, either);
}

static bool __any_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote); }
static int __reduce_add_sync(unsigned, int value) { return reduce_lanes(emulator::SUM, value, [](unsigned one, unsigned two) { return one + two; }); }
static unsigned __reduce_or_sync(unsigned, unsigned bits) { return reduce_lanes(emulator::UNION, bits, either); }

static int __reduce_max_sync(unsigned, int value) {
  return reduce_lanes(emulator::MOST, value, [](int one, int two) { return max(one, two); });
}

#define EXPORT_KERNEL(name)                                                                   \
  extern "C" int launch_##name(void** pointers, unsigned grid, unsigned block, int backwards) { \
    return emulator::launch([](void** p) { emulator::call(name, p); }, pointers, grid, block, backwards); \
  }
