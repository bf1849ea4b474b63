#pragma once

#include "halfstep/training_job.hpp"

namespace halfstep {

/// The stages that follow one training job. Every rank makes every call, in this order.
class Stages {
 public:
  /// Before training: fills in their inputs and outputs, and throws InputError for what would fail later.
  Stages(Context& context, std::vector<Stage> stages, const Source& data, const Destination& destination);

  /// Copies this rank's share of the training data for those that need it, since training uses it up.
  void keep(const Interactions& share);
  /// Once the model is saved. A stage whose output was made from this very model is left out.
  void run(const JobObserver& observer, TrainingResult& result) &&;

 private:
  void check_place(Stage& stage, const Source& data) const;
  [[nodiscard]] std::vector<StageResult> run_once(Stage stage, const JobObserver& observer) const;

  Context& context_;
  std::vector<Stage> stages_;
  std::filesystem::path model_;
};

}  // namespace halfstep
