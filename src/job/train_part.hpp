#pragma once

#include "job/training.hpp"
#include "model/checkpoints.hpp"

namespace halfstep {

/// What a whole job adds to train_into(). Every rank calls each.
struct JobHooks {
  /// Hears of saving the model and each checkpoint.
  OnProgress on_saving;
  /// Gets the options as resolved.
  std::function<Provenance(const TrainOptions&)> provenance;
  /// Gets the trained model before it is saved, and may throw.
  std::function<void(ModelPart&)> approve = [](ModelPart&) {};
  OnEvaluation on_evaluation;
};

/// train_into(), which gathers nothing: the result has the ids and seen offsets of this rank's run of users,
/// and the observer hears their row lengths alone.
ModelPart train_part_into(Context& context, Interactions data, const TrainOptions& options,
                          Checkpoints& checkpoints, const TrainObserver& observer, JobGuidance guidance,
                          const JobHooks& hooks);

}  // namespace halfstep
