#pragma once

#include <optional>

#include "model/checkpoints.hpp"

namespace halfstep {

/// Where a resumed job stands: the furthest of its newest checkpoint and the model at its destination.
struct ResumePoint {
  /// This rank's share, without seen items. None if the job starts afresh.
  std::optional<Model> model;
  /// Whether the destination holds this job's model, or what is left of a half-removed one, and whether that
  /// has all its iterations.
  bool owns_destination = false;
  bool finished = false;
};

/// `job` has the options that `given` resolved to, and its data's summary. Every rank calls it.
/// What is of other data or another objective is an InputError that names the change, unless the job may
/// overwrite. Then, and in a job that does not resume, the checkpoints are an older job's, and are removed.
ResumePoint find_resume_point(Communicator& ranks, const Model& job, const TrainOptions& given, int patience,
                              Checkpoints& checkpoints, const TrainObserver& observer);

}  // namespace halfstep
