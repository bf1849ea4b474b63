#pragma once

// The Teams of coordinate_descent.hpp on a GPU.

#include "kernels/cuda/warp.cuh"

namespace halfstep::cuda {

template <class T>
struct WarpTeam {
  using Number = T;
  static constexpr int kLanes = kWarpSize;

  __device__ static int lane() { return lane_index(); }
  __device__ static T from(int lane, T own) { return from_lane(own, lane); }
  __device__ static T sum(T own) { return lane_sum(own); }
};

/// For at most kSize factors.
template <int kSize>
struct WarpInRegisters : WarpTeam<float> {
  static constexpr int kSlots = ceil_div(kSize, kWarpSize);

  struct Vector {
    float slots[kSlots];

    __device__ float& operator[](int slot) { return slots[slot]; }
    __device__ float operator[](int slot) const { return slots[slot]; }
  };

  __device__ static Vector vector(int /*n*/) { return {}; }
  template <class Step>
  __device__ static void each_slot(int /*count*/, const Step& step) {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) step(slot);
  }
};

/// For any number, with vectors that lie `pitch` apart in `work`.
struct WarpInMemory : WarpTeam<double> {
  struct Vector {
    double* own;

    __device__ double& operator[](Offset slot) const { return own[slot * kWarpSize]; }
  };

  double* work;
  int pitch;

  [[nodiscard]] __device__ Vector vector(Offset n) const { return {work + n * pitch + lane_index()}; }
  template <class Step>
  __device__ static void each_slot(int count, const Step& step) {
    for (int slot = 0; slot < count; ++slot) step(slot);
  }
};

}  // namespace halfstep::cuda
