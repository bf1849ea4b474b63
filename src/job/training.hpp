#pragma once

#include "base/stopwatch.hpp"
#include "halfstep/train.hpp"
#include "job/validation.hpp"

namespace halfstep {

/// One run of training, from interactions to each rank's part of the model. Every rank makes every call.
class Training {
 public:
  /// The observer, and the models that the guidance points to, must outlive it.
  Training(Context& context, Interactions data, const TrainOptions& given, const TrainObserver& observer,
           Guidance guidance);

  void continue_from(Model saved);
  /// Runs the iterations that are left, calling between() after each but the last, and completes `part`.
  void finish(const std::function<void()>& between);
  /// Runs them all, and validates only then. It leaves `part` without factors.
  Metrics score_at_end();
  /// Brings the factors and biases of `part` up to date: the latest, or with patience the best so far.
  void collect();
  void end_phase(const char* name) { observer_.on_phase(name, watch_.lap()); }

  ModelPart part;

 private:
  void merge(Interactions data, const TrainOptions& given);
  void shard(const TrainOptions& given);
  void start_warm(const Model& older);
  void iterate();
  void copy_factors();
  void warn_of_outcome() const;

  Context& context_;
  Communicator& ranks_;
  const TrainObserver& observer_;
  Guidance guidance_;
  Stopwatch watch_;
  Ratings ratings_;
  std::optional<Als> als_;
  std::optional<Validation> validation_;
};

/// Whether the model has all of `iterations`, or has gone `patience` of them without improving.
bool is_finished(const Model& model, int iterations, int patience);

}  // namespace halfstep
