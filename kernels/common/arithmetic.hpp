#pragma once

#include "base/portable.hpp"

namespace halfstep {

/// Up to four sums that are reduced together.
template <class T>
struct Quad {
  T a{}, b{}, c{}, d{};

  HALFSTEP_SHARED Quad& operator+=(const Quad& other) {
    a += other.a;
    b += other.b;
    c += other.c;
    d += other.d;
    return *this;
  }
};

/// 1 / x to one unit in the last place, for a normal x.
/// The GPU's exact division would double a CG step's latency.
HALFSTEP_SHARED float reciprocal(float x) {
#ifdef __CUDA_ARCH__
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
#else
  return 1 / x;
#endif
}

HALFSTEP_SHARED float quotient(float a, float b) { return a * reciprocal(b); }

}  // namespace halfstep
