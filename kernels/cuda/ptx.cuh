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

/// Writes zeros and reads nothing unless `real`, and does nothing at all unless `wanted`.
__device__ inline void copy_16_bytes_or_clear(std::uint32_t to, const void* from, bool real, bool wanted) {
  asm volatile(
      "{.reg .pred clear, wanted; setp.eq.b32 clear, %2, 0; setp.ne.b32 wanted, %3, 0;"
      "@wanted cp.async.cg.shared.global [%0], [%1], 16, clear;}" ::"r"(to),
      "l"(from), "r"(static_cast<int>(real)), "r"(static_cast<int>(wanted))
      : "memory");
}

__device__ inline void copy_8_bytes(std::uint32_t to, const void* from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" ::"r"(to), "l"(from) : "memory");
}

/// Of a run that is read from end to end, so L2 fetches ahead.
template <class Cell>
__device__ void copy_run(Cell* to, const Cell* from) {
  if constexpr (sizeof(Cell) == 16) {
    asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from)
                 : "memory");
  } else {
    static_assert(sizeof(Cell) == 8);
    asm volatile("cp.async.ca.shared.global.L2::256B [%0], [%1], 8;" ::"r"(shared_address(to)), "l"(from)
                 : "memory");
  }
}

__device__ inline void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

__device__ inline void wait_for_all_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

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

// Barriers among some of a block's threads.

/// Waits for kThreads threads to reach barrier `number`. __syncthreads() has number 0.
template <int kThreads>
__device__ void meet_at(int number) {
  asm volatile("bar.sync %0, %1;" ::"r"(number), "n"(kThreads) : "memory");
}

/// A barrier in shared memory, at which some threads arrive and others wait. Each time that its count of
/// arrivals is reached, one lap ends and the next begins.
class Mbarrier {
 public:
  __device__ void set_count(int arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals) : "memory");
  }

  __device__ void arrive() {
    asm volatile("{.reg .b64 state; mbarrier.arrive.shared.b64 state, [%0];}" ::"r"(shared_address(this))
                 : "memory");
  }

  /// Arrives once the copies that this thread has asked for are done.
  __device__ void arrive_after_copies() {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared_address(this)) : "memory");
  }

  /// Waits for the end of the current lap if that has this parity. The first has 0.
  __device__ void wait(unsigned parity) const {
#if __CUDA_ARCH__ >= 900
#define HALFSTEP_WAIT "try_wait"  // it sleeps
#else
#define HALFSTEP_WAIT "test_wait"
#endif
    asm volatile("{.reg .pred p; again: mbarrier." HALFSTEP_WAIT
                 ".parity.shared.b64 p, [%0], %1; @!p bra again;}" ::"r"(shared_address(this)),
                 "r"(parity)
                 : "memory");
#undef HALFSTEP_WAIT
  }

 private:
  [[maybe_unused]] std::uint64_t state_;
};

}  // namespace halfstep::cuda::ptx
