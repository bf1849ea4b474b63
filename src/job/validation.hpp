#pragma once

#include "als/als.hpp"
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
  Metrics measure(const Als& als);
  /// Of the factors that were last measured.
  Evaluation evaluate() { return evaluator_->evaluate(context_); }
  /// Of the factors that `part` has.
  Evaluation evaluate(const ModelPart& part);

 private:
  /// Both are this rank's runs.
  void take_factors(Side users, Side items);

  Context& context_;
  Model own_;
  Interactions test_;
  std::optional<Evaluator> evaluator_;
};

}  // namespace halfstep
