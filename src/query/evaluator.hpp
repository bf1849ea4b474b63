#pragma once

#include <vector>

#include "comm/communicator.hpp"
#include "query/metrics.hpp"

namespace halfstep {

/// What becomes of test rows with an id that the model lacks. As a miss, such a user has an empty list, and
/// such a pair is given the mean value.
enum class UnknownRows : std::uint8_t { kLeaveOut, kMiss };

/// Scores a model whose factors may change, on test rows that do not. Every rank makes every call.
/// A rank's `model` has some of the users and all items, and its `test` has the rows of those users.
class Evaluator {
 public:
  /// All three must outlive it.
  Evaluator(Communicator& ranks, const Model& model, const Interactions& test, int k,
            UnknownRows unknown = UnknownRows::kLeaveOut);

  /// With the counts alone filled in.
  [[nodiscard]] const Evaluation& counts() const { return counts_; }
  [[nodiscard]] Metrics of_model(Context& context) const;
  [[nodiscard]] Metrics of_baseline() const;

 private:
  /// Returns how many users count.
  Index find_wanted_items();
  template <class Predict>
  Metrics measure(const Lists& lists, const Predict& predict) const;

  Communicator& ranks_;
  const Model& model_;
  const Interactions& test_;
  int k_;
  UnknownRows unknown_;
  /// The model's row of each test id, or -1.
  std::vector<Index> user_rows_;
  std::vector<Index> item_rows_;
  /// The users to rank for, and the distinct test items of each.
  /// An unknown item has a negative number of its own.
  std::vector<Index> users_;
  std::vector<std::vector<Index>> wanted_;
  Evaluation counts_;
};

}  // namespace halfstep
