#pragma once

#include <optional>

#include "model/checkpoints.hpp"

namespace halfstep {

/// Where a resumed job stands: the furthest of its newest checkpoint and the model at its destination.
struct ResumePoint {
  /// This rank's share, without seen items. None if the job starts afresh.
  std::optional<Model> model;
  /// Whether the destination holds this job's model, and whether that has all its iterations.
  bool owns_destination = false;
  bool finished = false;
};

/// `job` has the job's resolved options and its data's summary. Every rank calls it.
/// Throws InputError, naming what changed, if what it finds is of other data or another objective.
ResumePoint find_resume_point(Communicator& ranks, const Model& job, int patience,
                              const Destination& destination, Checkpoints& checkpoints,
                              const TrainObserver& observer);

}  // namespace halfstep
