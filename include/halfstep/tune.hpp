#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "halfstep/context.hpp"
#include "halfstep/interactions.hpp"
#include "halfstep/model.hpp"
#include "halfstep/query.hpp"

namespace halfstep {

struct TuneOptions {
  int trials = 20;
  /// The share of pairs, drawn by the training seed, that the trials are scored on.
  double validation_fraction = 0.2;
  int k = 10;
  /// The search doubles the factors up to this.
  int max_factors = 256;
  /// Scores the trials on the last span of the data, as in "7d", and not on a share. The data needs times.
  std::string validation_last;
  /// As in Guidance. It needs `validation_last`, or a TuningJob's own validation data.
  bool keep_seen = false;
};

struct Trial {
  /// As resolved.
  TrainOptions options;
  Metrics metrics;
  double seconds = 0;
  /// It was so far behind the best after a few iterations that it was left there.
  bool given_up = false;
};

struct Tuning {
  std::vector<Trial> trials;
  /// The place of the best trial.
  std::size_t best = 0;
  Metrics baseline;
  /// Of the best trial, in full. Not if the search had validation data of its own, which scores the model.
  std::optional<Evaluation> evaluation;
};

/// Searches regularization, factors, alpha, the three powers and the features' regularization, from `start`
/// as the first trial, for the best Metrics::merit(). Every rank calls it, each with any part of the data.
Tuning tune(
    Context& context, const Interactions& data, const TrainOptions& start, const TuneOptions& options = {},
    const std::function<void(const Trial&)>& on_trial = [](const Trial&) {});

}  // namespace halfstep
