#pragma once

#include "halfstep/training_job.hpp"
#include "model/model_part.hpp"

namespace halfstep {

/// Holds a new model to a Gate. Every rank makes every call.
class Gatekeeper {
 public:
  /// Checks the older models, so that a fault in one is found before any work. The voice must outlive it.
  Gatekeeper(Context& context, const Gate& gate, const Destination& destination, const JobObserver& voice);

  /// Throws Rejected, or returns how it did. Each rank gives any part of the rows. `part` is left as it was.
  std::vector<Verdict> judge(ModelPart& part, Interactions rows, const EvaluationOptions& options) const;

 private:
  /// The folder to use for it, if any.
  [[nodiscard]] std::optional<std::string> find_rival(const std::string& folder,
                                                      const Destination& destination) const;
  /// For what the validation rows cannot show, if they were drawn from the same faulty file.
  void compare_data(const Model& share, const Model& older, const std::string& rival) const;
  /// Deals the rows to the ranks of their users. Unless seen items are kept, it drops those that the model
  /// was trained on: it could not list them, and would predict them too well. Returns how many are left in
  /// all.
  Offset keep_scorable(const Model& share, const std::string& name, Interactions& rows, bool keep_seen) const;
  /// `share` can be scored on all the `rows`.
  [[nodiscard]] Verdict compare(const Model& share, const std::string& rival, Interactions rows,
                                const EvaluationOptions& options) const;

  Context& context_;
  const JobObserver& voice_;
  double margin_;
  double least_data_;
  std::vector<std::string> rivals_;
};

}  // namespace halfstep
