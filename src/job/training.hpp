#pragma once

#include "als/loss_watch.hpp"
#include "base/stopwatch.hpp"
#include "halfstep/train.hpp"
#include "job/training_set.hpp"

namespace halfstep {

struct JobGuidance : Guidance {
  explicit JobGuidance(Guidance given) : Guidance(std::move(given)) {}

  /// If set, `warm_start` points to it, and it is this rank's share of that model. It is freed once used.
  std::unique_ptr<Model> warm_share;
  /// The most that are loaded at once beside those above: to resume from, or for the gate.
  int further_models = 0;
};

using OnEvaluation = std::function<void(const Evaluation&)>;

/// One run of training, from interactions to each rank's part of the model. Every rank makes every call.
class Training {
 public:
  /// Merges the data, which gives `part` its ids and seen items.
  /// The observer, and the models that the guidance points to, must outlive it.
  Training(Context& context, Interactions data, const TrainOptions& given, const TrainObserver& observer,
           JobGuidance guidance);

  /// Shards the data and starts the model. Call it once, before the rest.
  void start();
  /// For a job that find_resume_point() lets go on at another rating scale. Call it before continue_from().
  void keep_objective_of(const Model& saved);
  /// `saved` is this rank's share.
  void continue_from(Model saved);
  /// Runs the iterations that are left, calling between() after each but the last, and completes `part`.
  /// `on_evaluation`, if set, hears all about the finished model on any validation data.
  void finish(const std::function<void()>& between, const OnEvaluation& on_evaluation = {});
  /// Brings the factors and biases of `part` up to date: the latest, or with patience the best so far.
  void collect();
  void end_phase(const char* name) { observer_.on_phase(name, watch_.lap()); }

 private:
  void start_from(const Model& model);
  void start_warm(const Model& older);
  void iterate();
  void copy_factors();
  void warn_of_outcome() const;

  Context& context_;
  Communicator& ranks_;
  const TrainObserver& observer_;
  Stopwatch watch_;
  JobGuidance guidance_;
  TrainingSet set_;
  std::unique_ptr<Als> als_;
  std::optional<LossWatch> losses_;

 public:
  ModelPart& part;
};

/// Whether the model has all of `iterations`, or has gone `patience` of them without improving.
bool is_finished(const Model& model, int iterations, int patience);

}  // namespace halfstep
