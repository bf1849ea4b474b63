#include "halfstep/train.hpp"

#include "als/als.hpp"
#include "core/fail.hpp"
#include "core/stopwatch.hpp"
#include "model/model_part.hpp"

namespace halfstep {
namespace {

std::string describe_feedback(const TrainOptions& given, const TrainOptions& resolved, ValueKind values) {
  const char* reason = "as asked";
  if (!given.feedback) {
    switch (values) {
      case ValueKind::kNone: reason = "since there are no values"; break;
      case ValueKind::kCount: reason = "since the values are counts"; break;
      case ValueKind::kRating: reason = "since the values are ratings"; break;
    }
  }
  return fmt::format("{} feedback, {}", name_of(resolved.feedback.value()), reason);
}

std::string describe_data(const Ratings& ratings, const TrainOptions& resolved) {
  const DataSummary& data = ratings.summary;
  std::string text =
      fmt::format("{} users, {} items, {} entries", ratings.users.size(), ratings.items.size(), data.entries);
  if (data.duplicates > 0) {
    text +=
        fmt::format("; {} duplicates merged by {}", data.duplicates, name_of(resolved.duplicates.value()));
  }
  if (data.zeros > 0) text += fmt::format("; {} zeros dropped", data.zeros);
  return text;
}

std::string describe_model(const TrainOptions& options) {
  std::string text =
      fmt::format("{} factors, regularization {:g}", options.factors, options.regularization.value());
  if (options.alpha) text += fmt::format(", alpha {:.4g}", *options.alpha);
  return text + fmt::format(", {} precision", name_of(options.precision));
}

void warn_of_outcome(const Als& als, const std::vector<Iteration>& history, const TrainObserver& observer) {
  Offset rescued = 0;
  for (const Iteration& iteration : history) rescued += iteration.rescued_rows;
  if (rescued > 0)
    observer.on_note(
        fmt::format("{} row solves were beyond float32, and were done again in float64", rescued));

  const double largest_score = std::sqrt(double{als.shard(Axis::kUsers).summary.largest_squared_norm} *
                                         als.shard(Axis::kItems).summary.largest_squared_norm);
  if (!history.empty() &&
      largest_score < 1e-4 * (als.objective().implicit() ? 1 : als.largest_coefficient())) {
    observer.on_warning(fmt::format(
        "the factors have vanished: they move no score by more than {:.1e}. Lower --regularization",
        largest_score));
  }
}

ModelPart fit(Context& context, Interactions data, const TrainOptions& given, const TrainObserver& observer) {
  Communicator& ranks = context.communicator();
  Stopwatch watch;
  const ValueKind values = std::ranges::max(gather_values(ranks, data.values));
  TrainOptions resolved;
  collectively(ranks, [&] { resolved = resolve_feedback(given, values); });
  observer.on_note(describe_feedback(given, resolved, values));

  Ratings ratings = merge_ratings(context, std::move(data), merge_rules(resolved));
  observer.on_note(describe_data(ratings, resolved));
  observer.on_phase("merge", watch.lap());

  Als als(context, ratings, resolved);
  if (context.device() == Device::kCuda && given.solver == Solver::kCg &&
      als.options().precision != given.precision) {
    observer.on_note(fmt::format("a confidence of {:g} is beyond 16 bits, so training is in float32",
                                 als.largest_coefficient()));
  }
  observer.on_note(describe_model(als.options()));
  observer.on_phase("shard", watch.lap());

  ModelPart part;
  for (int number = 1; number <= resolved.iterations; ++number) {
    part.history.push_back(als.iterate());
    part.history.back().iteration = number;
    observer.on_iteration(part.history.back());
  }
  warn_of_outcome(als, part.history, observer);
  observer.on_phase("iterate", watch.lap());

  part.options = als.options();
  part.mean = als.objective().mean;
  part.data = ratings.summary;
  part.users = als.shard(Axis::kUsers).collect(ranks);
  part.items = als.shard(Axis::kItems).collect(ranks);
  part.users.ids = std::move(ratings.users);
  part.items.ids = std::move(ratings.items);
  part.seen_offsets.assign(ratings.user_counts.size() + 1, 0);
  std::partial_sum(ratings.user_counts.begin(), ratings.user_counts.end(), part.seen_offsets.begin() + 1);
  part.seen_items = std::move(ratings.columns);
  observer.on_phase("collect", watch.lap());
  return part;
}

}  // namespace

Model train(Context& context, Interactions data, const TrainOptions& options, const TrainObserver& observer) {
  const ThreadScope threads(context.threads());
  return assemble(context.communicator(), fit(context, std::move(data), options, observer));
}

Model train_into(Context& context, Interactions data, const TrainOptions& options,
                 const Destination& destination, const TrainObserver& observer) {
  const ThreadScope threads(context.threads());
  Communicator& ranks = context.communicator();
  on_first_rank(ranks, [&] { check_model_destination(destination.folder, destination.if_exists); });
  ModelPart part = fit(context, std::move(data), options, observer);
  const Stopwatch watch;
  save_parts(ranks, part, destination.folder, destination.if_exists);
  observer.on_phase("save", watch.seconds());
  return without_arrays(std::move(part));
}

}  // namespace halfstep
