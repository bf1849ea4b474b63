// Trains the next-item network: every event after a user's first is an example, and their last is held out.

#include "halfstep/sequence.hpp"

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "comm/collectives.hpp"
#include "data/ratings.hpp"
#include "data/renumber.hpp"
#include "sequence/events.hpp"
#include "sequence/network.hpp"
#include "sequence/sequence_memory.hpp"

namespace halfstep {
namespace {

using Examples = std::vector<Events::Moment>;

HostMatrix<float> inputs_of(const Model& base) {
  HostMatrix<float> inputs{base.items.ids.size(), base.options.factors, base.items.factors};
  double total = 0;
  for (auto row = inputs.values.begin(); row != inputs.values.end(); row += inputs.columns)
    total += std::sqrt(std::inner_product(row, row + inputs.columns, row, 0.0));
  if (total == 0) refuse("the model's item factors are all 0");
  for (float& value : inputs.values)
    value = static_cast<float>(value * (static_cast<double>(inputs.rows) / total));
  return inputs;
}

/// Every item counts once more than it occurs, so that none has a share of 0.
HostMatrix<float> shares_of(const Events& events, Offset items) {
  std::vector<double> counts(items, 1);
  for (const Index item : events.items) ++counts[item];
  for (double& count : counts) count /= static_cast<double>(std::ssize(events.items) + items);
  return {items, 1, {counts.begin(), counts.end()}};
}

class Trainer {
 public:
  Trainer(Context& context, const Events& events, const HostMatrix<float>& inputs,
          const SequenceOptions& options)
      : context_(context),
        events_(events),
        options_(options),
        items_(inputs.rows),
        noise_(options.loss == SequenceLoss::kNce ? options.noise_samples : 0),
        events_at_once_(Offset{options.batch} *
                        std::max<Offset>(1, (1 << 22) / (Offset{options.batch} * options.window + noise_))),
        algebra_(context),
        network_(context, options, inputs),
        windows_(context, events_at_once_, options.window),
        candidates_(context, events_at_once_ + events_at_once_ / options.batch * noise_, 1),
        losses_(context, events_at_once_, 1) {
    network_.initialize(shares_of(events, items_));
    for (std::size_t user = 0; user + 1 < events.offsets.size(); ++user) {
      const Offset count = events.offsets[user + 1] - events.offsets[user];
      for (Offset before = 1; before < count; ++before)
        (before >= 2 && before + 1 == count ? held_out_ : examples_)
            .push_back({events.offsets[user] + before, before});
    }
    if (examples_.empty())
      refuse("there is nothing to train on: no user has two events of items that the model knows");
  }

  /// Runs epochs until one does not lower the held-out loss, and leaves the best in `model`.
  void fit(Model& model, const TrainObserver& observer) {
    observer.on_note(fmt::format("{} events to learn from, and {} last events held out", examples_.size(),
                                 held_out_.size()));
    for (int epoch = 1; epoch <= options_.epochs; ++epoch) {
      const Stopwatch watch;
      const std::uint64_t key = draw(~options_.seed, epoch);
      for (std::size_t i = 1; i < examples_.size(); ++i)
        std::swap(examples_[i], examples_[draw(key, i) % (i + 1)]);
      const double loss = pass(examples_, key, Learn::kYes, observer);
      Iteration& latest = model.history.emplace_back(Iteration{epoch, watch.seconds(), loss});
      if (!std::isfinite(loss)) fail("the loss is not finite; lower --learning-rate");
      if (!held_out_.empty()) latest.held_out_loss = pass(held_out_, options_.seed, Learn::kNo, observer);
      observer.on_iteration(latest);
      if (epoch > 1 && latest.held_out_loss && !(latest.held_out_loss < model.kept().held_out_loss)) return;
      model.kept_iteration = epoch;
      const auto& weights = network_.weights;
      model.items.factors = download(context_, weights.outputs).values;
      model.network->filter = download(context_, weights.filter).values;
      model.network->first = download(context_, weights.first).values;
      model.network->second = download(context_, weights.second).values;
    }
  }

 private:
  enum class Learn : std::uint8_t { kNo, kYes };

  /// Returns the mean loss. The device is given several batches at a time,
  /// and is not waited for within it.
  double pass(std::span<const Events::Moment> examples, std::uint64_t key, Learn learn,
              const TrainObserver& observer) {
    double total = 0;
    for (Offset first = 0; first < std::ssize(examples); first += events_at_once_) {
      const Offset count = std::min(events_at_once_, std::ssize(examples) - first);
      stage(examples.subspan(first, count), draw(~key, first));
      for (Offset at = 0; at < count; at += options_.batch) {
        if (observer.should_stop()) throw Stopped("stopped within an epoch, and nothing was saved");
        const Offset rows = std::min<Offset>(options_.batch, count - at);
        const SequenceBatch batch{windows_.block(at, 0, rows, options_.window),
                                  candidates_.block(at + at / options_.batch * noise_, 0, rows + noise_, 1)};
        network_.score(batch, losses_.block(at, 0, rows, 1));
        if (learn == Learn::kNo) continue;
        network_.backward(batch);
        network_.descend();
      }
      total += algebra_.reduce(Statistic::kSum, losses_.block(0, 0, count, 1));
    }
    return total / static_cast<double>(examples.size());
  }

  /// Noise follows shares_of(): it is a random event's item, or a random item.
  void stage(std::span<const Events::Moment> examples, std::uint64_t key) {
    const Offset count = std::ssize(examples);
    const Offset events = std::ssize(events_.items);
    Array<Index> windows(count * options_.window);
    Array<Index> candidates(count + ceil_div<Offset>(count, options_.batch) * noise_);
    parallel_blocks(count, options_.batch, [&](Offset begin, Offset end) {
      Index* next = &candidates[begin + begin / options_.batch * noise_];
      for (Offset i = begin; i < end; ++i) {
        events_.recall(examples[i], std::span(windows).subspan(i * options_.window, options_.window));
        *next++ = events_.items[examples[i].end];
      }
      for (Offset i = 0; i < noise_; ++i) {
        const auto place = static_cast<Offset>(draw(draw(key, begin), i) % (events + items_));
        *next++ = place < events ? events_.items[place] : static_cast<Index>(place - events);
      }
    });
    upload<Index>(context_, {windows.data(), count, options_.window},
                  windows_.block(0, 0, count, options_.window));
    upload<Index>(context_, {candidates.data(), std::ssize(candidates), 1},
                  candidates_.block(0, 0, std::ssize(candidates), 1));
  }

  Context& context_;
  const Events& events_;
  SequenceOptions options_;
  Offset items_;
  Offset noise_;
  /// Examples, in whole batches.
  Offset events_at_once_;
  Algebra<float> algebra_;
  NextItemNetwork<float> network_;
  Matrix<Index> windows_;
  Matrix<Index> candidates_;
  Matrix<float> losses_;
  Examples examples_;
  Examples held_out_;
};

}  // namespace

Model train_sequence(Context& context, const Model& base, const Interactions& events,
                     const SequenceOptions& options, const TrainObserver& observer) {
  const ThreadScope threads(context.threads());
  validate(options);
  if (base.kind() == ModelKind::kSequence)
    refuse("the model is already of kind sequence; start from the one that it came from");
  if (base.options.factors == kMostFactors)
    refuse("the model must have fewer than {} factors, to leave room for the bias", kMostFactors);
  Interactions known = with_known_items(events, base.items.ids);
  if (const Offset skipped = std::ssize(events.entries) - std::ssize(known.entries); skipped > 0)
    observer.on_warning(fmt::format("skipped {} events, whose items the model lacks", skipped));
  drop_unused_ids(known, Axis::kUsers);
  check_sequence_room(context, base, options, {known.users.size(), std::ssize(known.entries)});

  HostMatrix<float> inputs = inputs_of(base);
  Model model;
  model.options = base.options;
  model.options.feedback = Feedback::kImplicit;
  model.options.factors += 1;
  model.options.bias = false;
  model.options.nonnegative = false;
  model.options.user_power = model.options.item_power = model.options.popularity_power = 0;
  model.preparation = events.preparation;
  model.dropped = events.dropped;
  model.items.ids = base.items.ids;
  model.network.emplace().options = options;
  Trainer(context, Events(known, options.file_order), inputs, options).fit(model, observer);
  model.network->inputs = std::move(inputs.values);

  NewUsers users = run_network(context, model, known, options.file_order);
  model.users = std::move(users.users);
  model.seen_offsets = std::move(users.seen_offsets);
  model.seen_items = std::move(users.seen_items);
  model.data = merge_ratings(context.backend(), *single_rank(), std::move(known), {Duplicates::kMax}).summary;
  return model;
}

}  // namespace halfstep
