#include "halfstep/tune.hpp"

#include "base/fail.hpp"
#include "base/stopwatch.hpp"
#include "comm/collectives.hpp"
#include "data/split.hpp"
#include "halfstep/option_tables.hpp"
#include "job/compass.hpp"
#include "job/search.hpp"
#include "job/training_set.hpp"

namespace halfstep {
namespace {

/// A trial of at least twice so many iterations is scored after these, too.
constexpr int kEarlyIterations = 3;
/// It is given up if its lead over the baseline is then below this share of what the best trial's was, and it
/// is behind by more than so much of its score, which noise alone could do.
constexpr double kHopefulShare = 0.85;
constexpr double kNoise = 0.01;
constexpr double kPopularityStep = 0.04;

class Search {
 public:
  Search(TrainingSet& set, TuneOptions options, const std::function<void(const Trial&)>& on_trial,
         const std::function<void()>& between_iterations)
      : set_(set),
        options_(std::move(options)),
        on_trial_(on_trial),
        between_iterations_(between_iterations) {}

  /// `in_full` keeps the best trial's evaluation.
  Tuning run(bool in_full) && {
    in_full_ = in_full;
    tuning_.baseline = set_.part.baseline.value();
    attempt(set_.part.options);
    Compass(tuning_.trials[0].options, options_.max_factors, set_.has_features(),
            [&](const TrainOptions& next) {
              if (std::ssize(tuning_.trials) >= options_.trials) return Compass::Outcome::kNoMore;
              try {
                return attempt(next) ? Compass::Outcome::kBest : Compass::Outcome::kWorse;
              } catch (const Agreed<InputError>&) {
                // Only a knob has changed since a trial that worked, so it is past a limit, such as the
                // memory's.
                return Compass::Outcome::kWorse;
              }
            })
        .run();
    return std::move(tuning_);
  }

 private:
  /// Whether it is the best so far.
  bool attempt(TrainOptions options) {
    const Stopwatch watch;
    const bool first = tuning_.trials.empty();
    if (!first) options.popularity_power = tuning_.trials[tuning_.best].options.popularity_power;
    Trial trial{set_.resolve(options)};
    const std::unique_ptr<Als> als = set_.start(trial.options);
    double early_lead = 0;
    for (int done = 1; done <= trial.options.iterations && !trial.given_up; ++done) {
      als->iterate();
      between_iterations_();
      if (done != kEarlyIterations || trial.options.iterations < 2 * done) continue;
      trial.metrics = set_.measure(*als, trial.options);
      early_lead = trial.metrics.merit() - tuning_.baseline.merit();
      trial.given_up = best_early_lead_ > 0 &&
                       early_lead < std::min(kHopefulShare * best_early_lead_,
                                             best_early_lead_ - kNoise * std::abs(trial.metrics.merit()));
    }
    Side items;
    if (!trial.given_up) trial.metrics = set_.measure(*als, trial.options, &items);
    // The first trial has the options that were given.
    if (!trial.given_up && !first && options.feedback == Feedback::kImplicit)
      find_popularity_power(trial, items);
    trial.options.precision = options.precision;  // another alpha may fit in 16 bits where this one did not
    trial.seconds = watch.seconds();
    on_trial_(tuning_.trials.emplace_back(trial));

    if (!first && (trial.given_up || trial.metrics.merit() <= tuning_.trials[tuning_.best].metrics.merit()))
      return false;
    tuning_.best = tuning_.trials.size() - 1;
    best_early_lead_ = early_lead;
    if (in_full_) {
      set_.scale_items(items, trial.options);
      tuning_.evaluation = set_.validation()->evaluate(items);
    }
    return true;
  }

  /// It changes no solve, so a trained model can be scored at any.
  void find_popularity_power(Trial& trial, Side& items) {
    const auto step = [&](double by) {
      TrainOptions next = trial.options;
      next.popularity_power = std::round((next.popularity_power + by) * 1e6) / 1e6;
      if (std::abs(next.popularity_power) > 1) return false;
      set_.scale_items(items, next);
      const Metrics metrics = set_.validation()->measure(items);
      if (metrics.merit() <= trial.metrics.merit()) return false;
      trial.options = next;
      trial.metrics = metrics;
      return true;
    };
    for (const double by : {kPopularityStep, -kPopularityStep}) {
      if (!step(by)) continue;
      while (step(by)) between_iterations_();
      return;
    }
  }

  TrainingSet& set_;
  TuneOptions options_;
  const std::function<void(const Trial&)>& on_trial_;
  const std::function<void()>& between_iterations_;
  bool in_full_ = false;
  double best_early_lead_ = 0;
  Tuning tuning_;
};

}  // namespace

Tuning tune(Context& context, const Interactions& data, const TrainOptions& start, const TuneOptions& options,
            const std::function<void(const Trial&)>& on_trial) {
  return search(context, data, std::nullopt, start, options, on_trial, [] {});
}

Tuning search(Context& context, const Interactions& data, const std::optional<Interactions>& validation,
              const TrainOptions& start, const TuneOptions& options,
              const std::function<void(const Trial&)>& on_trial,
              const std::function<void()>& between_iterations, const TrainObserver& observer) {
  const ThreadScope threads(context.threads());
  Split parts;
  collectively(context.communicator(), [&] {
    check_ranges_of(options);
    if (validation && !options.validation_last.empty())
      refuse("give either --validation or --validation-last");
    if (options.keep_seen && !validation && options.validation_last.empty())
      refuse("--keep-seen needs --validation or --validation-last");
    // `split` draws by the same hash, so with its seed the pairs
    // that it left for training would all stay there.
    if (options.validation_last.empty()) {
      parts = validation ? Split{data, *validation}
                         : split(data, {SplitBy::kRandom, options.validation_fraction, ~start.seed});
    }
  });
  if (!options.validation_last.empty())
    parts = split_off_last(context.communicator(), data, options.validation_last, "--validation-last");
  if (!validation && data.dropped.rows_of_light_ids > 0) {
    observer.on_note(
        "note: the limits on entries drop held-out rows too, so compare these scores only with others under "
        "the same limits");
  }
  parts.train.catalogues = data.catalogues;
  TrainOptions first = start;
  first.factors = std::min(start.factors, options.max_factors);
  TrainObserver voice{.on_note = [&](const std::string& note) { observer.on_note("search: " + note); }};
  TrainingSet set(context, std::move(parts.train), first, voice, {.validated_k = options.k, .search = true});
  voice = {};
  set.shard();
  set.hold_out(std::move(parts.test), {.k = {options.k}, .keep_seen = options.keep_seen});
  if (set.validation()->evaluator().counts().users == 0 && !set.part.baseline.value().rmse) {
    throw Agreed<InputError>(
        "every validation pair is in the training data too, so no trial could list one; add --keep-seen");
  }
  const std::function<void()> step = [&] {
    between_iterations();
    if (any_rank(context.communicator(), observer.should_stop()))
      throw Agreed<Stopped>("stopped during the search, which is not saved");
  };
  return Search(set, options, on_trial, step).run(!validation);
}

}  // namespace halfstep
