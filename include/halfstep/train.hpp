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
  /// Asked by train_into() after each iteration but the last.
  /// If any rank says yes, it saves a checkpoint and throws Stopped.
  std::function<bool()> should_stop = [] { return false; };
  /// The number of entries of every user and of every item.
  std::function<void(std::span<const Offset>, std::span<const Offset>)> on_row_lengths = [](auto, auto) {};
  /// The one that was taken, and the most bytes that a rank receives from the others in an iteration.
  std::function<void(Placement, std::size_t)> on_placement = [](Placement, std::size_t) {};
};

/// What training may draw on, beside its data.
struct Guidance {
  /// Held-out rows, scored after each iteration with lists of length `k`. Each rank gives any part of them.
  std::optional<Interactions> validation;
  int k = 10;
  /// Stops after so many iterations that score no better, and keeps the best. 0 runs all and keeps the last.
  int patience = 0;
  /// Ids that this model has start from its factors.
  const Model* warm_start = nullptr;
  /// The result is rotated onto this model, as by align().
  const Model* align_to = nullptr;
  /// Validation also lists the items that a user was trained on.
  bool keep_seen = false;
};

/// Fits a model by alternating least squares. Every rank calls this, each with any part of the data.
/// Rank 0 gets the whole model; the others get it without factors, biases and seen items.
Model train(Context& context, Interactions data, const TrainOptions& options = {},
            const TrainObserver& observer = {}, Guidance guidance = {});

/// Where train_into() puts its model. While one job has it, another is refused.
struct Destination {
  std::filesystem::path folder;
  IfExists if_exists = IfExists::kRefuse;
  /// Saves a checkpoint after each so many iterations; 0 for never. The last two are kept.
  int checkpoint_every = 0;
  /// Empty for `folder` with ".checkpoints" added. Every rank must see it, and `folder`, in order to resume.
  std::filesystem::path checkpoint_folder;
  /// Continues from the newest checkpoint, or from this job's model in `folder`.
  /// A finished job is left as it is.
  bool resume = false;
  /// A model that is replaced goes to `folder` with ".previous" added.
  bool keep_previous = false;
};

/// Trains and saves, without any rank ever holding the whole model.
/// Every rank gets the model without factors, biases and seen items.
Model train_into(Context& context, Interactions data, const TrainOptions& options,
                 const Destination& destination, const TrainObserver& observer = {}, Guidance guidance = {});

}  // namespace halfstep
