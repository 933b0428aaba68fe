// These small kernels stand in for array operations which CuPy compiles slowly, or does in
// several times the memory.
#include "common/common.cuh"

// Lowers `*first` to the index of the first true flag. A thread takes 16 flags, 32 apart.
KERNEL void find_first(u64* first, const u8* flags, u64 count) {
  u64 at = thread_number() / 32 * 512 + threadIdx.x % 32;
#pragma unroll
  for (int turn = 0; turn < 16; turn++, at += 32)
    if (at < count && flags[at] && at < *first) atomicMin(first, at);
}

// Copies span k, which starts at `begins[k]` of `from`, to `offsets[k]` to `offsets[k + 1]` of `to`.
// A thread takes 8 values, 32 apart.
KERNEL void copy_spans(float* to, const float* from, const i64* begins, const i64* offsets, u64 spans) {
  i64 at = thread_number() / 32 * 256 + threadIdx.x % 32;
  u64 span = 0;
  for (int turn = 0; turn < 8 && at < offsets[spans]; turn++, at += 32) {
    // No span is empty, so after the first turn the next is at most 32 further on.
    for (u64 last = turn ? min(span + 32, spans - 1) : spans - 1; span < last && offsets[span + 1] <= at;) {
      u64 middle = (span + last + 1) / 2;
      if (offsets[middle] <= at) span = middle;
      else last = middle - 1;
    }
    to[at] = from[begins[span] + at - offsets[span]];
  }
}

// Adds 1 to `counts[value - lowest]` for each value. A warp takes 4,096 values, and gathers the low
// bins in shared memory first, since all the warps would otherwise wait on the same few addresses.
constexpr int LOW_BINS = 256;
__shared__ u32 low_counts[LOW_BINS];

KERNEL void __launch_bounds__(32) count_values(u64* counts, const i64* values, u64 size, i64 lowest) {
  for (int bin = threadIdx.x; bin < LOW_BINS; bin += 32) low_counts[bin] = 0;
  __syncwarp();
  u64 first = (u64)blockIdx.x * 4096;
#pragma unroll 8
  for (u64 at = first + threadIdx.x; at < min(first + 4096, size); at += 32) {
    i64 bin = values[at] - lowest;
    if (bin < LOW_BINS) atomicAdd(low_counts + bin, 1u);
    else atomicAdd(counts + bin, 1ull);
  }
  __syncwarp();
  for (int bin = threadIdx.x; bin < LOW_BINS; bin += 32)
    if (low_counts[bin]) atomicAdd(counts + bin, (u64)low_counts[bin]);
}
