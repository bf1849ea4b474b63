#pragma once

#include "halfstep/algebra.hpp"

namespace halfstep {

struct AdamStep {
  /// Counts from 1.
  Offset number = 1;
  double learning_rate = 1e-3;
  double first_decay = 0.9;
  double second_decay = 0.999;
  double epsilon = 1e-8;
};

/// The operations of the next-item network, and their gradients. A row is one example of a batch.
template <class T>
class Layers : public Algebra<T> {
 public:
  using Dense = View<T>;
  using Algebra<T>::Algebra;

  void activate(Activation kind, Dense a, Dense c);
  /// The gradient of activate()'s input, from its output y and that of y.
  void activation_gradient(Activation kind, Dense y, Dense y_gradient, Dense c);

  /// Of each row, in place. Scores of any size are safe.
  void softmax(Dense scores);
  /// losses(i) = -log softmax(scores)(i, targets(i)), both columns.
  /// The scores become the gradient of the mean loss.
  void cross_entropy(Dense scores, View<Index> targets, Dense losses);
  /// Noise-contrastive estimation, with the same effects. Row i's target is in column i, and the columns from
  /// `rows` on are noise. `log_noise` is a row of the log
  /// of how often each column's item is expected among the noise.
  void noise_contrast(Dense scores, Dense log_noise, Dense losses);

  /// z(i) = sum over j of filter(j) inputs(windows(i, j)), where a negative index adds nothing. A filter of
  /// one column is a fixed or a scalar memory, and one of as many as the inputs is a vector memory.
  void remember(Dense inputs, View<Index> windows, Dense filter, Dense z);
  void filter_gradient(Dense inputs, View<Index> windows, Dense z_gradient, Dense c);
  /// Adds the gradient of the inputs to c.
  void add_input_gradient(Dense filter, View<Index> windows, Dense z_gradient, Dense c);

  /// The moments start at 0.
  void adam(const AdamStep& step, Dense gradient, Dense first_moment, Dense second_moment, Dense weights);

 private:
  void normalize(Dense scores, View<Index> targets, Dense losses);

  /// A maximum and a sum for each row.
  Matrix<T> row_figures_;
};

}  // namespace halfstep
