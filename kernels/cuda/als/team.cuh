#pragma once

#include "kernels/common/als/conjugate_gradient.hpp"
#include "kernels/cuda/ptx.cuh"
#include "kernels/cuda/warp.cuh"

namespace halfstep::cuda {

/// Shared memory for a BlockTeam. Its two halves are used in turn, so that an exchange needs one barrier:
/// no thread can write a half again before all have passed the barrier of the exchange in between.
struct alignas(16) TeamScratch {
  float halves[2][128];
};

struct WholeBlock {
  __device__ static int warps() { return block_threads() / kWarpSize; }
  __device__ static int thread() { return thread_index(); }
  __device__ static void synchronize() { __syncthreads(); }
};

/// One of kSquads runs of kWarps warps, with which a block begins.
template <int kWarps, int kSquads>
struct Squad {
  static constexpr int kThreads = kWarps * kWarpSize;

  __device__ static int warps() { return kWarps; }
  __device__ static int thread() { return thread_index() % kThreads; }
  /// A kernel whose barrier's number is not a constant takes all 16 of a block's.
  __device__ static void synchronize() {
    ptx::meet_at<kThreads>(1 + (kSquads > 1 ? thread_index() / kThreads : 0));
  }
};

/// The Team of conjugate_gradient.hpp as threads of a block that each hold kPackets components in registers.
template <int kPackets, class Threads = WholeBlock>
class BlockTeam {
 public:
  using Packet = float;
  using Vector = float[kPackets];

  __device__ explicit BlockTeam(TeamScratch& scratch) : scratch_(scratch) {}

  [[nodiscard]] __device__ static bool leads() { return Threads::thread() == 0; }
  __device__ static void synchronize() { Threads::synchronize(); }

  template <class Step>
  __device__ static void each(const Step& step) {
#pragma unroll
    for (int i = 0; i < kPackets; ++i) step(i);
  }

  template <class Term>
  __device__ Quad<float> sum(const Term& term, float own_d = -0.0F) {
    Quad<float> own = term(0);
    own.d += own_d;  // adding -0 compiles to nothing
#pragma unroll
    for (int i = 1; i < kPackets; ++i) own += term(i);
    return add_over_block(own);
  }

  __device__ Quad<float> add_over_block(const Quad<float>& own) {
    const float of_warp = lane_sum<4>(transposed_sum(own));
    const float4* parts =
        exchange(lane_index() < 4, Threads::thread() / kWarpSize * 4 + lane_index(), of_warp);
    Quad<float> total{parts[0].x, parts[0].y, parts[0].z, parts[0].w};
    for (int warp = 1; warp < Threads::warps(); ++warp)
      total += {parts[warp].x, parts[warp].y, parts[warp].z, parts[warp].w};
    return total;
  }

  /// Threads that `give` write one of 128 floats. All may read them until the exchange after the next.
  __device__ const float4* exchange(bool give, int index, float value) {
    turn_ ^= 1;
    if (give) scratch_.halves[turn_][index] = value;
    synchronize();
    return reinterpret_cast<const float4*>(scratch_.halves[turn_]);
  }

 private:
  TeamScratch& scratch_;
  int turn_ = 0;
};

/// A BlockTeam whose vectors have `size` components, dealt to the threads in turn.
template <int kPackets>
class StridedTeam : public BlockTeam<kPackets> {
 public:
  using Vector = BlockTeam<kPackets>::Vector;

  __device__ StridedTeam(TeamScratch& scratch, int size) : BlockTeam<kPackets>(scratch), size_(size) {}

  /// vector[packet] = value_of(component)
  template <class ValueOf>
  __device__ void fill(Vector& vector, const ValueOf& value_of) const {
    this->each([&](int i) { vector[i] = component(i) < size_ ? value_of(component(i)) : 0; });
  }

  __device__ void load(const float* from, Vector& vector) const {
    fill(vector, [&](int at) { return from[at]; });
  }

  __device__ void store(const Vector& vector, float* to) const {
    this->each([&](int i) {
      if (component(i) < size_) to[component(i)] = vector[i];
    });
  }

 private:
  __device__ static int component(int packet) { return thread_index() + packet * block_threads(); }

  int size_;
};

}  // namespace halfstep::cuda
