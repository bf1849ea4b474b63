#include "query/evaluator.hpp"

#include "base/fail.hpp"
#include "data/sharding.hpp"
#include "query/popularity.hpp"

namespace halfstep {

Evaluator::Evaluator(Communicator& ranks, const Model& model, const Interactions& test, int k,
                     UnknownRows unknown)
    : ranks_(ranks),
      model_(model),
      test_(test),
      k_(k),
      unknown_(unknown),
      user_rows_(test.users.rows_in(model.users.ids)),
      item_rows_(test.items.rows_in(model.items.ids)) {
  collectively(ranks, [&] {
    if (k < 1) refuse("--k must be at least 1, not {}", k);
  });
  Offset unknown_users = 0;
  Offset unknown_items = 0;
  for (const Entry& entry : test.entries) {
    unknown_users += user_rows_.at(entry.user) < 0 ? 1 : 0;
    unknown_items += item_rows_.at(entry.item) < 0 && user_rows_[entry.user] >= 0 ? 1 : 0;
  }
  counts_.users = sum_values(ranks, find_wanted_items());
  counts_.unknown_user_rows = sum_values(ranks, unknown_users);
  counts_.unknown_item_rows = sum_values(ranks, unknown_items);
}

Index Evaluator::find_wanted_items() {
  std::vector<std::vector<Index>> of_user(test_.users.size());
  for (const auto& [user, item, value] : test_.entries) {
    const bool disliked = model_.options.feedback == Feedback::kImplicit && value <= 0;
    if ((user_rows_[user] >= 0 || unknown_ == UnknownRows::kMiss) && !disliked)
      of_user[user].push_back(item_rows_[item] >= 0 ? item_rows_[item] : ~item);
  }
  Index counted = 0;
  for (Index user = 0; user < test_.users.size(); ++user) {
    std::vector<Index>& own = of_user[user];
    counted += own.empty() ? 0 : 1;
    if (own.empty() || user_rows_[user] < 0) continue;
    std::ranges::sort(own);
    own.erase(std::unique(own.begin(), own.end()), own.end());
    users_.push_back(user_rows_[user]);
    wanted_.push_back(std::move(own));
  }
  return counted;
}

template <class Predict>
Metrics Evaluator::measure(const Lists& lists, const Predict& predict) const {
  const auto ranking = parallel_sum<RankingSums>(
      lists.size(), 16 * kRowBlock, [&](Offset i) { return score_list(lists[i], wanted_[i], k_); });
  const bool rated = model_.options.feedback == Feedback::kExplicit && test_.values != ValueKind::kNone;
  const auto errors =
      parallel_sum<ErrorSums>(rated ? test_.entries.size() : 0, kEntryBlock, [&](std::size_t i) {
        const Index user = user_rows_[test_.entries[i].user];
        const Index item = item_rows_[test_.entries[i].item];
        const bool known = user >= 0 && item >= 0;
        if (!known && unknown_ == UnknownRows::kLeaveOut) return Errors<double>{};
        return score_error((known ? predict(user, item) : model_.data.mean_value) - test_.entries[i].value);
      });
  const RankingSums all_ranking = sum_values(ranks_, ranking);
  Metrics metrics = to_metrics(all_ranking, counts_.users, sum_values(ranks_, errors));

  Array<Offset> listed(model_.items.ids.size(), 0);
  for (const ScoredItem& slot : lists.slots) {
    if (slot.item >= 0) ++listed[slot.item];
  }
  ranks_.all_reduce(listed);
  metrics.coverage =
      static_cast<double>(std::ssize(listed) - std::ranges::count(listed, 0)) / model_.items.ids.size();
  return metrics;
}

Metrics Evaluator::of_model(Context& context) const {
  Lists lists;
  collectively(ranks_, [&] { lists = recommend(context, model_, users_, {k_, {}, {}}); });
  return measure(lists, [&](Index user, Index item) { return model_.score(user, item); });
}

Metrics Evaluator::of_baseline() const {
  const Popularity popularity(Popularity::counts_of(ranks_, model_), {k_, {}, {}});
  Lists lists{std::min(k_, model_.items.ids.size()), {}};
  lists.slots.resize(users_.size() * lists.width);
  parallel_for(lists.size(), kRowBlock,
               [&](Offset i) { popularity.fill(model_.seen_by(users_[i]), lists, i); });
  return measure(lists, [&](Index, Index) { return model_.data.mean_value; });
}

Evaluation evaluate(Context& context, const Model& model, const Interactions& test, int k) {
  const ThreadScope threads(context.threads());
  const std::shared_ptr<Communicator> alone = single_rank();
  const Evaluator evaluator(*alone, model, test, k);
  Evaluation result = evaluator.counts();
  result.model = evaluator.of_model(context);
  result.baseline = evaluator.of_baseline();
  return result;
}

}  // namespace halfstep
