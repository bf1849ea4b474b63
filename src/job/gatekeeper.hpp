#pragma once

#include "halfstep/training_job.hpp"
#include "model/model_part.hpp"

namespace halfstep {

/// Holds a new model to a Gate. Every rank makes every call.
class Gatekeeper {
 public:
  /// Scores the older models at once, so that a fault in one is found before training, and none is kept.
  /// Each rank gives any part of the rows.
  Gatekeeper(Context& context, const Gate& gate, Interactions validation, int k,
             const Destination& destination, const JobObserver& voice);

  /// Throws Rejected, or returns how it did. `part` is as before afterwards.
  std::vector<Verdict> judge(ModelPart& part, const JobObserver& voice);

 private:
  struct Rival {
    std::string name;
    /// None for the baseline, which follows from the new model's data.
    std::optional<Metrics> metrics;
  };

  void add_rival(const std::string& folder, const Destination& destination, const JobObserver& voice);

  Context& context_;
  double margin_;
  Interactions rows_;
  int k_;
  std::vector<Rival> rivals_;
};

}  // namespace halfstep
