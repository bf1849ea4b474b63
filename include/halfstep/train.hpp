#pragma once

#include <functional>
#include <string>

#include "halfstep/context.hpp"
#include "halfstep/interactions.hpp"
#include "halfstep/model.hpp"
#include "halfstep/options.hpp"

namespace halfstep {

/// Hears how training goes, on every rank and on the calling thread. To stop it, throw.
struct TrainObserver {
  /// What was found in the data and what was decided, a sentence at a time.
  std::function<void(const std::string&)> on_note = [](const std::string&) {};
  std::function<void(const std::string&)> on_warning = [](const std::string&) {};
  std::function<void(const Iteration&)> on_iteration = [](const Iteration&) {};
  /// "merge", "shard", "iterate", "collect" and "save", each as it ends, with its seconds.
  std::function<void(const std::string&, double)> on_phase = [](const std::string&, double) {};
};

/// Fits a model by alternating least squares. Every rank calls this, each with any part of the data.
/// Rank 0 gets the whole model; the others get it without factors, biases and seen items.
Model train(Context& context, Interactions data, const TrainOptions& options = {},
            const TrainObserver& observer = {});

/// Where train_into() puts its model.
struct Destination {
  std::filesystem::path folder;
  IfExists if_exists = IfExists::kRefuse;
};

/// Trains and saves, without any rank ever holding the whole model.
/// Every rank gets the model without factors, biases and seen items.
Model train_into(Context& context, Interactions data, const TrainOptions& options,
                 const Destination& destination, const TrainObserver& observer = {});

}  // namespace halfstep
