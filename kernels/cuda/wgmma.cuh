#pragma once

// Hopper's instructions for warpgroups, which are four adjacent warps. They exist in code built for sm_90a
// alone.

#include <type_traits>

#include "kernels/cuda/ptx.cuh"

namespace halfstep::cuda::ptx {

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
inline constexpr bool kHasWgmma = true;
#else
inline constexpr bool kHasWgmma = false;
#endif

/// Changes a warpgroup's registers a thread. Those that one gives up, another of its block may take.
template <int kFrom, int kTo>
__device__ void change_registers() {
  if constexpr (kTo < kFrom) asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kTo));
  if constexpr (kTo > kFrom) asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kTo));
}

/// Lets wgmma see the writes to shared memory that this thread has made or waited for.
__device__ inline void show_to_wgmma() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
__device__ inline void wgmma_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int kGroupsLeft>
__device__ void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kGroupsLeft) : "memory");
}

/// Keeps the compiler from moving uses of a register that wgmma writes across this point.
__device__ inline void pin(float& value) { asm volatile("" : "+f"(value)::"memory"); }

/// A matrix stored in 128-byte lines along N with the 128-byte swizzle.
class SharedMatrix {
 public:
  /// Each further 64 columns lie `panel_bytes` on.
  __device__ SharedMatrix(std::uint32_t address, std::uint32_t panel_bytes)
      : place_(address / 16 + (panel_bytes / 16 << 16U)) {}

  [[nodiscard]] __device__ std::uint64_t descriptor(std::uint32_t bytes_on) const {
    constexpr std::uint64_t kEightLines = 1024;
    constexpr std::uint64_t kSwizzle128 = 1;
    return (place_ + bytes_on / 16) | (kEightLines / 16 << 32U) | (kSwizzle128 << 62U);
  }

 private:
  std::uint32_t place_;
};

// An asm statement must spell out its operands.
// clang-format off
#define HALFSTEP_NAMES_20 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19"
#define HALFSTEP_NAMES_24 HALFSTEP_NAMES_20 ", %20, %21, %22, %23"
#define HALFSTEP_NAMES_32 HALFSTEP_NAMES_24 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define HALFSTEP_NAMES_36 HALFSTEP_NAMES_32 ", %32, %33, %34, %35"
#define HALFSTEP_NAMES_56 HALFSTEP_NAMES_36 ", %36, %37, %38, %39, %40, %41, %42, %43, %44, %45" \
                                            ", %46, %47, %48, %49, %50, %51, %52, %53, %54, %55"
#define HALFSTEP_SUMS_4(i) "+f"(d[i]), "+f"(d[(i) + 1]), "+f"(d[(i) + 2]), "+f"(d[(i) + 3])
#define HALFSTEP_SUMS_8(i) HALFSTEP_SUMS_4(i), HALFSTEP_SUMS_4((i) + 4)
#define HALFSTEP_SUMS_16(i) HALFSTEP_SUMS_8(i), HALFSTEP_SUMS_8((i) + 8)
#define HALFSTEP_SUMS_32 HALFSTEP_SUMS_16(0), HALFSTEP_SUMS_16(16)
#define HALFSTEP_WGMMA(shape, sums, b_name, flag, first_of_a, rest_of_a, ...)                                   \
  if constexpr (std::is_same_v<A, FragmentA>) {                                                                 \
    asm volatile("{.reg .pred p; setp.ne.b32 p, " flag ", 0; wgmma.mma_async.sync.aligned." shape               \
                 ".f32.f16.f16 {" sums "}, {" first_of_a ", " rest_of_a "}, " b_name ", p, 1, 1, 1;}"           \
                 : __VA_ARGS__ : "l"(b), "r"(accumulate), "r"(a.r[0]), "r"(a.r[1]), "r"(a.r[2]), "r"(a.r[3]));  \
  } else {                                                                                                      \
    asm volatile("{.reg .pred p; setp.ne.b32 p, " flag ", 0; wgmma.mma_async.sync.aligned." shape               \
                 ".f32.f16.f16 {" sums "}, " first_of_a ", " b_name ", p, 1, 1, 1, 1;}"                         \
                 : __VA_ARGS__ : "l"(b), "r"(accumulate), "l"(a));                                              \
  }

/// Starts d = a b + (accumulate ? d : 0) for four warps, each with 16 rows of a. Each 8 columns of d lie as mma's do.
/// b is a SharedMatrix's descriptor, and a is a FragmentA, or the descriptor of its transpose.
template <int kColumns, class A>
__device__ void wgmma(float* d, const A& a, std::uint64_t b, int accumulate) {
  if constexpr (kColumns == 40) {
    HALFSTEP_WGMMA("m64n40k16", HALFSTEP_NAMES_20, "%20", "%21", "%22", "%23, %24, %25",
                   HALFSTEP_SUMS_16(0), HALFSTEP_SUMS_4(16))
  } else if constexpr (kColumns == 48) {
    HALFSTEP_WGMMA("m64n48k16", HALFSTEP_NAMES_24, "%24", "%25", "%26", "%27, %28, %29",
                   HALFSTEP_SUMS_16(0), HALFSTEP_SUMS_8(16))
  } else if constexpr (kColumns == 64) {
    HALFSTEP_WGMMA("m64n64k16", HALFSTEP_NAMES_32, "%32", "%33", "%34", "%35, %36, %37", HALFSTEP_SUMS_32)
  } else if constexpr (kColumns == 72) {
    HALFSTEP_WGMMA("m64n72k16", HALFSTEP_NAMES_36, "%36", "%37", "%38", "%39, %40, %41",
                   HALFSTEP_SUMS_32, HALFSTEP_SUMS_4(32))
  } else {
    static_assert(kColumns == 112);
    HALFSTEP_WGMMA("m64n112k16", HALFSTEP_NAMES_56, "%56", "%57", "%58", "%59, %60, %61",
                   HALFSTEP_SUMS_32, HALFSTEP_SUMS_16(32), HALFSTEP_SUMS_8(48))
  }
}
// clang-format on

}  // namespace halfstep::cuda::ptx
