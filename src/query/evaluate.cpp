#include "core/bucket.hpp"
#include "core/fail.hpp"
#include "query/metrics.hpp"
#include "query/popularity.hpp"

namespace halfstep {
namespace {

/// The distinct test items of each user that the model knows.
struct Wanted {
  std::vector<Index> users;
  /// As rows of the model. An unknown item has a negative number of its own.
  std::vector<std::vector<Index>> items;
};

Wanted wanted_items(const Model& model, const Interactions& test, std::span<const Index> users,
                    std::span<const Index> items) {
  std::vector<std::vector<Index>> of_user(test.users.size());
  for (const Entry& entry : test.entries) {
    const bool disliked = model.options.feedback == Feedback::kImplicit && entry.value <= 0;
    if (users[entry.user] >= 0 && !disliked)
      of_user[entry.user].push_back(items[entry.item] >= 0 ? items[entry.item] : ~entry.item);
  }
  Wanted wanted;
  for (Index user = 0; user < test.users.size(); ++user) {
    std::vector<Index>& own = of_user[user];
    if (own.empty()) continue;
    std::ranges::sort(own);
    own.erase(std::unique(own.begin(), own.end()), own.end());
    wanted.users.push_back(users[user]);
    wanted.items.push_back(std::move(own));
  }
  return wanted;
}

Metrics measure(const Lists& lists, const Wanted& wanted, const ErrorSums& errors, Index items, int k) {
  const auto ranking = parallel_sum<RankingSums>(lists.size(), kRowBlock, [&](Offset i) {
    return RankingSums::of_list(lists[i], wanted.items[i], std::ssize(wanted.items[i]), k);
  });
  Metrics metrics = to_metrics(ranking, static_cast<Index>(lists.size()), errors);
  std::vector<bool> listed(items);
  for (const ScoredItem& slot : lists.slots) {
    if (slot.item >= 0) listed[slot.item] = true;
  }
  metrics.coverage = static_cast<double>(std::count(listed.begin(), listed.end(), true)) / items;
  return metrics;
}

}  // namespace

Evaluation evaluate(Context& context, const Model& model, const Interactions& test, int k) {
  if (k < 1) refuse("--k must be at least 1, not {}", k);
  const ThreadScope threads(context.threads());
  const std::vector<Index> users = test.users.rows_in(model.users.ids);
  const std::vector<Index> items = test.items.rows_in(model.items.ids);
  Evaluation result;
  for (const Entry& entry : test.entries) {
    result.unknown_user_rows += users.at(entry.user) < 0 ? 1 : 0;
    result.unknown_item_rows += items.at(entry.item) < 0 && users[entry.user] >= 0 ? 1 : 0;
  }
  const bool rated = model.options.feedback == Feedback::kExplicit && test.values != ValueKind::kNone;
  const auto errors_of = [&](const auto& predict) {
    return parallel_sum<ErrorSums>(rated ? test.entries.size() : 0, kEntryBlock, [&](std::size_t i) {
      const auto [user, item, value] = test.entries[i];
      return users[user] < 0 || items[item] < 0
                 ? ErrorSums{}
                 : ErrorSums::of_error(predict(users[user], items[item]) - value);
    });
  };

  const Wanted wanted = wanted_items(model, test, users, items);
  result.users = static_cast<Index>(wanted.users.size());
  const ListOptions options{k, {}, {}};
  Lists lists = recommend(context, model, wanted.users, options);
  result.model =
      measure(lists, wanted, errors_of([&](Index user, Index item) { return model.score(user, item); }),
              model.items.ids.size(), k);

  const Popularity popularity(Popularity::counts_of(model), options);
  parallel_for(lists.size(), kRowBlock, [&](Offset i) {
    popularity.fill(model.seen_by(wanted.users[i]),
                    std::span(lists.slots).subspan(i * lists.width, lists.width));
  });
  result.baseline = measure(lists, wanted, errors_of([&](Index, Index) { return model.data.mean_value; }),
                            model.items.ids.size(), k);
  return result;
}

}  // namespace halfstep
