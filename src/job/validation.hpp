#pragma once

#include "als/als.hpp"
#include "model/model_part.hpp"
#include "query/evaluator.hpp"

namespace halfstep {

/// Scores a model in training on held-out rows. Each rank scores its run of users.
/// Every rank makes every call.
class Validation {
 public:
  /// `test` is any part of the rows.
  Validation(Context& context, const ModelPart& part, Interactions test, int k);

  [[nodiscard]] const Evaluator& evaluator() const { return *evaluator_; }
  Metrics measure(const Als& als);

 private:
  Context& context_;
  Model own_;
  Interactions test_;
  std::optional<Evaluator> evaluator_;
};

}  // namespace halfstep
