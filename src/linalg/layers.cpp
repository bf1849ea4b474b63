#include "halfstep/layers.hpp"

#include "linalg/shapes.hpp"

namespace halfstep {

template <class T>
void Layers<T>::activate(Activation kind, Dense a, Dense c) {
  if (kind == Activation::kRelu) return this->clip(0, INFINITY, a, c);
  map_cells(this->kernels_, extent_of(c),
            cell::Apply<T>{cell::Function::kSigmoid, repeated(a, extent_of(c)), c});
}

template <class T>
void Layers<T>::activation_gradient(Activation kind, Dense y, Dense y_gradient, Dense c) {
  const Extent extent = extent_of(c);
  map_cells(this->kernels_, extent,
            cell::ActivationGradient<T>{kind, repeated(y, extent), repeated(y_gradient, extent), c});
}

template <class T>
void Layers<T>::normalize(Dense scores, View<Index> targets, Dense losses) {
  if (row_figures_.rows < scores.rows) row_figures_ = Matrix<T>(this->context_, scores.rows, 2);
  const Dense maxima = row_figures_.block(0, 0, scores.rows, 1);
  const Dense sums = row_figures_.block(0, 1, scores.rows, 1);
  this->reduce(Statistic::kMax, scores, maxima);
  this->kernels_.reduce({extent_of(scores), Each::kRow},
                        cell::Exponentiate<T>{scores, maxima, losses, targets}, {sums});
  const T share = targets.data == nullptr ? 1 : T{1} / static_cast<T>(scores.rows);
  this->kernels_.map(extent_of(scores), cell::Normalize<T>{scores, sums, losses, targets, share});
}

template <class T>
void Layers<T>::softmax(Dense scores) {
  normalize(scores, {}, {});
}

template <class T>
void Layers<T>::cross_entropy(Dense scores, View<Index> targets, Dense losses) {
  check_shape(targets, scores.rows, 1, "the column of targets");
  check_shape(losses, scores.rows, 1, "the column of losses");
  normalize(scores, targets, losses);
}

template <class T>
void Layers<T>::noise_contrast(Dense scores, Dense log_noise, Dense losses) {
  if (scores.rows == 0 || scores.columns <= scores.rows)
    refuse("the scores need a column for each target, and more for noise");
  check_shape(log_noise, 1, scores.columns, "the row of noise");
  check_shape(losses, scores.rows, 1, "the column of losses");
  this->kernels_.reduce({extent_of(scores), Each::kRow},
                        cell::NoiseContrast<T>{scores, log_noise, T{1} / static_cast<T>(scores.rows)},
                        {losses});
}

template <class T>
void Layers<T>::remember(Dense inputs, View<Index> windows, Dense filter, Dense z) {
  check_shape(z, windows.rows, inputs.columns, "the memory");
  map_cells(this->kernels_, extent_of(z),
            cell::Remember<T>{{inputs, windows}, repeated(filter, {windows.columns, z.columns}), z});
}

template <class T>
void Layers<T>::filter_gradient(Dense inputs, View<Index> windows, Dense z_gradient, Dense c) {
  check_shape(z_gradient, windows.rows, inputs.columns, "the memory's gradient");
  check_shape(c, windows.columns, c.columns == 1 ? 1 : inputs.columns, "the filter's gradient");
  if (z_gradient.size() == 0 || c.size() == 0) return this->fill(0, c);
  this->kernels_.reduce({{z_gradient.size() / c.columns, c.size()}, Each::kColumn},
                        cell::FilterGradient<T>{{inputs, windows}, z_gradient, c.columns}, {c});
}

template <class T>
void Layers<T>::add_input_gradient(Dense filter, View<Index> windows, Dense z_gradient, Dense c) {
  check_shape(z_gradient, windows.rows, c.columns, "the memory's gradient");
  const Matrix<T> parts(this->context_, windows.size(), c.columns);
  map_cells(this->kernels_, extent_of(parts),
            cell::WindowGradient<T>{repeated(filter, {windows.columns, c.columns}), z_gradient, parts});
  this->scatter_add(parts, windows, c);
}

template <class T>
void Layers<T>::adam(const AdamStep& step, Dense gradient, Dense first_moment, Dense second_moment,
                     Dense weights) {
  for (const Dense& view : {gradient, first_moment, second_moment})
    check_shape(view, weights.rows, weights.columns, "a gradient or a moment");
  const auto number = static_cast<double>(step.number);
  const double root = std::sqrt(1 - std::pow(step.second_decay, number));
  const double rate = step.learning_rate * root / (1 - std::pow(step.first_decay, number));
  map_cells(this->kernels_, extent_of(weights),
            cell::Adam<T>{gradient, first_moment, second_moment, weights, static_cast<T>(step.first_decay),
                          static_cast<T>(step.second_decay), static_cast<T>(rate),
                          static_cast<T>(step.epsilon * root)});
}

template class Layers<float>;
template class Layers<double>;

}  // namespace halfstep
