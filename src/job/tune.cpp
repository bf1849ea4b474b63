// A compass search on logarithmic scales: from the best trial so far, step along each axis for as long as
// that helps, and halve the step once no axis does.

#include "halfstep/tune.hpp"

#include "base/fail.hpp"
#include "base/stopwatch.hpp"
#include "comm/collectives.hpp"
#include "data/split.hpp"
#include "halfstep/option_tables.hpp"
#include "job/search.hpp"
#include "job/training_set.hpp"

namespace halfstep {
namespace {

enum class Knob : std::uint8_t { kRegularization, kAlpha, kFactors };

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
    for (double octaves = 1; octaves > 0.01;) {
      const std::size_t before = tuning_.best;
      for (const Knob knob : {Knob::kRegularization, Knob::kAlpha, Knob::kFactors}) {
        if (!climb(knob, octaves)) climb(knob, -octaves);
      }
      if (tuning_.best == before) octaves /= 2;
    }
    return std::move(tuning_);
  }

 private:
  /// Whether any step was an improvement.
  bool climb(Knob knob, double octaves) {
    const std::size_t before = tuning_.best;
    while (std::ssize(tuning_.trials) < options_.trials) {
      const TrainOptions next = turned(tuning_.trials[tuning_.best].options, knob, octaves);
      try {
        if (was_tried(next) || !attempt(next)) break;
      } catch (const Agreed<InputError>&) {
        break;  // only a knob has changed since a trial that worked, so it is past a limit, such as the
                // memory's
      }
    }
    return tuning_.best != before;
  }

  /// Factors move by whole octaves alone: they change the cost more than the quality.
  [[nodiscard]] TrainOptions turned(TrainOptions options, Knob knob, double octaves) const {
    const auto scale = [&](std::optional<double>& value, double unit) {
      if (value) value = std::clamp(*value * std::exp2(octaves), 1e-12 * unit, 1e9 * unit);
    };
    if (knob == Knob::kRegularization) scale(options.regularization, options.rating_scale.value_or(1));
    if (knob == Knob::kAlpha) scale(options.alpha, 1);
    if (knob == Knob::kFactors) {
      const int factors = octaves > 0 ? options.factors * 2 : options.factors / 2;
      if (factors >= 1 && factors <= options_.max_factors) options.factors = factors;
    }
    return options;
  }

  [[nodiscard]] bool was_tried(const TrainOptions& options) const {
    const auto near = [](std::optional<double> a, std::optional<double> b) {
      return std::abs(a.value_or(1) / b.value_or(1) - 1) < 1e-6;
    };
    return std::ranges::any_of(tuning_.trials, [&](const Trial& trial) {
      return trial.options.factors == options.factors && near(trial.options.alpha, options.alpha) &&
             near(trial.options.regularization, options.regularization);
    });
  }

  /// Whether it is the best so far.
  bool attempt(const TrainOptions& options) {
    const Stopwatch watch;
    const TrainOptions resolved = set_.resolve(options);
    const std::unique_ptr<Als> als = set_.start(resolved);
    for (int i = 0; i < resolved.iterations; ++i) {
      als->iterate();
      between_iterations_();
    }
    const Metrics metrics = set_.validation()->measure(*als);
    Trial& trial = tuning_.trials.emplace_back(Trial{resolved, metrics, watch.seconds()});
    trial.options.precision = options.precision;  // another alpha may fit in 16 bits where this one did not
    on_trial_(trial);
    const bool best = metrics.merit() > tuning_.trials[tuning_.best].metrics.merit();
    if (best) tuning_.best = tuning_.trials.size() - 1;
    if (in_full_ && tuning_.best + 1 == tuning_.trials.size())
      tuning_.evaluation = set_.validation()->evaluate();
    return best;
  }

  TrainingSet& set_;
  TuneOptions options_;
  const std::function<void(const Trial&)>& on_trial_;
  const std::function<void()>& between_iterations_;
  bool in_full_ = false;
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
              const std::function<void()>& between_iterations, const std::function<bool()>& should_stop) {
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
  TrainOptions first = start;
  first.factors = std::min(start.factors, options.max_factors);
  const TrainObserver silent;
  TrainingSet set(context, std::move(parts.train), first, silent, options.k);
  set.shard();
  set.hold_out(std::move(parts.test), {.k = {options.k}, .keep_seen = options.keep_seen});
  if (set.validation()->evaluator().counts().users == 0 && !set.part.baseline.value().rmse) {
    throw Agreed<InputError>(
        "every validation pair is in the training data too, so no trial could list one; add --keep-seen");
  }
  const std::function<void()> step = [&] {
    between_iterations();
    if (any_rank(context.communicator(), should_stop()))
      throw Agreed<Stopped>("stopped during the search, which is not saved");
  };
  return Search(set, options, on_trial, step).run(!validation);
}

}  // namespace halfstep
