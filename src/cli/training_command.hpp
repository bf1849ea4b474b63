#pragma once

#include "base/stopwatch.hpp"
#include "cli/json.hpp"
#include "job/report.hpp"
#include "halfstep/train.hpp"

namespace halfstep::cli {

/// What `train` and `tune` share: reading the data, fitting and saving a model, and reporting on it.
class TrainingCommand : public Command {
 protected:
  TrainingCommand(std::string command_name, std::string command_summary);
  /// Call it after adding the command's own options.
  void add_shared_options(Session& session);

  /// First checks all that can be checked without the data.
  Interactions read(Session& session);
  /// Returns the model without its arrays.
  Model fit(Session& session, Interactions interactions, Guidance guidance);
  /// Writes report.html beside the model, and returns the JSON result.
  Json conclude(Session& session, const Model& model);
  void end_phase(const std::string& phase) { report.phases.emplace_back(phase, watch_.lap()); }

  std::vector<std::string> data;
  std::string output;
  bool overwrite = false;
  /// With a checkpoint, which only a command that can resume has a use for.
  bool stops_on_signals = false;
  std::string checkpoint_dir;
  Destination destination;
  TrainOptions training;
  Report report;

 private:
  Stopwatch whole_;
  Stopwatch watch_;
};

}  // namespace halfstep::cli
