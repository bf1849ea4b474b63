#pragma once

#include "base/portable.hpp"
#include "kernels/common/als/conjugate_gradient.hpp"

namespace halfstep {

/// Takes a row's bias out of its system, so that CG need not resolve the large eigenvalue that it brings.
/// With s = sum y, T = sum t and q = 1 / (count + ridge),
/// the best bias for any x is q (T - s'x), which leaves
///
///     (A - q s s') x = b - q T s
///
/// Without biases q is 0 and nothing changes.
struct BiasElimination {
  float q = 0;
  float target_sum = 0;

  BiasElimination() = default;
  HALFSTEP_SHARED BiasElimination(float count, float ridge, float sum_of_targets)
      : q(quotient(1, count + ridge)), target_sum(sum_of_targets) {}

  [[nodiscard]] HALFSTEP_SHARED float target_shift() const { return q * target_sum; }
  [[nodiscard]] HALFSTEP_SHARED float bias(float s_dot_x) const { return q * (target_sum - s_dot_x); }
  /// What the bias alone takes off the loss.
  [[nodiscard]] HALFSTEP_SHARED float gain() const { return target_shift() * target_sum; }
};

}  // namespace halfstep
