#pragma once

#include "base/stopwatch.hpp"
#include "job/report.hpp"
#include "job/stages.hpp"
#include "job/training.hpp"

namespace halfstep {

/// The steps that training and tuning share. Every rank makes every call, in this order.
class JobRun {
 public:
  /// The observer must outlive it.
  JobRun(Context& context, Destination destination, double seconds_before, const JobObserver& observer);

  /// First checks all that can be checked without the data.
  Interactions read(Source& data, const TrainOptions& options, std::vector<Stage> stages);
  /// Trains and saves the model, and writes its report.
  void fit(Interactions data, const TrainOptions& options, JobGuidance guidance);
  TrainingResult run_stages() &&;

  // These two may come at any time.
  void end_phase(const std::string& phase);
  /// The report shows it too.
  void warn(const std::string& text);

  const JobObserver voice;
  TrainingResult result;

 private:
  TrainObserver train_observer(int iterations);
  void write_report();

  Context& context_;
  const JobObserver& observer_;
  Destination destination_;
  double seconds_before_;
  Stopwatch phase_watch_;
  std::optional<Stages> stages_;
  Report report_;
};

}  // namespace halfstep
