#pragma once

// The objectives of docs/objectives.md, written out plainly in float64. It shares no code with the library.

#include <vector>

#include "halfstep/halfstep.hpp"

namespace halfstep::test {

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
