#pragma once

#include <vector>

#include "comm/communicator.hpp"
#include "query/metrics.hpp"

namespace halfstep {

/// What becomes of test rows with an id that the model lacks. As a miss, such a user has an empty list, and
/// such a pair is given the mean value.
enum class UnknownRows : std::uint8_t { kByOptions, kMiss };

/// For each of `items`, whether the options let it be listed.
std::vector<bool> allowed_among(const Ids& items, const EvaluationOptions& options);
/// Whether the model was trained on the pair. Either row may be -1.
bool was_trained_on(const Model& model, Index user, Index item);

/// Scores a model whose factors may change, on test rows that do not. Every rank makes every call.
/// A rank's `model` has some of the users and all items, and its `test` has the rows of those users.
class Evaluator {
 public:
  /// The first three must outlive it.
  Evaluator(Communicator& ranks, const Model& model, const Interactions& test,
            const EvaluationOptions& options, UnknownRows unknown = UnknownRows::kByOptions);

  /// With the counts alone filled in.
  [[nodiscard]] const Evaluation& counts() const { return counts_; }
  /// For the first k.
  [[nodiscard]] Metrics of_model(Context& context) const;
  [[nodiscard]] Metrics of_baseline() const;
  /// All but the comparison. The metrics for each user are of this rank's.
  [[nodiscard]] Evaluation evaluate(Context& context) const;

  /// For this rank's users, in the order of their ids, and as long as the largest k.
  [[nodiscard]] Lists lists_of_model(Context& context) const;
  [[nodiscard]] UserScores score(const Lists& lists, int k) const;
  /// Without the errors.
  [[nodiscard]] Metrics measure(const Lists& lists, int k) const;

 private:
  void find_wanted_items();
  [[nodiscard]] Lists lists_of_baseline() const;
  /// The errors alone, of predict(user, item).
  template <class Predict>
  Metrics errors_of(const Predict& predict) const;
  [[nodiscard]] Metrics errors_of_model() const;
  [[nodiscard]] Metrics errors_of_baseline() const;
  /// Without the metrics.
  [[nodiscard]] UserMetrics describe_users() const;

  Communicator& ranks_;
  const Model& model_;
  const Interactions& test_;
  EvaluationOptions options_;
  UnknownRows unknown_;
  ListOptions listing_;
  /// The number of users that each item was trained on.
  Array<Offset> item_counts_;
  /// For each test id: the model's row or -1, and whether an item may be listed.
  std::vector<Index> user_rows_;
  std::vector<Index> item_rows_;
  std::vector<bool> allowed_;
  /// The test's users who are ranked for, and the distinct test items of each, as rows of the model.
  /// An unknown item has a negative number of its own.
  std::vector<Index> users_;
  std::vector<std::vector<Index>> wanted_;
  Evaluation counts_;
};

}  // namespace halfstep
