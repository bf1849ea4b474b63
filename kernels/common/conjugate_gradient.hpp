#pragma once

// Conjugate gradients, written once for every solver on both back ends.
//
// A Team is whatever works on one system: a CPU thread, or a block of GPU threads. It provides
//   Packet    what one operation works on: a float, or a SIMD vector of them
//   Vector    this thread's packets of a vector, indexed by slot
//   each(f)   calls f(slot) for this thread's slots
//   sum(f)    adds the Quad<Packet> f(slot) over the whole team; every thread gets the same Quad<float>
// Components past the system's size must be zero in every vector.

#include <cmath>

#include "core/portable.hpp"
#include "core/row_problem.hpp"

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

/// a / b to two units in the last place. The GPU's exact division would double the latency of a CG step.
HALFSTEP_SHARED float quotient(float a, float b) {
#ifdef __CUDA_ARCH__
  return __fdividef(a, b);
#else
  return a / b;
#endif
}

/// CgOptions as the kernels use them. No residual below float32's rounding is asked for.
struct CgLimits {
  int steps;
  float squared_tolerance;

  HALFSTEP_SHARED explicit CgLimits(const CgOptions& options) : steps(options.steps) {
    const float tolerance = fmaxf(static_cast<float>(options.tolerance), 0x1p-24F);
    squared_tolerance = tolerance * tolerance;
  }
};

struct CgOutcome {
  /// 2 b'x - x'Ax: how far the objective lies below its value at x = 0.
  float gain;
  RowStatus status;
};

/// Whether a product with the matrix costs about as much as a reduction, or far more.
enum class Product : std::uint8_t { kCheap, kCostly };

/// Improves x, given r = b - Ax, multiply(v, out) for out = Av, and precondition(slot, r) for a diagonal M^-1 r.
///
/// This is Chronopoulos and Gear's arrangement, in which a step's dot products share one reduction. It learns
/// of convergence only after the next product, so a costly product is preceded by a test of its own.
template <Product kProduct, class Team, class Multiply, class Precondition>
HALFSTEP_SHARED CgOutcome conjugate_gradient(Team& team, const Multiply& multiply, const Precondition& precondition,
                                             const typename Team::Vector& b, typename Team::Vector& x,
                                             typename Team::Vector& r, const CgLimits& limits) {
  using Packet = Team::Packet;
  using Sums = Quad<Packet>;
  // Written so that NaN counts as done: the test after the loop then finds it.
  const auto done = [&](float rr, float bb) { return !(rr > limits.squared_tolerance * bb && bb > 0); };

  typename Team::Vector z, az, p, ap;
  team.each([&](int i) { p[i] = ap[i] = Packet{}; });
  bool broke_down = false;
  float previous_rz = 0;
  float curvature = 0;
  for (int step = 0; step < limits.steps; ++step) {
    if constexpr (kProduct == Product::kCostly) {
      const Quad<float> norms = team.sum([&](int i) { return Sums{r[i] * r[i], b[i] * b[i]}; });
      if (done(norms.a, norms.b)) break;
    }
    team.each([&](int i) { z[i] = precondition(i, r[i]); });
    multiply(z, az);
    const auto [rr, bb, rz, zaz] =
        team.sum([&](int i) { return Sums{r[i] * r[i], b[i] * b[i], r[i] * z[i], z[i] * az[i]}; });
    if (done(rr, bb)) break;

    // p = z + beta p, whose curvature p'Ap follows from the last one's.
    const float beta = step == 0 ? 0 : quotient(rz, previous_rz);
    curvature = zaz - beta * beta * curvature;
    if (!(curvature > 0 && curvature < 0x1p126F)) {
      // Rounding may use up the curvature late on. At the first step, or by overflow, the row would stay untrained.
      broke_down = step == 0 || !(curvature <= 0);
      break;
    }
    const float alpha = quotient(rz, curvature);
    team.each([&](int i) {
      p[i] = z[i] + beta * p[i];
      ap[i] = az[i] + beta * ap[i];
      x[i] += alpha * p[i];
      r[i] -= alpha * ap[i];
    });
    previous_rz = rz;
  }

  const Quad<float> last = team.sum([&](int i) { return Sums{r[i] * r[i], b[i] * b[i], x[i] * (b[i] + r[i])}; });
  if (broke_down || !std::isfinite(last.a + last.b + last.c)) return {0, RowStatus::kFailed};
  if (last.b == 0) {
    team.each([&](int i) { x[i] = Packet{}; });
    return {0, RowStatus::kSolved};
  }
  return {last.c, done(last.a, last.b) ? RowStatus::kSolved : RowStatus::kCapped};
}

}  // namespace halfstep
