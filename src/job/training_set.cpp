#include "job/training_set.hpp"

#include <malloc.h>

#include "als/rating_scale.hpp"
#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "job/intake.hpp"
#include "job/room_for_rows.hpp"

namespace halfstep {

TrainingSet::TrainingSet(Context& context, Interactions data, const TrainOptions& given,
                         const TrainObserver& observer, const Purpose& purpose)
    : context_(context), observer_(observer), memory_(context, context.communicator()), search_(purpose.search) {
  part.preparation = data.preparation;
  part.dropped = data.dropped;
  Intake intake = take_in(context, std::move(data), given, [&](Offset rows, const TrainOptions& options) {
    check_room_for_rows(context, rows, options);
  });
  part.options = resolve_scale(context.communicator(), intake.ratings, given, intake.options);
  ratings_ = std::move(intake.ratings);
  const Offset entries = ratings_.summary.entries;
  size_ = {intake.users, ratings_.items.size(), entries, std::max(purpose.validated_k, 0), intake.rows - entries, purpose.older_models};
  rows_ = memory_.choose(size_, part.options).plan.rows;
  std::ranges::for_each(intake.notes, observer.on_note);
  std::ranges::for_each(intake.warnings, observer.on_warning);
  observer.on_row_lengths(ratings_.user_counts, ratings_.item_counts);

  part.data = ratings_.summary;
  part.users.ids = std::move(ratings_.users);
  part.items.ids = std::move(ratings_.items);
  if (part.keeps_counts()) part.items.counts = ratings_.item_counts;
}

void TrainingSet::shard() {
  const Objective objective(part.options, part.data.mean_value);
  shards_ = make_shards(
      context_.backend(), context_.communicator(), ratings_,
      [&](float value) { return objective.encode(value); }, rows_);
  part.mean = objective.mean;
  part.seen_offsets = std::move(ratings_.own.offsets);
  part.seen_items = std::move(ratings_.own.indices);
  item_counts_ = std::move(ratings_.item_counts);
  ratings_ = {};
  // Merging and sharding have freed many blocks that are too small for training's arrays to reuse.
  malloc_trim(0);
}

void TrainingSet::hold_out(Interactions validation, const EvaluationOptions& options) {
  part.baseline =
      validation_.emplace(context_, part, std::move(validation), options).evaluator().of_baseline();
  validation_->announce(*part.baseline, observer_);
}

TrainOptions TrainingSet::resolve(const TrainOptions& options) {
  Communicator& ranks = context_.communicator();
  collectively(ranks, [&] { validate(options); });
  if (!weights_ && options.feedback == Feedback::kImplicit && (search_ || options.weighs_by_degree())) {
    weights_.emplace(context_.backend(), ranks, shards_.value(), search_ ? DegreeWeights::Use::kAgain : DegreeWeights::Use::kOnce);
  }
  if (weights_) part.degrees = weights_->apply(options);
  TrainOptions resolved;
  collectively(ranks, [&] { resolved = resolve_weights(options, shards_.value(), context_.device()); });
  return resolved;
}

std::unique_ptr<Als> TrainingSet::start(const TrainOptions& resolved) {
  Communicator& ranks = context_.communicator();
  const MemoryBudget::Choice choice = memory_.choose(size_, resolved);
  observer_.on_note("placement: " + choice.description);
  collectively(ranks, [&] {
    for (Shard* shard : {&shards_.value().users, &shards_->items}) shard->move_to(choice.plan.rows);
  });
  auto als = std::make_unique<Als>(Worker::of(context_), *shards_, part.users.ids, part.items.ids, resolved,
                                   choice.plan);
  observer_.on_placement(choice.plan.placement,
                         std::ranges::max(gather_values(ranks, als->received_bytes())));
  return als;
}

Side TrainingSet::collect(Als& als, Axis axis, const TrainOptions& resolved) const {
  Side run = als.factors(axis).collect(context_.communicator());
  if (axis == Axis::kItems) scale_items(run, resolved);
  return run;
}

void TrainingSet::scale_items(Side& run, const TrainOptions& resolved) const {
  if (!run.unscaled.empty()) run.factors = std::exchange(run.unscaled, {});
  const Index first = shards().items.layout.cuts()[context_.rank()];
  scale_by_popularity(run, std::span(item_counts_).subspan(first, run.factors.size() / resolved.factors), resolved, part.degrees);
}

Metrics TrainingSet::measure(Als& als, const TrainOptions& resolved, Side* items) {
  validation_.value().forget();
  Side run = collect(als, Axis::kItems, resolved);
  const Metrics metrics = validation_->measure(collect(als, Axis::kUsers, resolved), run, resolved.factors);
  if (items != nullptr) *items = std::move(run);
  return metrics;
}

float TrainingSet::largest_coefficient(const TrainOptions& resolved) const {
  return Objective(resolved, part.mean).largest_coefficient(shards_.value().largest_value);
}

}  // namespace halfstep
