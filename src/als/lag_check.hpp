#pragma once

#include <utility>
#include <vector>

#include "device/backend.hpp"

namespace halfstep {

/// Splits a Gram matrix in an earlier basis into its diagonal D, which it returns, and the rest O, which it
/// leaves as -O. The second result says whether rows of this ridge may apply O to their old solutions. `room`
/// is as large as the matrix, which has more than kMostFreshFactors.
std::pair<std::vector<float>, bool> split_off_lag(Backend& backend, const Rows& matrix, float least_ridge,
                                                  float* room);

}  // namespace halfstep
