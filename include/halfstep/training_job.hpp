#pragma once

// What `halfstep train` and `halfstep tune` do, from checking the output's place to the last stage.
// Every rank makes each call.

#include "halfstep/query.hpp"
#include "halfstep/stage_jobs.hpp"
#include "halfstep/train.hpp"

namespace halfstep {

/// A model in memory that outlives the job, or else a folder, or neither.
struct OlderModel {
  std::string folder;
  const Model* model = nullptr;
};

/// What a new model must do on the validation data to be saved. If it fails, the job throws Rejected.
struct Gate {
  /// Each is "baseline" or a model's folder, which may be the destination.
  std::vector<std::string> must_beat;
  /// The share by which it may be worse.
  double margin = 0;
  /// It must have this share of each older model's entries.
  double least_data = 0;
};

/// How a new model did beside one of Gate::must_beat.
struct Verdict {
  std::string rival;
  /// "rmse" or "ndcg". A user whom a model lacks is its miss.
  std::string metric;
  double of_model = 0;
  double of_rival = 0;
  /// Of the validation data: those that neither model was trained on, or all if seen items are kept.
  Offset rows = 0;
};

struct TrainingJob {
  Source data;
  /// The folder gets the model, report.html and job.toml.
  Destination destination;
  TrainOptions options;
  /// Guidance describes these five.
  Source validation;
  int k = 10;
  int patience = 0;
  OlderModel warm_start;
  OlderModel align_to;
  /// They run in this order once the model is saved. A resumed job leaves out those that are done.
  std::vector<Stage> stages;
  /// Time spent on the job before the call, such as on making its Context. It counts as part of the start.
  double seconds_before = 0;
  Gate gate;
  /// A file that gets a JSON line for each event of the job, or empty.
  std::string log;
  /// As in Guidance. It holds for the gate too.
  bool keep_seen = false;
};

/// Searches for options, and trains the best on all the data. The folder's job.toml has them.
struct TuningJob {
  Source data;
  Destination destination;
  /// Of the first trial.
  TrainOptions options;
  TuneOptions search;
  std::vector<Stage> stages;
  double seconds_before = 0;
  /// Scores the trials, in place of a part of the data, and then the model.
  Source validation;
  Gate gate;
  std::string log;
};

struct TrainingResult {
  /// Without factors, biases, seen items and the users' ids, which no one rank may be able to hold.
  /// load_model() has them.
  Model model;
  Index users = 0;
  int ranks = 1;
  Device device = Device::kCpu;
  /// Of this rank's arrays.
  std::size_t peak_device_bytes = 0;
  /// As TrainObserver::on_placement has them.
  Placement placement = Placement::kResident;
  std::size_t received_bytes_per_iteration = 0;
  /// Until the model was saved, and the same by phase.
  double seconds = 0;
  std::vector<std::pair<std::string, double>> phases;
  /// Of a TuningJob.
  std::optional<Tuning> tuning;
  /// By their names. A stage that was already done has no results.
  std::vector<std::pair<std::string, std::vector<StageResult>>> stages;
  std::vector<Verdict> verdicts;
  /// Of the model on the validation data, if the job had any and trained.
  std::optional<Evaluation> validation;
};

TrainingResult run_job(Context& context, TrainingJob job, const JobObserver& observer = {});
TrainingResult run_job(Context& context, TuningJob job, const JobObserver& observer = {});

/// Adds to a job's log that it failed before run_job(), as for want of a GPU.
void log_failure(const std::string& log, const std::exception& error);

}  // namespace halfstep
