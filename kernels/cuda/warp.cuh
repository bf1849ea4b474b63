#pragma once

// Sums within a warp. All 32 lanes take part in each.

#include "kernels/common/arithmetic.hpp"
#include "kernels/cuda/launch.cuh"

namespace halfstep::cuda {

inline constexpr unsigned kAllLanes = ~0U;

template <class T>
__device__ T from_lane(T value, int lane) {
  return __shfl_sync(kAllLanes, value, lane);
}

template <class T>
__device__ T from_partner(T value, int distance) {
  return __shfl_xor_sync(kAllLanes, value, distance);
}

/// Adds over the lanes that differ only in the bits of [kFrom, kTo). Each of them gets the same total.
template <int kFrom = 1, int kTo = kWarpSize, class T>
__device__ T lane_sum(T value) {
#pragma unroll
  for (int distance = kFrom; distance < kTo; distance *= 2) value += from_partner(value, distance);
  return value;
}

/// Adds four values over each four lanes in three shuffles: lane i of the four gets the total of value i.
__device__ inline float transposed_sum(const Quad<float>& values) {
  const bool odd = lane_index() % 2 == 1;
  const bool high = lane_index() % 4 >= 2;
  const float first = (odd ? values.b : values.a) + from_partner(odd ? values.a : values.b, 1);
  const float second = (odd ? values.d : values.c) + from_partner(odd ? values.c : values.d, 1);
  return (high ? second : first) + from_partner(high ? first : second, 2);
}

}  // namespace halfstep::cuda
