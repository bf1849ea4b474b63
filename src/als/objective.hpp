#pragma once

// The objectives of docs/objectives.md, reduced to the terms of device/row_problem.hpp.

#include "data/ratings.hpp"
#include "device/row_problem.hpp"
#include "halfstep/options.hpp"

namespace halfstep {

struct Shards;

/// The default for ratings of 1 to 5.
inline constexpr double kExplicitRegularization = 0.08;

/// Fills in what depends on the kind of values alone: the feedback, and the defaults that follow from it.
TrainOptions resolve_feedback(TrainOptions options, ValueKind values);

MergeRules merge_rules(const TrainOptions& resolved);

struct Objective {
  Feedback feedback = Feedback::kExplicit;
  Confidence confidence = Confidence::kLog;
  Ridge ridge = Ridge::kWeighted;
  double alpha = 0;
  double regularization = 0;
  /// The biases' ridge is the factors' over this.
  double rating_scale = 1;
  bool biased = false;
  double mean = 0;

  /// Of resolved options. Without an alpha they give 0.
  Objective(const TrainOptions& resolved, double mean_value);

  [[nodiscard]] bool implicit() const { return feedback == Feedback::kImplicit; }
  /// A kernel has one ridge for a row, which is therefore the bias's. It solves for the factors times this,
  /// against the fixed side's over this: the scores are the same, and the factors get their own penalty.
  [[nodiscard]] float stretch() const;
  /// What a shard holds for a value: its distance from the mean, or its strength, which alpha multiplies.
  /// Objectives that differ only in alpha, the ridge and the regularization have the same.
  [[nodiscard]] float encode(float value) const;
  [[nodiscard]] Weighting weighting() const;
  /// The largest target or confidence, given the largest encoded value. Throws InputError if float32 cannot
  /// hold its square.
  [[nodiscard]] float largest_coefficient(float largest_value) const;
  /// For a row of `count` entries among `columns`, whose encoded values' sizes add up to `magnitude`.
  [[nodiscard]] RowTerms row_terms(Offset count, double magnitude, Index columns) const;
};

/// How the table of factors is stored.
Storage storage_for(const TrainOptions& options, Device device);

/// Fills in what depends on the values themselves: alpha, and the precision that can hold the confidences.
/// Every rank comes to the same, or throws the same InputError.
TrainOptions resolve_weights(TrainOptions resolved, const Shards& shards, Device device);

}  // namespace halfstep
