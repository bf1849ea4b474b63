#pragma once

// One question of a model in memory, by rows. A Recommender keeps what several share, and takes ids.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "halfstep/context.hpp"
#include "halfstep/interactions.hpp"
#include "halfstep/model.hpp"

namespace halfstep {

struct ScoredItem {
  Index item;
  float score;
};

/// A ranked list of items for each of some users or items.
struct Lists {
  /// Room in each list. A list that has fewer is filled up with item -1.
  int width = 0;
  Array<ScoredItem> slots;

  [[nodiscard]] Offset size() const { return width == 0 ? 0 : std::ssize(slots) / width; }
  /// Best first. Of equal scores the lower row comes first.
  [[nodiscard]] std::span<const ScoredItem> operator[](Offset list) const;
};

struct ListOptions {
  int top = 10;
  /// Rows of the only items that may be listed, if set.
  std::optional<std::vector<Index>> allow;
  /// Rows of items that may not be listed, even if allowed.
  std::vector<Index> block;
  /// recommend() also lists the items that a user was trained on.
  bool keep_seen = false;
};

/// For each of `users` (rows of the model), the best items that they were not trained on. The ranking is
/// exact. A user who had no entries gets the most popular, with their numbers of users as scores.
Lists recommend(Context& context, const Model& model, std::span<const Index> users,
                const ListOptions& options = {});
/// Says how many of them get popular items, if any do.
std::vector<std::string> list_warnings(const Model& model, std::span<const Index> users);

/// For each of `items`, the other items whose factors have the largest cosine with its own.
Lists similar_items(Context& context, const Model& model, std::span<const Index> items,
                    const ListOptions& options = {});

/// Users who are not in a model, with factors that fit its items.
struct NewUsers {
  Side users;
  /// As in Model. A user whose history has no item of the model has none.
  Array<Offset> seen_offsets;
  Array<Index> seen_items;
  /// Rows of the history that were left out because the model lacks their item.
  Offset unknown_item_rows = 0;
  /// In a model with user features: whether each user was given any. Else empty.
  std::vector<bool> described;

  /// Whether the user has entries or features to be solved from.
  [[nodiscard]] bool is_placed(Index user) const {
    return seen_offsets[user] < seen_offsets[user + 1] || (!described.empty() && described[user]);
  }
  /// What was left out, and who gets popular items for it.
  [[nodiscard]] std::vector<std::string> warnings() const;
};

/// Solves each user of `history` exactly against the model's items,
/// or runs a sequence model's network on their events.
NewUsers fold_in(Context& context, const Model& model, const Interactions& history);
/// For rows of `fresh`. A user who is not placed gets the most popular,
/// with their numbers of users as scores.
Lists recommend(Context& context, const Model& model, const NewUsers& fresh, std::span<const Index> users,
                const ListOptions& options = {});

/// The score of each entry. Throws UnknownId if the model lacks its user or its item.
Array<float> predict(const Model& model, const Interactions& pairs);

/// Whether test users whom the model lacks are left out, or are given the most popular items.
enum class UnknownUsers : std::uint8_t { kSkip, kPopular };
template <>
inline constexpr std::array kNames<UnknownUsers> = {"skip", "popular"};

/// docs/evaluation.md defines these, and the results below.
struct EvaluationOptions {
  /// The lengths of the lists. Whatever is given once is for the first.
  std::vector<int> k{10};
  bool keep_seen = false;
  /// As in ListOptions, but ids, since they also decide on test items that the model lacks.
  std::optional<std::vector<std::string>> allow;
  std::vector<std::string> block;
  UnknownUsers unknown = UnknownUsers::kSkip;
  /// Another model to compare with.
  const Model* against = nullptr;
  bool per_user = false;
};

/// How well known the listed items are, on average.
struct Exposure {
  /// -log2 of the share of the model's users who were trained on the item.
  double novelty = 0;
  /// Their number.
  double mean_popularity = 0;
};

/// The ends of 95% intervals, over the choice of users. Coverage has none.
struct Interval {
  Metrics low;
  Metrics high;
};

/// With another model, on the users and the rows that both can be scored on.
struct Comparison {
  Index users = 0;
  Metrics other;
  /// The model's metrics less the other's.
  Metrics difference;
  Interval interval;
};

/// The results for one length of list.
struct Cutoff {
  int k = 0;
  Metrics model;
  Metrics baseline;
  Exposure exposure;
  Exposure baseline_exposure;
  Interval interval;
  std::optional<Comparison> comparison;
};

/// Users with about equally many training entries. The metrics have no coverage and no errors.
struct ActivityGroup {
  Index least_entries = 0;
  Index most_entries = 0;
  Index users = 0;
  Metrics model;
  Metrics baseline;
};

/// A row for each user whose list was scored.
struct UserMetrics {
  struct Column {
    /// As in "ndcg" for the first k, and "ndcg_at_20" for another.
    std::string name;
    Array<double> values;
  };

  Ids users;
  Array<Index> entries;
  Array<Index> test_items;
  std::vector<Column> metrics;
};

struct Evaluation {
  Metrics model;
  /// Ranking by popularity, and predicting the mean of the training values.
  Metrics baseline;
  /// Users whose lists were scored.
  Index users = 0;
  /// Test rows of users that the model does not know. They are skipped, unless those get popular items.
  Offset unknown_user_rows = 0;
  /// Other test rows whose item it does not know. They are misses in the ranking and skipped in the errors.
  Offset unknown_item_rows = 0;
  /// Test rows that no list could hold, and that are left out of the ranking: pairs that were trained on, and
  /// the `ruled_out_rows`, whose items are blocked or not allowed.
  Offset seen_rows = 0;
  Offset ruled_out_rows = 0;
  /// Test rows that are left out for an implicit model, since their value is 0 or less.
  Offset unwanted_rows = 0;
  /// For each k.
  std::vector<Cutoff> at;
  /// Up to four, from the least active.
  std::vector<ActivityGroup> by_activity;
  /// Empty unless it was asked for.
  UserMetrics per_user;

  /// What was left out. `data` is what to call the rows, such as "test".
  [[nodiscard]] std::vector<std::string> warnings(std::string_view data = "test") const;
};

Evaluation evaluate(Context& context, const Model& model, const Interactions& test, int k = 10);
Evaluation evaluate(Context& context, const Model& model, const Interactions& test,
                    const EvaluationOptions& options);

}  // namespace halfstep
