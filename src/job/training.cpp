#include "job/training.hpp"

#include "base/fail.hpp"
#include "base/profiled.hpp"
#include "comm/collectives.hpp"
#include "linalg/align.hpp"
#include "model/model_share.hpp"

namespace halfstep {
namespace {

std::string describe_model(const TrainOptions& options) {
  std::string text =
      fmt::format("{} factors, regularization {:g}", options.factors, options.regularization.value());
  if (options.rating_scale) text += fmt::format(", rating scale {:g}", *options.rating_scale);
  if (options.alpha) text += fmt::format(", alpha {:.4g}", *options.alpha);
  if (options.weighs_by_degree()) {
    text += fmt::format(", powers {:g} of users, {:g} of items and {:g} of popularity", options.user_power,
                        options.item_power, options.popularity_power);
  }
  if (options.nonnegative) text += ", non-negative";
  return text + fmt::format(", {} precision", name_of(options.precision));
}

void check_guidance(const Guidance& guidance, const TrainOptions& options) {
  if (guidance.patience < 0) refuse("--patience must not be negative");
  if (guidance.patience > 0 && !guidance.validation) refuse("--patience needs --validation");
  if (guidance.keep_seen && !guidance.validation) refuse("--keep-seen needs --validation");
  if (guidance.align_to != nullptr && options.nonnegative)
    refuse("--align-to cannot go with --nonnegative: a rotation would not keep the factors non-negative");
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

int older_models_of(const JobGuidance& guidance) {
  return (guidance.warm_start != nullptr ? 1 : 0) + (guidance.align_to != nullptr ? 1 : 0) +
         guidance.further_models;
}

JobGuidance checked(Communicator& ranks, JobGuidance guidance, const TrainOptions& options) {
  collectively(ranks, [&] {
    validate(options);
    check_guidance(guidance, options);
  });
  return guidance;
}

}  // namespace

bool is_finished(const Model& model, int iterations, int patience) {
  const Offset done = std::ssize(model.history);
  return done >= iterations ||
         (patience > 0 && model.kept_iteration > 0 && done - model.kept_iteration >= patience);
}

Training::Training(Context& context, Interactions data, const TrainOptions& given,
                   const TrainObserver& observer, JobGuidance guidance)
    : context_(context),
      ranks_(context.communicator()),
      observer_(observer),
      guidance_(checked(ranks_, std::move(guidance), given)),
      set_(context, std::move(data), given, observer,
           {guidance_.validation ? guidance_.k : 0, older_models_of(guidance_)}),
      part(set_.part) {
  collectively(ranks_, [&] {
    const Model* older = guidance_.align_to;
    if (older != nullptr && std::ranges::max(part.items.ids.rows_in(older->items.ids)) < 0)
      refuse("the model of --align-to has none of these items");
  });
  end_phase("merge");
}

void Training::start() {
  const Storage asked = storage_for(part.options, context_.device());
  set_.shard();
  part.options = set_.resolve(part.options);
  if (asked != storage_of(part.options.precision)) {
    observer_.on_note(fmt::format("a confidence of {:g} is beyond 16 bits, so training is in float32",
                                  set_.largest_coefficient(part.options)));
  }
  observer_.on_note(describe_model(part.options));
  als_ = set_.start(part.options);
  // A new fit of the features moves the priors, and so may raise the loss.
  if (!set_.has_features()) losses_.emplace(set_.shards(), part.options);
  if (guidance_.warm_share) move_users_like(ranks_, *guidance_.warm_share, part.users.ids);
  if (guidance_.warm_start != nullptr) start_warm(*std::exchange(guidance_.warm_start, nullptr));
  guidance_.warm_share.reset();
  if (guidance_.validation)
    set_.hold_out(std::move(*guidance_.validation), {.k = {guidance_.k}, .keep_seen = guidance_.keep_seen});
  end_phase("shard");
}

void Training::start_from(const Model& model) {
  als_->start_from(Axis::kUsers, part.users.ids, model.users);
  als_->start_from(Axis::kItems, part.items.ids, model.items);
}

void Training::start_warm(const Model& older) {
  const auto known = [](const Ids& ids, const Side& side) {
    return ids.size() - std::ranges::count(ids.rows_in(side.ids), -1);
  };
  const Offset users = sum_values(ranks_, known(part.users.ids, older.users));
  const Offset items = known(part.items.ids, older.items);
  observer_.on_note(fmt::format("{} users and {} items start from the older model", users, items));
  if (items == 0) observer_.on_warning("the model of --warm-start has none of these items");
  start_from(older);
}

void Training::keep_objective_of(const Model& saved) {
  if (saved.options.rating_scale || !part.options.rating_scale) return;
  observer_.on_note("keeping the regularization that the job began with, at a rating scale of 1");
  part.options.rating_scale = saved.options.rating_scale;
  part.options.regularization = saved.options.regularization;
  als_.reset();
  als_ = set_.start(part.options);
}

void Training::continue_from(Model saved) {
  move_users_like(ranks_, saved, part.users.ids);
  start_from(saved);
  als_->resume_basis(Axis::kUsers, saved.users.basis);
  als_->resume_basis(Axis::kItems, saved.items.basis);
  saved.users = {};
  part.history = std::move(saved.history);
  // Its factors are those of the iteration that it kept, so the later ones are run again.
  if (saved.kept_iteration > 0) part.history.resize(saved.kept_iteration);
  if (guidance_.patience > 0 && !part.history.empty()) {
    part.history.back().validation = set_.measure(*als_, part.options);
    part.kept_iteration = part.history.back().iteration;
    copy_factors();
  }
  observer_.on_note(fmt::format("resuming after iteration {}", part.history.size()));
}

void Training::iterate() {
  Iteration& latest = part.history.emplace_back(als_->iterate());
  latest.iteration = static_cast<int>(part.history.size());
  if (set_.validation() != nullptr) latest.validation = set_.measure(*als_, part.options);
  if (guidance_.patience > 0 &&
      (part.kept_iteration == 0 || latest.validation->merit() > part.kept().validation->merit())) {
    part.kept_iteration = latest.iteration;
    copy_factors();
  }
  observer_.on_iteration(latest);
  if (!losses_) return;
  if (const auto warning = losses_->check(latest.iteration, latest.loss)) observer_.on_warning(*warning);
}

void Training::finish(const std::function<void()>& between, const OnEvaluation& on_evaluation) {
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
  set_.drop_shards();
  if (on_evaluation && set_.validation() != nullptr) on_evaluation(set_.validation()->evaluate(part));
  if (guidance_.align_to != nullptr)
    observer_.on_note(align_parts(context_, ranks_, part, *guidance_.align_to).summary());
  end_phase("collect");
}

void Training::collect() {
  if (part.kept_iteration == 0) copy_factors();
}

void Training::copy_factors() {
  const Profiled profiled("collect");
  for (const auto& [axis, side] :
       {std::pair(Axis::kUsers, &part.users), std::pair(Axis::kItems, &part.items)}) {
    // Or the last copy would be held beside the new one.
    side->factors = Array<float>();
    side->unscaled = Array<float>();
    Side run = set_.collect(*als_, axis, part.options);
    side->unscaled = std::move(run.unscaled);
    side->factors = std::move(run.factors);
    side->bias = std::move(run.bias);
    side->features = std::move(run.features);
    side->basis = als_->basis(axis);
  }
}

void Training::warn_of_outcome() const {
  if (part.history.empty()) return;
  Offset rescued = 0;
  for (const Iteration& iteration : part.history) rescued += iteration.rescued_rows;
  if (rescued > 0)
    observer_.on_note(
        fmt::format("{} row solves were beyond float32, and were done again in float64", rescued));

  const double largest_score = std::sqrt(double{als_->factors(Axis::kUsers).summary.largest.squared_norm} *
                                         als_->factors(Axis::kItems).summary.largest.squared_norm);
  if (largest_score <
      1e-4 * (part.options.feedback == Feedback::kImplicit ? 1 : set_.largest_coefficient(part.options))) {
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
