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

/// Adds kCount values over each kCount lanes, in one shuffle fewer: lane i of those gets the total of value
/// i. Every value is added up in the same order.
template <int kCount, int kDistance = 1, class T>
__device__ T transposed_sum(const T (&values)[kCount]) {
  static_assert((kCount & (kCount - 1)) == 0, "the count must be a power of two");
  if constexpr (kCount == 1) {
    return values[0];
  } else {
    const bool odd = (lane_index() & kDistance) != 0;
    T kept[kCount / 2];
#pragma unroll
    for (int i = 0; i < kCount / 2; ++i) {
      const T even_value = values[2 * i];
      const T odd_value = values[2 * i + 1];
      kept[i] = (odd ? odd_value : even_value) + from_partner(odd ? even_value : odd_value, kDistance);
    }
    return transposed_sum<kCount / 2, 2 * kDistance>(kept);
  }
}

__device__ inline float transposed_sum(const Quad<float>& values) {
  return transposed_sum({values.a, values.b, values.c, values.d});
}

}  // namespace halfstep::cuda
