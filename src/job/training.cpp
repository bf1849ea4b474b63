#include "job/training.hpp"

#include "als/memory_plan.hpp"
#include "base/fail.hpp"
#include "linalg/align.hpp"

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

void check_guidance(const Guidance& guidance, const TrainOptions& options) {
  if (guidance.patience < 0) refuse("--patience must not be negative");
  if (guidance.patience > 0 && !guidance.validation) refuse("--patience needs --validation");
  for (const auto& [flag, older] :
       {std::pair("--warm-start", guidance.warm_start), std::pair("--align-to", guidance.align_to)}) {
    if (older == nullptr) continue;
    if (older->kind() != ModelKind::kAls)
      refuse("{} needs a model of kind als, not {}", flag, name_of(older->kind()));
    if (older->options.factors != options.factors)
      refuse("the model of {} has {} factors, and --factors is {}", flag, older->options.factors,
             options.factors);
  }
}

}  // namespace

bool is_finished(const Model& model, int iterations, int patience) {
  const Offset done = std::ssize(model.history);
  return done >= iterations ||
         (patience > 0 && model.kept_iteration > 0 && done - model.kept_iteration >= patience);
}

Training::Training(Context& context, Interactions data, const TrainOptions& given,
                   const TrainObserver& observer, Guidance guidance)
    : context_(context), ranks_(context.communicator()), observer_(observer), guidance_(std::move(guidance)) {
  merge(std::move(data), given);
  end_phase("merge");
  shard(given);
  if (guidance_.warm_start != nullptr) start_warm(*guidance_.warm_start);
  if (guidance_.validation) {
    const Evaluator& evaluator =
        validation_.emplace(context, part, ratings_.first_user, std::move(*guidance_.validation), guidance_.k)
            .evaluator();
    part.baseline = evaluator.of_baseline();
    const Evaluation& counts = evaluator.counts();
    observer.on_note(fmt::format(
        "validating on {} users, where the baseline has {}. Rows of unknown users: {}; of unknown items: {}",
        counts.users, part.baseline->summary(), counts.unknown_user_rows, counts.unknown_item_rows));
  }
  end_phase("shard");
}

void Training::merge(Interactions data, const TrainOptions& given) {
  const ValueKind values = std::ranges::max(gather_values(ranks_, data.values));
  collectively(ranks_, [&] {
    part.options = resolve_feedback(given, values);
    check_guidance(guidance_, given);
  });
  observer_.on_note(describe_feedback(given, part.options, values));
  agree_on_ids(ranks_, data);
  check_memory(context_,
               {data.users.size(), data.items.size(), sum_values<Offset>(ranks_, std::ssize(data.entries)),
                guidance_.validation ? std::max(guidance_.k, 0) : 0},
               part.options);
  ratings_ = merge_ratings(context_, std::move(data), merge_rules(part.options));
  observer_.on_note(describe_data(ratings_, part.options));
  collectively(ranks_, [&] {
    const Model* older = guidance_.align_to;
    if (older != nullptr && std::ranges::max(ratings_.items.rows_in(older->items.ids)) < 0)
      refuse("the model of --align-to has none of these items");
  });
  observer_.on_row_lengths(ratings_.user_counts, ratings_.item_counts);
}

void Training::shard(const TrainOptions& given) {
  const Als& als = als_.emplace(context_, ratings_, part.options);
  if (storage_for(given, context_.device()) != storage_for(als.options(), context_.device())) {
    observer_.on_note(fmt::format("a confidence of {:g} is beyond 16 bits, so training is in float32",
                                  als.largest_coefficient()));
  }
  observer_.on_note(describe_model(als.options()));
  part.options = als.options();
  part.mean = als.objective().mean;
  part.data = ratings_.summary;
  part.users.ids = ratings_.users;
  part.items.ids = ratings_.items;
  part.seen_offsets.assign(ratings_.user_counts.size() + 1, 0);
  std::partial_sum(ratings_.user_counts.begin(), ratings_.user_counts.end(), part.seen_offsets.begin() + 1);
  part.seen_items = std::move(ratings_.columns);
  ratings_.values = Array<float>();
}

void Training::start_warm(const Model& older) {
  const auto known = [](const Ids& ids, const Side& side) {
    return ids.size() - std::ranges::count(ids.rows_in(side.ids), -1);
  };
  const Offset users = known(ratings_.users, older.users);
  const Offset items = known(ratings_.items, older.items);
  observer_.on_note(fmt::format("{} users and {} items start from the older model", users, items));
  if (items == 0) observer_.on_warning("the model of --warm-start has none of these items");
  als_->start_from(older.users, older.items);
}

void Training::continue_from(Model saved) {
  als_->start_from(saved.users, saved.items);
  part.history = std::move(saved.history);
  // Its factors are those of the iteration that it kept, so the later ones are run again.
  if (saved.kept_iteration > 0) part.history.resize(saved.kept_iteration);
  if (guidance_.patience > 0 && !part.history.empty()) {
    part.history.back().validation = validation_->measure(*als_);
    part.kept_iteration = part.history.back().iteration;
    copy_factors();
  }
  observer_.on_note(fmt::format("resuming after iteration {}", part.history.size()));
}

void Training::iterate() {
  Iteration& latest = part.history.emplace_back(als_->iterate());
  latest.iteration = static_cast<int>(part.history.size());
  if (validation_) latest.validation = validation_->measure(*als_);
  if (guidance_.patience > 0 &&
      (part.kept_iteration == 0 || latest.validation->merit() > part.kept().validation->merit())) {
    part.kept_iteration = latest.iteration;
    copy_factors();
  }
  observer_.on_iteration(latest);
}

void Training::finish(const std::function<void()>& between) {
  const auto finished = [&] { return is_finished(part, part.options.iterations, guidance_.patience); };
  while (!finished()) {
    iterate();
    if (!finished()) between();
  }
  if (part.kept_iteration > 0)
    observer_.on_note(fmt::format("keeping iteration {} of {}, the best on the validation data",
                                  part.kept_iteration, part.history.size()));
  warn_of_outcome();
  end_phase("iterate");
  collect();
  als_.reset();
  if (guidance_.align_to != nullptr)
    observer_.on_note(align_parts(context_, ranks_, part, *guidance_.align_to).summary());
  end_phase("collect");
}

Metrics Training::score_at_end() {
  for (int i = 0; i < part.options.iterations; ++i) als_->iterate();
  return validation_.value().measure(*als_);
}

void Training::collect() {
  if (part.kept_iteration == 0) copy_factors();
}

void Training::copy_factors() {
  for (const auto& [axis, side] :
       {std::pair(Axis::kUsers, &part.users), std::pair(Axis::kItems, &part.items)}) {
    Side run = als_->shard(axis).collect(ranks_);
    side->factors = std::move(run.factors);
    side->bias = std::move(run.bias);
  }
}

void Training::warn_of_outcome() const {
  if (part.history.empty()) return;
  Offset rescued = 0;
  for (const Iteration& iteration : part.history) rescued += iteration.rescued_rows;
  if (rescued > 0)
    observer_.on_note(
        fmt::format("{} row solves were beyond float32, and were done again in float64", rescued));

  const double largest_score = std::sqrt(double{als_->shard(Axis::kUsers).summary.largest.squared_norm} *
                                         als_->shard(Axis::kItems).summary.largest.squared_norm);
  if (largest_score < 1e-4 * (als_->objective().implicit() ? 1 : als_->largest_coefficient())) {
    observer_.on_warning(fmt::format(
        "the factors have vanished: they move no score by more than {:.1e}. Lower --regularization",
        largest_score));
  }
  if (const std::optional<Metrics>& own = part.kept().validation;
      own && part.baseline && own->merit() < part.baseline->merit()) {
    observer_.on_warning(
        fmt::format("the model loses to the baseline on the validation data: {} against {}. `halfstep tune` "
                    "searches for better options",
                    own->summary(), part.baseline->summary()));
  }
}

}  // namespace halfstep
