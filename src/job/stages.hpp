#pragma once

#include <deque>

#include "halfstep/training_job.hpp"
#include "io/claim.hpp"

namespace halfstep {

/// The stages that follow one training job. Every rank makes every call, in this order.
class Stages {
 public:
  /// Before training: fills in their inputs, claims their outputs, and throws InputError for what would fail
  /// later.
  Stages(Context& context, std::vector<Stage> stages, const Source& data, const Destination& destination);

  /// Reads what the sequence stage will, and throws InputError as it would, or if there are no times.
  void check_events(const JobObserver& voice) const;
  /// Copies this rank's share of the training data for those that need it, since training uses it up.
  void keep(const Interactions& share);
  /// Once the model is saved. A stage whose output was made from this very model, with these options, is left
  /// out.
  void run(const JobObserver& observer, TrainingResult& result) &&;

 private:
  void claim_place(Stage& stage, const Source& data);
  [[nodiscard]] std::vector<StageResult> run_once(Stage stage, const JobObserver& observer) const;

  Context& context_;
  std::vector<Stage> stages_;
  std::filesystem::path model_;
  /// On rank 0.
  std::deque<Claim> claims_;
};

}  // namespace halfstep
