#pragma once

// Marks the mathematics that both back ends compile.
#ifdef __CUDACC__
#define HALFSTEP_SHARED __host__ __device__ __forceinline__
#else
#define HALFSTEP_SHARED inline
#endif

namespace halfstep {

template <class T>
HALFSTEP_SHARED constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
HALFSTEP_SHARED constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

}  // namespace halfstep
