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

/// For each of `users` (rows of the model), the best items that they were not trained on. The ranking is
/// exact.
Lists recommend(Context& context, const Model& model, std::span<const Index> users,
                const ListOptions& options = {});

/// For each of `items`, the other items whose factors have the largest cosine with its own.
Lists similar_items(Context& context, const Model& model, std::span<const Index> items,
                    const ListOptions& options = {});

/// docs/objectives.md defines each.
struct Metrics {
  double recall = 0;
  double ndcg = 0;
  double precision = 0;
  double map = 0;
  double hit_rate = 0;
  double coverage = 0;
  /// For an explicit model, if the test data has values for pairs that it knows.
  std::optional<double> rmse;
  std::optional<double> mae;
};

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
