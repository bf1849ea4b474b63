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
  std::vector<Verdict> judge(ModelPart& part, Interactions rows, int k) const;

 private:
  /// The folder to use for it, if any.
  [[nodiscard]] std::optional<std::string> find_rival(const std::string& folder,
                                                      const Destination& destination) const;
  /// For what the validation rows cannot show, if they were drawn from the same faulty file.
  void compare_data(const Model& share, const Model& older, const std::string& rival) const;
  /// `rows` are new to `share`.
  [[nodiscard]] Verdict compare(const Model& share, const std::string& rival, Interactions rows, int k) const;

  Context& context_;
  const JobObserver& voice_;
  double margin_;
  double least_data_;
  std::vector<std::string> rivals_;
};

}  // namespace halfstep
