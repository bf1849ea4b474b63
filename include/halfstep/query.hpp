#pragma once

#include <optional>
#include <span>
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
};

/// For each of `users` (rows of the model),
/// the best items that they were not trained on. The ranking is exact.
Lists recommend(Context& context, const Model& model, std::span<const Index> users,
                const ListOptions& options = {});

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

  /// What was left out, and who gets popular items for it.
  [[nodiscard]] std::vector<std::string> warnings() const;
};

/// Solves each user of `history` exactly against the model's items,
/// or runs a sequence model's network on their events.
NewUsers fold_in(Context& context, const Model& model, const Interactions& history);
/// For rows of `fresh`. A user without seen items gets the most popular,
/// with their numbers of users as scores.
Lists recommend(Context& context, const Model& model, const NewUsers& fresh, std::span<const Index> users,
                const ListOptions& options = {});

/// The score of each entry. Throws UnknownId if the model lacks its user or its item.
Array<float> predict(const Model& model, const Interactions& pairs);

struct Evaluation {
  Metrics model;
  /// Ranking by popularity, and predicting the mean of the training values.
  Metrics baseline;
  /// Users whose lists were scored.
  Index users = 0;
  /// Test rows of users that the model does not know. They are skipped.
  Offset unknown_user_rows = 0;
  /// Other test rows whose item it does not know. They are misses in the ranking and skipped in the errors.
  Offset unknown_item_rows = 0;
};

Evaluation evaluate(Context& context, const Model& model, const Interactions& test, int k = 10);

}  // namespace halfstep
