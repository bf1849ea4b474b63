#pragma once

#include "als/memory_plan.hpp"
#include "halfstep/train.hpp"
#include "job/validation.hpp"

namespace halfstep {

/// A job's data, merged and sharded once, for any number of models to be trained on. Every rank makes every
/// call.
class TrainingSet {
 public:
  /// Merges the data. `validated_k` is the length of the lists that validation will need, or 0.
  /// The observer must outlive it. Of the users' row lengths, it hears only those of this rank's run.
  TrainingSet(Context& context, Interactions data, const TrainOptions& given, const TrainObserver& observer,
              int validated_k);

  /// Call it once, before the rest.
  void shard();
  /// Each rank gives any part of the rows.
  void hold_out(Interactions validation, const EvaluationOptions& options);

  /// Resolves options that differ from part.options only in what the shards do not depend on.
  /// Throws InputError if such a model cannot be trained.
  [[nodiscard]] TrainOptions resolve(const TrainOptions& options) const;
  /// A model at its random start, in the first placement that fits. No other may be left.
  /// Throws InputError if there is none.
  [[nodiscard]] std::unique_ptr<Als> start(const TrainOptions& resolved);

  /// No rating's distance from the mean, and no confidence, is larger.
  [[nodiscard]] float largest_coefficient(const TrainOptions& resolved) const;
  [[nodiscard]] const Shards& shards() const { return shards_.value(); }
  /// Null without held-out rows.
  [[nodiscard]] Validation* validation() { return validation_ ? &*validation_ : nullptr; }
  /// Frees the device. No Als may be left.
  void drop_shards() { shards_.reset(); }

  /// All of a model that follows from the data: its ids, seen items and baseline, and its options as far as
  /// resolve_feedback() takes them.
  ModelPart part;

 private:
  Context& context_;
  const TrainObserver& observer_;
  MemoryBudget memory_;
  JobSize size_{};
  /// Where the first model will want the shards.
  Home rows_ = Home::kDevice;
  Ratings ratings_;
  std::optional<Shards> shards_;
  std::optional<Validation> validation_;
};

}  // namespace halfstep
