#pragma once

#include "als/als.hpp"
#include "als/degree_weights.hpp"
#include "als/memory_plan.hpp"
#include "halfstep/train.hpp"
#include "job/validation.hpp"

namespace halfstep {

/// A job's data, merged and sharded once, for any number of models to be trained on. Every rank makes every
/// call.
class TrainingSet {
 public:
  /// What a job does beside training one model, which takes memory.
  struct Purpose {
    /// The length of the lists that validation will need, or 0.
    int validated_k = 0;
    /// Whose items it will hold.
    int older_models = 0;
    bool search = false;
  };

  /// Merges the data.
  /// The observer must outlive it. Of the users' row lengths, it hears only those of this rank's run.
  TrainingSet(Context& context, Interactions data, const TrainOptions& given, const TrainObserver& observer,
              const Purpose& purpose);

  /// Call it once, before the rest.
  void shard();
  /// Each rank gives any part of the rows.
  void hold_out(Interactions validation, const EvaluationOptions& options);

  /// Resolves options that differ from part.options only in what merging and sharding do not depend on, and
  /// weighs the shards for them. No Als may be left. Throws InputError if such a model cannot be trained.
  [[nodiscard]] TrainOptions resolve(const TrainOptions& options);
  /// A model at its random start, in the first placement that fits. No other may be left.
  /// Throws InputError if there is none.
  [[nodiscard]] std::unique_ptr<Als> start(const TrainOptions& resolved);

  /// This rank's run of a side as a model has it, without the ids and the counts.
  [[nodiscard]] Side collect(Als& als, Axis axis, const TrainOptions& resolved) const;
  /// Takes such a run of the items from one popularity power to the options'.
  void scale_items(Side& run, const TrainOptions& resolved) const;

  /// On the held-out rows. It leaves the run of the items in `items`, if that is given.
  Metrics measure(Als& als, const TrainOptions& resolved, Side* items = nullptr);

  /// No rating's distance from the mean, and no confidence, is larger.
  [[nodiscard]] float largest_coefficient(const TrainOptions& resolved) const;
  [[nodiscard]] const Shards& shards() const { return shards_.value(); }
  [[nodiscard]] bool has_features() const { return features_[0] || features_[1]; }
  /// Null without held-out rows.
  [[nodiscard]] Validation* validation() { return validation_ ? &*validation_ : nullptr; }
  /// Frees the device. No Als may be left.
  void drop_shards() {
    weights_.reset();
    shards_.reset();
  }

  /// All of a model that follows from the data: its ids, seen items and baseline, and its options as far as
  /// resolve_feedback() takes them.
  ModelPart part;

 private:
  void add_features(const Catalogues& catalogues);
  /// Between `part` and the ratings, which borrow them for sharding. They stay where they lie in memory.
  void swap_seen_items();
  void place_cold_rows(Side& run, Axis axis, const TrainOptions& resolved) const;
  [[nodiscard]] const std::optional<SideFeatures>& features_of(Axis axis) const {
    return features_.at(static_cast<std::size_t>(axis));
  }

  Context& context_;
  const TrainObserver& observer_;
  MemoryBudget memory_;
  bool search_;
  JobSize size_{};
  /// Where the first model will want the shards.
  Home rows_ = Home::kDevice;
  Ratings ratings_;
  Array<Offset> item_counts_;
  std::array<std::optional<SideFeatures>, 2> features_;
  std::optional<Shards> shards_;
  std::optional<DegreeWeights> weights_;
  std::optional<Validation> validation_;
};

}  // namespace halfstep
