#pragma once

#include "halfstep/layers.hpp"
#include "linalg/workspace.hpp"

namespace halfstep {

struct SequenceBatch {
  /// A row for each example: its latest items, newest first, and then -1.
  View<Index> windows;
  /// A column: each example's next item, and then for NCE the noise that all of them share.
  View<Index> candidates;
};

/// The next-item network on a device, for batches of up to options.batch examples:
///
///     z = sum over j of a_j e_j      h = 0.3 z + f(z W1) W2      score_i = h . o_i + b_i
template <class T>
class NextItemNetwork {
 public:
  /// Views of one row of numbers. `outputs` has o, and b as its last column.
  struct Weights {
    View<T> all, filter, first, second, outputs;
  };

  /// `inputs` are e. The weights are unset.
  NextItemNetwork(Context& context, const SequenceOptions& options, const HostMatrix<T>& inputs);

  /// Draws the starting weights. `shares` is a column of each item's share of the events.
  void initialize(const HostMatrix<T>& shares);
  /// Each example's h, and a 1 for the bias, until the next call.
  View<T> forward(View<Index> windows);
  /// Writes each example's loss.
  void score(const SequenceBatch& batch, View<T> losses);
  /// After score(): sets `gradient` to that of the mean loss.
  void backward(const SequenceBatch& batch);
  /// One step of Adam along it.
  void descend();

  Weights weights;
  Weights gradient;

 private:
  [[nodiscard]] bool samples() const { return options_.loss == SequenceLoss::kNce; }
  Weights take_weights();
  /// The rows of `outputs` that the batch is scored against, and room for its scores.
  [[nodiscard]] View<T> candidates_of(const SequenceBatch& batch) const;
  [[nodiscard]] View<T> scores_of(const SequenceBatch& batch) const;

  Context& context_;
  SequenceOptions options_;
  Layers<T> layers_;
  Workspace<T> space_;
  Matrix<T> inputs_;
  Offset steps_ = 0;
  View<T> first_moment_, second_moment_;
  View<T> z_, hidden_, h_, scores_, h_gradient_, hidden_gradient_;
  /// For NCE: every item's log expected count among the noise,
  /// that of the candidates, and the candidates' outputs.
  View<T> log_noise_, candidate_noise_, candidates_;
};

}  // namespace halfstep
