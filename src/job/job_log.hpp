#pragma once

#include "halfstep/training_job.hpp"

namespace halfstep {

/// Runs `job` with an observer that also appends each event to the file at `path`, and then the outcome.
/// A log that cannot be written is one warning. With an empty path it only runs the job.
TrainingResult logged(const Context& context, const std::string& path, const JobObserver& observer,
                      const std::function<TrainingResult(const JobObserver&)>& job);

}  // namespace halfstep
