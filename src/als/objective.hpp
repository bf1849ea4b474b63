#pragma once

// The objectives of docs/objectives.md, reduced to the terms of device/row_problem.hpp.

#include "comm/communicator.hpp"
#include "data/ratings.hpp"
#include "device/row_problem.hpp"
#include "halfstep/options.hpp"

namespace halfstep {

/// Fills in what depends on the kind of values alone: the feedback, and the defaults that follow from it.
TrainOptions resolve_feedback(TrainOptions options, ValueKind values);

MergeRules merge_rules(const TrainOptions& resolved);

struct Objective {
  Feedback feedback = Feedback::kExplicit;
  Confidence confidence = Confidence::kLog;
  Ridge ridge = Ridge::kWeighted;
  double alpha = 0;
  double regularization = 0;
  bool biased = false;
  double mean = 0;

  /// Of resolved options. Without an alpha they give 0.
  Objective(const TrainOptions& resolved, double mean_value);

  [[nodiscard]] bool implicit() const { return feedback == Feedback::kImplicit; }
  /// What alpha multiplies.
  [[nodiscard]] float strength(float value) const;
  /// What RowProblem::entries holds for a value.
  [[nodiscard]] float coefficient(float value) const;
  /// For a row of `count` entries among `columns`, whose coefficients' sizes add up to `magnitude`.
  [[nodiscard]] RowTerms row_terms(Offset count, double magnitude, Index columns) const;
};

/// The alpha for which the mean of c - 1 is 0.7 / sqrt(density).
double default_alpha(Communicator& ranks, const Ratings& ratings, const Objective& objective);

}  // namespace halfstep
