#pragma once

// The mathematics of layers.hpp, for both back ends, in the manner of cell_functions.hpp.

#include "kernels/common/linalg/cell_functions.hpp"

namespace halfstep::cell {

template <class T>
struct ActivationGradient {
  Activation kind;
  View<T> y, y_gradient, c;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    const T out = y(i, j);
    c(i, j) = y_gradient(i, j) * (kind == Activation::kSigmoid ? out * (1 - out) : out > 0 ? 1 : 0);
  }
};

/// Replaces each score by exp(score - its row's maximum), and sums those.
/// A target's loss starts as maximum - score.
template <class T>
struct Exponentiate {
  static constexpr Fold kFold = Fold::kSum;
  View<T> scores, maxima, losses;
  View<Index> targets;

  HALFSTEP_SHARED Tally operator()(Offset i, Offset j) const {
    const T gap = maxima(i, 0) - scores(i, j);
    if (targets.data != nullptr && targets(i, 0) == j) losses(i, 0) = gap;
    return {scores(i, j) = std::exp(-gap), 0};
  }
};

/// Then divides by the sums. With targets it leaves the gradient of the mean loss, and completes the losses.
template <class T>
struct Normalize {
  View<T> scores, sums, losses;
  View<Index> targets;
  T scale;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    const bool target = targets.data != nullptr && targets(i, 0) == j;
    if (target) losses(i, 0) += std::log(sums(i, 0));
    scores(i, j) = (scores(i, j) / sums(i, 0) - (target ? 1 : 0)) * scale;
  }
};

/// Logistic loss on score - log_noise, for the target against the noise.
template <class T>
struct NoiseContrast {
  static constexpr Fold kFold = Fold::kSum;
  View<T> scores, log_noise;
  T scale;

  HALFSTEP_SHARED Tally operator()(Offset i, Offset j) const {
    if (j < scores.rows && j != i) return {scores(i, j) = 0, 0};
    const T sign = j == i ? -1 : 1;
    const T wrong = sign * (scores(i, j) - log_noise(0, j));
    const T small = std::exp(-std::abs(wrong));
    scores(i, j) = sign * scale * (wrong > 0 ? 1 : small) / (1 + small);
    return {(wrong > 0 ? wrong : 0) + std::log1p(small), 0};
  }
};

/// The inputs that each example remembers.
template <class T>
struct Past {
  View<T> inputs;
  View<Index> windows;

  HALFSTEP_SHARED T operator()(Offset example, Offset age, Offset column) const {
    const Index item = windows(example, age);
    return item >= 0 && item < inputs.rows ? inputs(item, column) : 0;
  }
};

template <class T>
struct Remember {
  Past<T> past;
  View<T> filter, z;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    T sum = 0;
    for (Offset age = 0; age < filter.rows; ++age) sum += filter(age, j) * past(i, age, j);
    z(i, j) = sum;
  }
};

/// Summed by columns, one for each cell of a filter `width` wide. A row is an example, or for a filter of one
/// column, an example's column.
template <class T>
struct FilterGradient {
  static constexpr Fold kFold = Fold::kSum;
  Past<T> past;
  View<T> z_gradient;
  Offset width;

  HALFSTEP_SHARED Tally operator()(Offset i, Offset j) const {
    const Offset example = width == 1 ? i / z_gradient.columns : i;
    const Offset column = width == 1 ? i % z_gradient.columns : j % width;
    return {z_gradient(example, column) * past(example, j / width, column), 0};
  }
};

/// A row for each cell of the windows: the gradient of the input that it names.
template <class T>
struct WindowGradient {
  View<T> filter, z_gradient, c;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    c(i, j) = filter(i % filter.rows, j) * z_gradient(i / filter.rows, j);
  }
};

/// Kingma and Ba 2015, with both bias corrections folded into the rate and epsilon.
template <class T>
struct Adam {
  View<T> gradient, first, second, weights;
  T first_decay, second_decay, rate, epsilon;

  HALFSTEP_SHARED void operator()(Offset i, Offset j) const {
    // A moment that decays untouched would become subnormal, and processors are very slow at those.
    const auto flushed = [](T x) { return std::abs(x) < T(1e-30) ? 0 : x; };
    const T g = gradient(i, j);
    const T mean = first(i, j) = flushed(first_decay * first(i, j) + (1 - first_decay) * g);
    const T square = second(i, j) = flushed(second_decay * second(i, j) + (1 - second_decay) * g * g);
    weights(i, j) -= rate * mean / (std::sqrt(square) + epsilon);
  }
};

}  // namespace halfstep::cell
