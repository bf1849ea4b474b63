#pragma once

// The PTX of the GPU's own kernels. The layouts named here are those of the PTX ISA, "Warp-level Matrix
// Multiply-Accumulate". In a fragment, a lane is (group, member) = (lane / 4, lane % 4).

#include <cuda_fp16.h>

#include <cstdint>

namespace halfstep::cuda::ptx {

/// Two fp16 numbers in a register, the first in the low half.
using Pair = std::uint32_t;

/// 16 x 16: rows group, group + 8, group, group + 8 at columns 2 member + {0, 1}, the last two 8 further on.
struct FragmentA {
  Pair r[4];
};

/// 16 x 8: column `group` at rows 2 member + {0, 1}, and 8 further down.
struct FragmentB {
  Pair r[2];
};

__device__ inline std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

__device__ inline Pair multiply(Pair a, Pair b) {
  Pair product;
  asm("mul.rn.f16x2 %0, %1, %2;" : "=r"(product) : "r"(a), "r"(b));
  return product;
}

__device__ inline float2 widen(Pair pair) { return __half22float2(reinterpret_cast<const __half2&>(pair)); }

__device__ inline Pair narrow(float2 numbers) {
  const __half2 halves = __float22half2_rn(numbers);
  return reinterpret_cast<const Pair&>(halves);
}

/// Selects bytes of (b, a) by the selector's nibbles.
__device__ inline std::uint32_t permute(std::uint32_t a, std::uint32_t b, std::uint32_t selector) {
  std::uint32_t result;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(selector));
  return result;
}

__device__ inline void prefetch(const void* global) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}

/// Of what is not read again soon, so that it is the first to leave the caches.
__device__ inline void store_streaming(float* global, float4 four) {
  asm volatile("st.global.cs.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(global), "f"(four.x), "f"(four.y),
               "f"(four.z), "f"(four.w)
               : "memory");
}

// Copies from global to shared memory that bypass the registers.

__device__ inline void copy_16_bytes(std::uint32_t to, const void* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
}

__device__ inline void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int kGroupsLeft>
__device__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kGroupsLeft) : "memory");
}

// Tensor cores from Ampere on.

/// Four 8 x 8 blocks, transposed. Lane 8 i + r gives the address of block i's row r.
__device__ inline FragmentA load_transposed(std::uint32_t address) {
  FragmentA a;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a.r[0]), "=r"(a.r[1]), "=r"(a.r[2]), "=r"(a.r[3])
               : "r"(address)
               : "memory");
  return a;
}

/// d += a b, where d[0..4) are rows group and group + 8 at columns 2 member + {0, 1}.
__device__ inline void mma(float* d, const FragmentA& a, const FragmentB& b) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a.r[0]), "r"(a.r[1]), "r"(a.r[2]), "r"(a.r[3]), "r"(b.r[0]), "r"(b.r[1]));
}

/// Rounds to TF32's 10 bits of fraction.
/// The tensor cores themselves would cut the rest off, which biases a sum.
__device__ inline std::uint32_t to_tf32(float x) {
  std::uint32_t bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
  return bits;
}

/// mma() on one TF32 number a register: a is 16 x 8, at columns member and, in its last two, member + 4;
/// b is 8 x 8, at rows member and member + 4.
__device__ inline void mma_tf32(float* d, const FragmentA& a, const FragmentB& b) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a.r[0]), "r"(a.r[1]), "r"(a.r[2]), "r"(a.r[3]), "r"(b.r[0]), "r"(b.r[1]));
}

/// mma() on four bytes a register, summed exactly: a is 16 x 32 and b is 32 x 8.
template <bool kSignedA, bool kSignedB>
__device__ void mma_bytes(int* d, const FragmentA& a, const FragmentB& b) {
#define HALFSTEP_MMA_BYTES(types)                           \
  asm("mma.sync.aligned.m16n8k32.row.col.s32." types        \
      ".s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, " \
      "{%0, %1, %2, %3};"                                   \
      : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])      \
      : "r"(a.r[0]), "r"(a.r[1]), "r"(a.r[2]), "r"(a.r[3]), "r"(b.r[0]), "r"(b.r[1]))
  if constexpr (kSignedA && kSignedB) HALFSTEP_MMA_BYTES("s8.s8");
  if constexpr (kSignedA && !kSignedB) HALFSTEP_MMA_BYTES("s8.u8");
  if constexpr (!kSignedA && kSignedB) HALFSTEP_MMA_BYTES("u8.s8");
  if constexpr (!kSignedA && !kSignedB) HALFSTEP_MMA_BYTES("u8.u8");
#undef HALFSTEP_MMA_BYTES
}

// Hopper's warpgroup products. They exist in code built for sm_90a alone.

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
inline constexpr bool kHasWgmma = true;
#else
inline constexpr bool kHasWgmma = false;
#endif

/// Lets wgmma see what this thread has written to shared memory.
__device__ inline void show_to_wgmma() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
__device__ inline void wgmma_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
__device__ inline void wgmma_wait() { asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory"); }

/// Keeps the compiler from moving uses of a register that wgmma writes across this point.
__device__ inline void pin(float& value) { asm volatile("" : "+f"(value)::"memory"); }

/// A matrix stored in 128-byte rows along N with the 128-byte swizzle;
/// each further 64 columns lie `panel_bytes` on.
__device__ inline std::uint64_t describe_matrix(std::uint32_t address, std::uint32_t panel_bytes) {
  constexpr std::uint64_t kEightRows = 1024;
  constexpr std::uint64_t kSwizzle128 = 1;
  return ((address >> 4U) | (panel_bytes >> 4U << 16U)) | (kEightRows >> 4U << 32U) | (kSwizzle128 << 62U);
}

// An asm statement must spell out its operands.
// clang-format off
#define HALFSTEP_NAMES_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define HALFSTEP_NAMES_20 HALFSTEP_NAMES_16 ", %16, %17, %18, %19"
#define HALFSTEP_NAMES_32 HALFSTEP_NAMES_20 ", %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define HALFSTEP_NAMES_52 HALFSTEP_NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41" \
                                            ", %42, %43, %44, %45, %46, %47, %48, %49, %50, %51"
#define HALFSTEP_NAMES_64 HALFSTEP_NAMES_52 ", %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define HALFSTEP_SUMS_4(i) "+f"(d[i]), "+f"(d[(i) + 1]), "+f"(d[(i) + 2]), "+f"(d[(i) + 3])
#define HALFSTEP_SUMS_16(i) HALFSTEP_SUMS_4(i), HALFSTEP_SUMS_4((i) + 4), HALFSTEP_SUMS_4((i) + 8), HALFSTEP_SUMS_4((i) + 12)
#define HALFSTEP_WGMMA(shape, sums, operands, flag, ...)                                                    \
  asm volatile("{.reg .pred p; setp.ne.b32 p, " flag ", 0;"                                                 \
               "wgmma.mma_async.sync.aligned." shape ".f32.f16.f16 {" sums "}, " operands ", p, 1, 1, 1;}"  \
               : __VA_ARGS__                                                                                \
               : "r"(a.r[0]), "r"(a.r[1]), "r"(a.r[2]), "r"(a.r[3]), "l"(b), "r"(accumulate))

/// Starts d = a b + (accumulate ? d : 0) for four warps, each with 16 rows of a. Each 8 columns of d lie as mma's do.
template <int kColumns>
__device__ void wgmma(float* d, const FragmentA& a, std::uint64_t b, int accumulate) {
  if constexpr (kColumns == 32) {
    HALFSTEP_WGMMA("m64n32k16", HALFSTEP_NAMES_16, "{%16, %17, %18, %19}, %20", "%21", HALFSTEP_SUMS_16(0));
  } else if constexpr (kColumns == 40) {
    HALFSTEP_WGMMA("m64n40k16", HALFSTEP_NAMES_20, "{%20, %21, %22, %23}, %24", "%25",
                   HALFSTEP_SUMS_16(0), HALFSTEP_SUMS_4(16));
  } else if constexpr (kColumns == 64) {
    HALFSTEP_WGMMA("m64n64k16", HALFSTEP_NAMES_32, "{%32, %33, %34, %35}, %36", "%37",
                   HALFSTEP_SUMS_16(0), HALFSTEP_SUMS_16(16));
  } else if constexpr (kColumns == 104) {
    HALFSTEP_WGMMA("m64n104k16", HALFSTEP_NAMES_52, "{%52, %53, %54, %55}, %56", "%57",
                   HALFSTEP_SUMS_16(0), HALFSTEP_SUMS_16(16), HALFSTEP_SUMS_16(32), HALFSTEP_SUMS_4(48));
  } else {
    static_assert(kColumns == 128);
    HALFSTEP_WGMMA("m64n128k16", HALFSTEP_NAMES_64, "{%64, %65, %66, %67}, %68", "%69",
                   HALFSTEP_SUMS_16(0), HALFSTEP_SUMS_16(16), HALFSTEP_SUMS_16(32), HALFSTEP_SUMS_16(48));
  }
}
// clang-format on

}  // namespace halfstep::cuda::ptx
