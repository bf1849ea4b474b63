#include <cmath>

#include "base/parallel.hpp"
#include "query/served.hpp"

namespace halfstep {
namespace {

ValueRange range_to_clip_to(const Model& model) {
  if (model.options.feedback != Feedback::kExplicit)
    refuse("--clip is for a model of ratings, and this one is implicit");
  if (!model.data.range)
    refuse("--clip needs the range of the ratings, which this model is too old to have; train it again");
  return *model.data.range;
}

/// A row of -1 is one that the model lacks.
double baseline_of(const OpenModel& model, Index user, Index item) {
  // A model without biases keeps no mean of its own.
  const double mean = model.facts->options.feedback == Feedback::kExplicit ? model.facts->data.mean_value : 0;
  return mean + (user < 0 ? 0 : model.users.bias_of(user)) + (item < 0 ? 0 : model.items.bias_of(item));
}

Predictions predict_from(const OpenModel& model, const Interactions& pairs,
                         const PredictionOptions& options) {
  const std::optional<ValueRange> range =
      options.clip ? std::optional(range_to_clip_to(*model.facts)) : std::nullopt;
  const std::vector<Index> users = model.users.ids.rows_of(pairs.users);
  const std::vector<Index> items = model.items.ids.rows_of(pairs.items);
  Predictions result{Array<float>(pairs.entries.size()), {}};
  const auto unknown = parallel_sum<Offset>(result.scores.size(), kEntryBlock, [&](std::size_t i) {
    const Entry& pair = pairs.entries[i];
    const Index user = users.at(pair.user);
    const Index item = items.at(pair.item);
    const bool known = user >= 0 && item >= 0;
    if (!known && options.unknown == IfUnknownPair::kError) {
      std::ignore = model.users.ids.row_of(pairs.users[pair.user], "user");
      std::ignore = model.items.ids.row_of(pairs.items[pair.item], "item");
    }
    const auto score = static_cast<float>(known ? model.score(user, item) : baseline_of(model, user, item));
    result.scores[i] = !known && options.unknown == IfUnknownPair::kSkip ? NAN
                       : range ? std::min(std::max(score, range->least), range->most)
                               : score;
    return known ? 0 : 1;
  });
  if (unknown > 0) {
    result.warnings.push_back(
        fmt::format("{} {} pairs with an id that the model lacks",
                    options.unknown == IfUnknownPair::kSkip ? "skipped" : "gave the baseline to", unknown));
  }
  return result;
}

}  // namespace

Predictions Recommender::predict(const Interactions& pairs, const PredictionOptions& options) const {
  const ThreadScope threads(served_->devices.threads());
  return predict_from(served_->model, pairs, options);
}

Array<float> predict(const Model& model, const Interactions& pairs) {
  return predict_from(open_model(model), pairs, {}).scores;
}

}  // namespace halfstep
