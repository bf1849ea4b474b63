#pragma once

// The objectives of docs/objectives.md, written out plainly in float64. It shares no code with the library.

#include <cmath>
#include <vector>

#include "halfstep/halfstep.hpp"

namespace halfstep::test {

/// |actual - expected| / |expected|. NaN, which passes no comparison, if `expected` is all zeros.
template <class Actual, class Expected>
double relative_error(const Actual& actual, const Expected& expected) {
  if (std::ssize(actual) != std::ssize(expected)) return NAN;
  double error = 0;
  double size = 0;
  for (Offset i = 0; i < std::ssize(expected); ++i) {
    error += std::pow(static_cast<double>(actual[i]) - expected[i], 2);
    size += std::pow(expected[i], 2);
  }
  return size > 0 ? std::sqrt(error / size) : NAN;
}

struct ExactRows {
  /// Each user's factors, then their bias if there are biases.
  std::vector<std::vector<double>> rows;
  /// The sum of the users' squared errors and ridge terms.
  double loss = 0;
};

/// Solves the users against `items`. `options` are resolved, and pairs are distinct.
ExactRows solve_users_exactly(const Interactions& data, const Side& items, const TrainOptions& options);

/// The whole objective, cell by cell.
double exact_loss(const Interactions& data, const Model& model);

Interactions transposed(Interactions data);

}  // namespace halfstep::test
