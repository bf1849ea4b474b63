#pragma once

#include "base/stopwatch.hpp"
#include "halfstep/option_tables.hpp"
#include "job/gatekeeper.hpp"
#include "job/report.hpp"
#include "job/stages.hpp"
#include "job/train_part.hpp"

namespace halfstep {

/// The steps that training and tuning share. Every rank makes every call, in this order.
class JobRun {
 public:
  /// Runs steps(run) and then the stages, with the job's log. First it checks all that can be checked without
  /// the data, and claims the outputs. A TuningJob comes as the TrainingJob that it ends with.
  static TrainingResult of(Context& context, TrainingJob& job, const JobObserver& observer,
                           const std::function<void(JobRun&)>& steps);

  /// Also reads the validation data, into `validation`.
  Interactions read(std::optional<Interactions>& validation);
  /// Trains and saves the model with the job's options as they are now, and writes its report.
  void fit(Interactions data, JobGuidance guidance);

  // These two may come at any time.
  void end_phase(const std::string& phase);
  /// The report shows it too.
  void warn(const std::string& text);

  const JobObserver voice;
  TrainingResult result;
  Provenance provenance;

 private:
  JobRun(Context& context, TrainingJob& job, const JobObserver& observer);

  TrainObserver train_observer(int iterations);
  Provenance provenance_for(const TrainOptions& resolved);
  void write_report();

  Context& context_;
  TrainingJob& job_;
  Stopwatch phase_watch_;
  Checkpoints checkpoints_;
  Stages stages_;
  Gatekeeper gate_;
  Report report_;
};

}  // namespace halfstep
