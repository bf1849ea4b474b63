#include "query/evaluator.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "base/fail.hpp"
#include "data/sharding.hpp"
#include "device/ranking_problem.hpp"
#include "model/open_model.hpp"
#include "query/breakdown.hpp"
#include "query/popularity.hpp"

namespace halfstep {
namespace {

ListOptions listing_for(const Ids& items, const EvaluationOptions& options) {
  ListOptions listing{.top = std::ranges::max(options.k), .keep_seen = options.keep_seen};
  if (options.allow) listing.allow = rows_among(items, *options.allow);
  listing.block = rows_among(items, options.block);
  return listing;
}

}  // namespace

std::vector<bool> allowed_among(const Ids& items, const EvaluationOptions& options) {
  return listed_items(items.size(), listing_for(items, options));
}

bool was_trained_on(const Model& model, Index user, Index item) {
  return user >= 0 && std::ranges::binary_search(model.seen_by(user), item);
}

Evaluator::Evaluator(Communicator& ranks, const Model& model, const Interactions& test,
                     const EvaluationOptions& options, UnknownRows unknown)
    : ranks_(ranks),
      model_(model),
      test_(test),
      options_(options),
      unknown_(unknown),
      item_counts_(Popularity::counts_of(ranks, model.seen_items, model.items.ids.size())),
      user_rows_(test.users.rows_in(model.users.ids)),
      item_rows_(test.items.rows_in(model.items.ids)) {
  collectively(ranks, [&] { check_cutoffs(options.k); });
  listing_ = listing_for(model.items.ids, options);
  allowed_ = allowed_among(test.items, options);
  find_wanted_items();
  counts_.users = sum_values(ranks, static_cast<Index>(users_.size()));
  for (Offset* count : {&counts_.unknown_user_rows, &counts_.unknown_item_rows, &counts_.seen_rows,
                        &counts_.ruled_out_rows, &counts_.unwanted_rows})
    *count = sum_values(ranks, *count);
}

void Evaluator::find_wanted_items() {
  const bool skips = unknown_ == UnknownRows::kByOptions && options_.unknown == UnknownUsers::kSkip;
  std::vector<std::vector<Index>> of_user(test_.users.size());
  for (const auto& [user, item, value] : test_.entries) {
    const Index user_row = user_rows_.at(user);
    const Index item_row = item_rows_.at(item);
    counts_.unknown_user_rows += user_row < 0 ? 1 : 0;
    counts_.unknown_item_rows += user_row >= 0 && item_row < 0 && allowed_[item] ? 1 : 0;
    if (user_row < 0 && skips) continue;
    if (model_.options.feedback == Feedback::kImplicit && value <= 0) {
      ++counts_.unwanted_rows;
    } else if (allowed_[item] && (options_.keep_seen || !was_trained_on(model_, user_row, item_row))) {
      of_user[user].push_back(item_row >= 0 ? item_row : ~item);
    } else {
      ++counts_.seen_rows;
      counts_.ruled_out_rows += allowed_[item] ? 0 : 1;
    }
  }
  for (Index user = 0; user < test_.users.size(); ++user) {
    std::vector<Index>& own = of_user[user];
    if (own.empty()) continue;
    std::ranges::sort(own);
    own.erase(std::unique(own.begin(), own.end()), own.end());
    users_.push_back(user);
    wanted_.push_back(std::move(own));
  }
}

Lists Evaluator::lists_of_model(Context& context) const {
  const OpenModel opened = open_model(model_);
  const auto is_known = [&](Index user) {
    return user_rows_[user] >= 0 && !opened.is_blank(user_rows_[user]);
  };
  std::vector<Index> known;
  for (const Index user : users_) {
    if (is_known(user)) known.push_back(user_rows_[user]);
  }
  Lists own;
  collectively(ranks_, [&] { own = recommend(context, model_, known, listing_); });
  if (known.size() == users_.size()) return own;

  // A user whom the model lacks, or knows nothing of, gets what the baseline gives them.
  Lists lists = lists_of_baseline();
  const ScoredItem* next = own.slots.data();
  for (Offset i = 0; i < lists.size(); ++i) {
    if (!is_known(users_[i])) continue;
    std::copy_n(next, own.width, &lists.slots[i * lists.width]);
    next += own.width;
  }
  return lists;
}

Lists Evaluator::lists_of_baseline() const {
  const Popularity popularity(item_counts_, listing_);
  Lists lists{std::min(listing_.top, model_.items.ids.size()), {}};
  lists.slots.assign(users_.size() * lists.width, no_item());
  parallel_for(lists.size(), kRowBlock, [&](Offset i) {
    const Index user = user_rows_[users_[i]];
    if (user < 0 && unknown_ == UnknownRows::kMiss) return;
    popularity.fill(user < 0 || listing_.keep_seen ? std::span<const Index>() : model_.seen_by(user), lists,
                    i);
  });
  return lists;
}

UserScores Evaluator::score(const Lists& lists, int k) const {
  UserScores scores(lists.size());
  parallel_for(lists.size(), kRowBlock, [&](Offset i) { scores[i] = score_list(lists[i], wanted_[i], k); });
  return scores;
}

Metrics Evaluator::measure(const Lists& lists, int k) const {
  Metrics metrics = mean_of(ranks_, score(lists, k));
  const Array<Offset> listed = count_listed(ranks_, lists, k, model_.items.ids.size());
  metrics.coverage =
      static_cast<double>(std::ssize(listed) - std::ranges::count(listed, 0)) / model_.items.ids.size();
  return metrics;
}

template <class Predict>
Metrics Evaluator::errors_of(const Predict& predict) const {
  const bool rated = model_.options.feedback == Feedback::kExplicit && test_.values != ValueKind::kNone;
  const auto own = parallel_sum<ErrorSums>(rated ? test_.entries.size() : 0, kEntryBlock, [&](std::size_t i) {
    const Entry& entry = test_.entries[i];
    const Index user = user_rows_[entry.user];
    const Index item = item_rows_[entry.item];
    const bool known = user >= 0 && item >= 0;
    if (!allowed_[entry.item] || (!known && unknown_ != UnknownRows::kMiss)) return Errors<double>{};
    return score_error((known ? predict(user, item) : model_.data.mean_value) - entry.value);
  });
  return to_metrics(sum_values(ranks_, own));
}

Metrics Evaluator::errors_of_model() const {
  return errors_of([&](Index user, Index item) { return model_.score(user, item); });
}

Metrics Evaluator::errors_of_baseline() const {
  return errors_of([&](Index, Index) { return model_.data.mean_value; });
}

Metrics Evaluator::of_model(Context& context) const {
  const Metrics errors = errors_of_model();
  return with_errors(measure(lists_of_model(context), options_.k[0]), errors);
}

Metrics Evaluator::of_baseline() const {
  const Metrics errors = errors_of_baseline();
  return with_errors(measure(lists_of_baseline(), options_.k[0]), errors);
}

UserMetrics Evaluator::describe_users() const {
  UserMetrics table;
  std::string lines;
  for (std::size_t i = 0; i < users_.size(); ++i) {
    const Index row = user_rows_[users_[i]];
    if (options_.per_user) lines.append(test_.users[users_[i]]).push_back('\n');
    table.entries.push_back(row < 0 ? 0 : static_cast<Index>(model_.seen_by(row).size()));
    table.test_items.push_back(static_cast<Index>(wanted_[i].size()));
  }
  table.users = Ids(std::move(lines));
  return table;
}

Evaluation Evaluator::evaluate(Context& context) const {
  const Lists lists = lists_of_model(context);
  const Lists popular = lists_of_baseline();
  const Metrics errors = errors_of_model();
  const Metrics baseline_errors = errors_of_baseline();
  const Index all_users = sum_values(ranks_, model_.users.ids.size());
  UserMetrics table = describe_users();

  Evaluation result = counts_;
  for (const int k : options_.k) {
    const UserScores scores = score(lists, k);
    const auto exposure = [&](const Lists& of) {
      return exposure_of(count_listed(ranks_, of, k, model_.items.ids.size()), item_counts_, all_users);
    };
    result.at.push_back({k, with_errors(measure(lists, k), errors),
                         with_errors(measure(popular, k), baseline_errors), exposure(lists),
                         exposure(popular), interval_of(ranks_, scores, 0)});
    const bool first = k == options_.k[0];
    if (first) result.by_activity = group_by_activity(ranks_, table.entries, scores, score(popular, k));
    if (options_.per_user) add_columns(table, scores, first ? std::nullopt : std::optional(k));
  }
  result.model = result.at[0].model;
  result.baseline = result.at[0].baseline;
  if (options_.per_user) result.per_user = std::move(table);
  return result;
}

}  // namespace halfstep
