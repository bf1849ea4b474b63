#include "job/training_set.hpp"

#include "als/rating_scale.hpp"
#include "base/fail.hpp"
#include "base/host_memory.hpp"
#include "base/profiled.hpp"
#include "comm/collectives.hpp"
#include "job/intake.hpp"
#include "job/room_for_rows.hpp"

namespace halfstep {

TrainingSet::TrainingSet(Context& context, Interactions data, const TrainOptions& given,
                         const TrainObserver& observer, const Purpose& purpose)
    : context_(context),
      observer_(observer),
      memory_(context, context.communicator()),
      search_(purpose.search) {
  const Profiled profiled("merge");
  part.preparation = data.preparation;
  part.dropped = data.dropped;
  const Catalogues catalogues = std::move(data.catalogues);
  collectively(context.communicator(), [&] { check_chosen_columns(catalogues); });
  Intake intake = take_in(context, std::move(data), given, [&](Offset rows, const TrainOptions& options) {
    check_room_for_rows(context, rows, options);
  });
  part.options = resolve_scale(context.communicator(), intake.ratings, given, intake.options);
  ratings_ = std::move(intake.ratings);
  const Offset entries = ratings_.summary.entries;
  size_ = {intake.users,          ratings_.items.size(), entries, std::max(purpose.validated_k, 0),
           intake.rows - entries, purpose.older_models};
  size_.user_id_bytes = sum_values<Offset>(context.communicator(), std::ssize(ratings_.users.lines()));
  size_.item_id_bytes = std::ssize(ratings_.items.lines());
  std::ranges::for_each(intake.notes, observer.on_note);
  std::ranges::for_each(intake.warnings, observer.on_warning);
  observer.on_row_lengths(ratings_.user_counts, ratings_.item_counts);
  add_features(catalogues);
  rows_ = memory_.choose(size_, part.options).plan.rows;

  part.data = ratings_.summary;
  part.users.ids = std::move(ratings_.users);
  part.items.ids = std::move(ratings_.items);
  if (part.keeps_counts()) part.items.counts = ratings_.item_counts;
  swap_seen_items();
}

void TrainingSet::swap_seen_items() {
  part.seen_offsets.swap(ratings_.own.offsets);
  part.seen_items.swap(ratings_.own.indices);
}

void TrainingSet::add_features(const Catalogues& catalogues) {
  Communicator& ranks = context_.communicator();
  for (const Axis axis : {Axis::kUsers, Axis::kItems}) {
    const bool given = (axis == Axis::kUsers ? catalogues.users : catalogues.items) != nullptr;
    if (!any_rank(ranks, given)) continue;
    if (any_rank(ranks, !given)) throw Agreed<InputError>("every rank must be given the same features");
    const SideFeatures& own =
        features_.at(static_cast<std::size_t>(axis))
            .emplace(SideFeatures::add_to(ranks, ratings_, axis, catalogues, observer_));
    (axis == Axis::kUsers ? part.users : part.items).features = own.definition;
    (axis == Axis::kUsers ? size_.users : size_.items) = own.warm.rows + own.cold.rows;
    const DroppedRows& dropped = part.dropped;
    if (own.cold.rows > 0 &&
        (axis == Axis::kUsers ? dropped.heavy_users + dropped.light_users : dropped.light_items) > 0) {
      observer_.on_warning(fmt::format(
          "{0}s that the limits on entries dropped are placed by their features, if --{0}-features has them. "
          "Their rows do not count as seen; `recommend --block-pairs` keeps those out of lists",
          axis == Axis::kUsers ? "user" : "item"));
    }
    size_.described_rows += own.warm.rows + own.cold.rows;
    size_.features += own.definition.size();
    size_.feature_entries += std::ssize(own.warm.values) + std::ssize(own.cold.values);
  }
}

void TrainingSet::shard() {
  const Profiled profiled("shard");
  const Objective objective(part.options, part.data.mean_value);
  swap_seen_items();
  shards_ = make_shards(
      context_.backend(), context_.communicator(), ratings_,
      [&](float value) { return objective.encode(value); }, rows_);
  if (const auto& users = features_of(Axis::kUsers))
    shards_->items.columns = static_cast<Index>(users->warm.rows);
  if (const auto& items = features_of(Axis::kItems))
    shards_->users.columns = static_cast<Index>(items->warm.rows);
  part.mean = objective.mean;
  swap_seen_items();
  item_counts_ = std::move(ratings_.item_counts);
  ratings_ = {};
  // Merging and sharding have freed many blocks that are too small for training's arrays to reuse.
  return_freed_memory();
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
    weights_.emplace(context_.backend(), ranks, shards_.value(),
                     search_ ? DegreeWeights::Use::kAgain : DegreeWeights::Use::kOnce);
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
  Regressions regressions;
  collectively(ranks, [&] {
    for (Shard* shard : {&shards_.value().users, &shards_->items}) shard->move_to(choice.plan.rows);
    for (const Axis axis : {Axis::kUsers, Axis::kItems}) {
      if (const auto& own = features_of(axis))
        regressions.at(static_cast<std::size_t>(axis)) =
            std::make_unique<Regression>(context_, *own, shards()[axis].layout, resolved);
    }
  });
  auto als = std::make_unique<Als>(Worker::of(context_), *shards_, part.users.ids, part.items.ids, resolved,
                                   choice.plan, std::move(regressions));
  observer_.on_placement(choice.plan.placement,
                         std::ranges::max(gather_values(ranks, als->received_bytes())));
  return als;
}

Side TrainingSet::collect(Als& als, Axis axis, const TrainOptions& resolved) const {
  Side run = als.factors(axis).collect(context_.communicator());
  if (features_of(axis)) {
    run.features = als.features(axis);
    place_cold_rows(run, axis, resolved);
  }
  if (axis == Axis::kItems) scale_items(run, resolved);
  return run;
}

void TrainingSet::place_cold_rows(Side& run, Axis axis, const TrainOptions& resolved) const {
  const SideFeatures& all = features_of(axis).value();
  const Side means = prior_means(run.features.value(), all.cold, resolved);
  const Offset factors = resolved.factors;
  const std::span<const Index> cuts = shards()[axis].layout.cuts().subspan(context_.rank(), 2);
  parallel_for(std::ssize(all.cold_rows), kRowBlock, [&](Offset i) {
    if (all.cold_rows[i] < cuts[0] || all.cold_rows[i] >= cuts[1]) return;
    const Offset row = all.cold_rows[i] - cuts[0];
    std::copy_n(&means.factors[i * factors], factors, &run.factors[row * factors]);
    if (resolved.bias) run.bias[row] = means.bias[i];
  });
}

void TrainingSet::scale_items(Side& run, const TrainOptions& resolved) const {
  if (!run.unscaled.empty()) run.factors = std::exchange(run.unscaled, {});
  const Index first = shards().items.layout.cuts()[context_.rank()];
  scale_by_popularity(run, std::span(item_counts_).subspan(first, run.factors.size() / resolved.factors),
                      resolved, part.degrees);
}

Metrics TrainingSet::measure(Als& als, const TrainOptions& resolved, Side* items) {
  const Profiled profiled("validate");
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
