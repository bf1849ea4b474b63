#pragma once

#include "halfstep/train.hpp"
#include "model/model_part.hpp"
#include "query/evaluator.hpp"

namespace halfstep {

/// Scores a model in training on held-out rows. Each rank scores its run of users.
/// Every rank makes every call.
class Validation {
 public:
  /// `test` is any part of the rows.
  Validation(Context& context, const ModelPart& part, Interactions test, const EvaluationOptions& options);

  [[nodiscard]] const Evaluator& evaluator() const { return *evaluator_; }
  /// Says what is scored and what is left out.
  void announce(const Metrics& baseline, const TrainObserver& observer) const;
  /// Frees the factors that were last measured. Call it before collecting the next.
  void forget();
  /// Both are this rank's runs, of so many factors.
  Metrics measure(Side users, const Side& items, int factors);
  /// These two keep the users that were last measured.
  Metrics measure(const Side& items);
  Evaluation evaluate(const Side& items);
  /// Of the factors that `part` has.
  Evaluation evaluate(const ModelPart& part);

 private:
  void take_items(const Side& run);

  Context& context_;
  Model own_;
  Interactions test_;
  std::optional<Evaluator> evaluator_;
};

}  // namespace halfstep
