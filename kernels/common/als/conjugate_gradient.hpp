#pragma once

// Conjugate gradients on a matrix that is at hand, for both back ends. split_cg.hpp does without one.
//
// A Team is whatever works on one system: a CPU thread, or a block of GPU threads. It provides
//   Packet    what one operation works on: a float, or a SIMD vector of them
//   Vector    this thread's packets of a vector
//   each(f)   calls f(i) for each i of this thread's packets
//   sum(f)    adds the Quad<Packet> f(i) over the whole team; every thread gets the same Quad<float>
//   sum(f, d) the same, with each thread's float d added to the fourth
// Components past the system's size must be zero in every vector.

#include <cmath>

#include "base/portable.hpp"
#include "device/row_problem.hpp"
#include "kernels/common/arithmetic.hpp"

namespace halfstep {

/// CgOptions as the kernels use them. No residual below float32's rounding is asked for.
struct CgLimits {
  /// At least 1.
  int steps;
  float squared_tolerance;

  HALFSTEP_SHARED explicit CgLimits(const CgOptions& options) : steps(options.steps) {
    const float tolerance = fmaxf(static_cast<float>(options.tolerance), 0x1p-24F);
    squared_tolerance = tolerance * tolerance;
  }
};

/// Whether a step's length, rz / curvature, is safe to work out. It is not if either is NaN.
HALFSTEP_SHARED bool can_step(float curvature, float rz) {
  return curvature > 0x1p-120F && curvature < 0x1p120F && rz > 0x1p-120F;
}

/// Of a row that cannot. Rounding may use up the curvature late on, which does no harm.
/// At the first step, or by overflow, the row would stay untrained.
HALFSTEP_SHARED bool breaks_down(float curvature, int step) { return step == 0 || !(curvature < 0x1p120F); }

struct CgOutcome {
  /// constant - 2 b'x + x'Ax
  float loss;
  RowStatus status;
  /// s'x
  float s_dot_x = 0;
};

/// Whether a product with the matrix costs about as much as a reduction, or far more.
enum class Product : std::uint8_t { kCheap, kCostly };

/// Improves x, given r = b - Ax, multiply(v, out) for out = Av, and precondition(i, r) for a diagonal M^-1
/// r. The threads' `constant`s add up to the loss at x = 0. s_times(i, x) multiplies by a vector s, for a
/// dot product that then needs no reduction of its own.
///
/// This is Chronopoulos and Gear's arrangement, in which a step's dot products share one reduction. It learns
/// of convergence only after the next product, so a costly product is preceded by a test of its own.
template <Product kProduct, class Team, class Multiply, class Precondition, class TimesS>
HALFSTEP_SHARED CgOutcome conjugate_gradient(Team& team, const Multiply& multiply,
                                             const Precondition& precondition, const typename Team::Vector& b,
                                             typename Team::Vector& x, typename Team::Vector& r,
                                             float constant, const TimesS& s_times, const CgLimits& limits) {
  using Packet = Team::Packet;
  using Sums = Quad<Packet>;
  // Written so that NaN counts as done: the test after the loop then finds it.
  const auto done = [&](float rr, float bb) { return !(rr > limits.squared_tolerance * bb && bb > 0); };

  typename Team::Vector z, az, p, ap;
  team.each([&](int i) { p[i] = ap[i] = Packet{}; });
  bool broke_down = false;
  float per_previous_rz = 0;
  float curvature = 0;
  float squared_b = 0;
  for (int step = 0; step < limits.steps; ++step) {
    if constexpr (kProduct == Product::kCostly) {
      const Quad<float> norms = team.sum([&](int i) { return Sums{r[i] * r[i], b[i] * b[i]}; });
      squared_b = norms.b;
      if (done(norms.a, norms.b)) break;
    }
    team.each([&](int i) { z[i] = precondition(i, r[i]); });
    multiply(z, az);
    const auto [rr, bb, rz, zaz] =
        team.sum([&](int i) { return Sums{r[i] * r[i], b[i] * b[i], r[i] * z[i], z[i] * az[i]}; });
    squared_b = bb;

    // p = z + beta p, whose curvature p'Ap follows from the last one's.
    const float beta = rz * per_previous_rz;
    curvature = zaz - beta * beta * curvature;
    const float alpha = quotient(rz, curvature);
    if (done(rr, bb) || !can_step(curvature, rz)) {
      broke_down = !done(rr, bb) && breaks_down(curvature, step);
      break;
    }
    team.each([&](int i) {
      p[i] = z[i] + beta * p[i];
      ap[i] = az[i] + beta * ap[i];
      x[i] += alpha * p[i];
      r[i] -= alpha * ap[i];
    });
    per_previous_rz = reciprocal(rz);
  }

  const Quad<float> last =
      team.sum([&](int i) { return Sums{r[i] * r[i], s_times(i, x[i]), x[i] * (b[i] + r[i])}; }, constant);
  if (broke_down || !std::isfinite(last.a + squared_b + last.c)) return {0, RowStatus::kFailed};
  if (squared_b == 0) {
    team.each([&](int i) { x[i] = Packet{}; });
    return {last.d, RowStatus::kSolved};
  }
  return {last.d - last.c, done(last.a, squared_b) ? RowStatus::kSolved : RowStatus::kCapped, last.b};
}

}  // namespace halfstep
