#include "halfstep/train.hpp"

#include "als/als.hpp"
#include "als/memory_plan.hpp"
#include "als/resume.hpp"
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

/// One run of training, from interactions to each rank's part of the model.
class Training {
 public:
  Training(Context& context, Interactions data, const TrainOptions& given, const TrainObserver& observer)
      : ranks_(context.communicator()), observer_(observer) {
    const ValueKind values = std::ranges::max(gather_values(ranks_, data.values));
    TrainOptions resolved;
    collectively(ranks_, [&] { resolved = resolve_feedback(given, values); });
    observer.on_note(describe_feedback(given, resolved, values));
    agree_on_ids(ranks_, data);
    check_memory(context,
                 {data.users.size(), data.items.size(), sum_values<Offset>(ranks_, std::ssize(data.entries))},
                 resolved);
    ratings_ = merge_ratings(context, std::move(data), merge_rules(resolved));
    observer.on_note(describe_data(ratings_, resolved));
    end_phase("merge");

    const Als& als = als_.emplace(context, ratings_, resolved);
    if (context.device() == Device::kCuda && given.solver == Solver::kCg &&
        als.options().precision != given.precision) {
      observer.on_note(fmt::format("a confidence of {:g} is beyond 16 bits, so training is in float32",
                                   als.largest_coefficient()));
    }
    observer.on_note(describe_model(als.options()));
    part.options = als.options();
    part.mean = als.objective().mean;
    part.data = ratings_.summary;
    part.users.ids = ratings_.users;
    part.items.ids = ratings_.items;
    part.seen_offsets.assign(ratings_.user_counts.size() + 1, 0);
    std::partial_sum(ratings_.user_counts.begin(), ratings_.user_counts.end(), part.seen_offsets.begin() + 1);
    part.seen_items = std::move(ratings_.columns);
    ratings_.values = Array<float>();
    end_phase("shard");
  }

  void continue_from(Model saved) {
    als_->start_from(saved.users, saved.items);
    part.history = std::move(saved.history);
    observer_.on_note(fmt::format("resuming after iteration {}", part.history.size()));
  }

  /// Runs the iterations that are left, calling between() after each but the last, and collects the factors.
  void finish(const std::function<void()>& between) {
    for (auto number = static_cast<int>(part.history.size()); number < part.options.iterations;) {
      part.history.push_back(als_->iterate());
      part.history.back().iteration = ++number;
      observer_.on_iteration(part.history.back());
      if (number < part.options.iterations) between();
    }
    warn_of_outcome(*als_, part.history, observer_);
    end_phase("iterate");
    collect();
    end_phase("collect");
  }

  /// Brings the factors and biases of `part` up to date.
  void collect() {
    for (const auto& [axis, side] :
         {std::pair(Axis::kUsers, &part.users), std::pair(Axis::kItems, &part.items)}) {
      Side run = als_->shard(axis).collect(ranks_);
      side->factors = std::move(run.factors);
      side->bias = std::move(run.bias);
    }
  }

  void end_phase(const char* name) { observer_.on_phase(name, watch_.lap()); }

  ModelPart part;

 private:
  Communicator& ranks_;
  const TrainObserver& observer_;
  Stopwatch watch_;
  Ratings ratings_;
  std::optional<Als> als_;
};

}  // namespace

Model train(Context& context, Interactions data, const TrainOptions& options, const TrainObserver& observer) {
  const ThreadScope threads(context.threads());
  Training training(context, std::move(data), options, observer);
  training.finish([] {});
  return assemble(context.communicator(), std::move(training.part));
}

Model train_into(Context& context, Interactions data, const TrainOptions& options,
                 const Destination& destination, const TrainObserver& observer) {
  const ThreadScope threads(context.threads());
  Communicator& ranks = context.communicator();
  Checkpoints checkpoints(ranks, destination);
  Training training(context, std::move(data), options, observer);

  ResumePoint point = destination.resume
                          ? find_resume_point(ranks, training.part, destination, checkpoints, observer)
                          : ResumePoint();
  if (point.finished) {
    observer.on_note(fmt::format("{} is already finished", destination.folder.string()));
    return without_arrays({std::move(point.model.value())});
  }
  if (point.model) training.continue_from(std::move(*point.model));

  training.finish([&] {
    const Offset done = std::ssize(training.part.history);
    const bool stop = any_rank(ranks, observer.should_stop());
    if (!stop && (destination.checkpoint_every == 0 || done % destination.checkpoint_every != 0)) return;
    training.collect();
    const std::string folder = checkpoints.save(training.part);
    if (stop)
      throw Agreed<Stopped>(
          fmt::format("stopped after iteration {}, saved as {}; --resume continues", done, folder));
  });
  save_parts(ranks, training.part, destination.folder,
             point.owns_destination ? IfExists::kReplace : destination.if_exists);
  training.end_phase("save");
  return without_arrays(std::move(training.part));
}

}  // namespace halfstep
