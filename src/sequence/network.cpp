#include "sequence/network.hpp"

#include "base/random.hpp"

namespace halfstep {
namespace {

/// The share of the memory that passes straight to h.
constexpr double kSkip = 0.3;

template <class T>
View<T> top_rows(View<T> view, Offset rows) {
  return view.block(0, 0, rows, view.columns);
}

template <class T>
View<T> without_bias(View<T> view) {
  return view.block(0, 0, view.rows, view.columns - 1);
}

}  // namespace

template <class T>
NextItemNetwork<T>::NextItemNetwork(Context& context, const SequenceOptions& options,
                                    const HostMatrix<T>& inputs)
    : context_(context), options_(options), layers_(context), space_(context), inputs_(context, inputs) {
  weights = take_weights();
  z_ = space_.take(options.batch, inputs.columns);
  hidden_ = space_.take(options.batch, options.hidden);
  h_ = space_.take(options.batch, inputs.columns + 1);
  layers_.fill(1, h_);
}

template <class T>
NextItemNetwork<T>::Weights NextItemNetwork<T>::take_weights() {
  const Offset k = inputs_.columns;
  const Offset filter_width = options_.memory == MemoryKind::kVector ? k : 1;
  const View<T> all =
      space_.take(1, 2 * k * options_.hidden + inputs_.rows * (k + 1) + options_.window * filter_width);
  T* next = all.data;
  const auto carve = [&](Offset rows, Offset columns) {
    return View<T>{std::exchange(next, next + rows * columns), rows, columns};
  };
  return {all, carve(options_.window, filter_width), carve(k, options_.hidden), carve(options_.hidden, k),
          carve(inputs_.rows, k + 1)};
}

template <class T>
void NextItemNetwork<T>::initialize(const HostMatrix<T>& shares) {
  gradient = take_weights();
  first_moment_ = take_weights().all;
  second_moment_ = take_weights().all;
  for (const View<T>& view : {gradient.all, first_moment_, second_moment_}) layers_.fill(0, view);
  const Offset candidates = samples() ? options_.batch + options_.noise_samples : 0;
  scores_ = space_.take(options_.batch, samples() ? candidates : inputs_.rows);
  h_gradient_ = space_.take(z_.rows, z_.columns);
  hidden_gradient_ = space_.take(hidden_.rows, hidden_.columns);
  candidates_ = space_.take(candidates, h_.columns);
  candidate_noise_ = space_.take(candidates, 1);
  log_noise_ = space_.take(inputs_.rows, 1);

  for (int age = 0; age < options_.window; ++age)
    layers_.fill(static_cast<T>(std::pow(options_.forgetting, age)), weights.filter.row(age));
  for (std::uint64_t layer = 0; const View<T>& view : {weights.first, weights.second}) {
    const T reach = 1 / std::sqrt(static_cast<T>(view.rows));
    layers_.fill_uniform(draw(options_.seed, layer++), -reach, reach, view);
  }
  // With these biases the scores start near log probabilities, as NCE takes them to be.
  const View<T> bias = weights.outputs.column(inputs_.columns);
  layers_.copy(inputs_, without_bias(weights.outputs));
  upload(context_, shares.view(), log_noise_);
  layers_.log(log_noise_, bias);
  layers_.shift(static_cast<T>(std::log(options_.noise_samples)), bias, log_noise_);
}

template <class T>
View<T> NextItemNetwork<T>::forward(View<Index> windows) {
  const View<T> z = top_rows(z_, windows.rows);
  const View<T> hidden = top_rows(hidden_, windows.rows);
  const View<T> h = top_rows(h_, windows.rows);
  layers_.remember(inputs_, windows, weights.filter, z);
  layers_.multiply(z, weights.first, hidden);
  layers_.activate(options_.activation, hidden, hidden);
  layers_.scale(static_cast<T>(kSkip), z, without_bias(h));
  layers_.multiply(hidden, weights.second, without_bias(h), 1, 1);
  return h;
}

template <class T>
View<T> NextItemNetwork<T>::candidates_of(const SequenceBatch& batch) const {
  return samples() ? top_rows(candidates_, batch.candidates.rows) : weights.outputs;
}

template <class T>
View<T> NextItemNetwork<T>::scores_of(const SequenceBatch& batch) const {
  return {scores_.data, batch.windows.rows, candidates_of(batch).rows};
}

template <class T>
void NextItemNetwork<T>::score(const SequenceBatch& batch, View<T> losses) {
  const View<T> scores = scores_of(batch);
  if (samples()) layers_.gather(weights.outputs, batch.candidates, candidates_of(batch));
  layers_.multiply(forward(batch.windows), candidates_of(batch).transposed(), scores);
  if (!samples()) return layers_.cross_entropy(scores, batch.candidates, losses);
  const View<T> noise = top_rows(candidate_noise_, scores.columns);
  layers_.gather(log_noise_, batch.candidates, noise);
  layers_.noise_contrast(scores, noise.transposed(), losses);
}

template <class T>
void NextItemNetwork<T>::backward(const SequenceBatch& batch) {
  const Offset rows = batch.windows.rows;
  const View<T> ds = scores_of(batch);
  const View<T> dh = top_rows(h_gradient_, rows);
  const View<T> dhidden = top_rows(hidden_gradient_, rows);
  const View<T> hidden = top_rows(hidden_, rows);

  // dh = ds o, and d(o, b) = ds' (h, 1). The candidates' copy of o then makes room for its own gradient.
  layers_.multiply(ds, without_bias(candidates_of(batch)), dh);
  layers_.multiply(ds.transposed(), top_rows(h_, rows), samples() ? candidates_of(batch) : gradient.outputs);
  if (samples()) {
    layers_.fill(0, gradient.outputs);
    layers_.scatter_add(candidates_of(batch), batch.candidates, gradient.outputs);
  }
  // dW2 = f' dh, and du = f'(u) (dh W2'), where u = z W1.
  layers_.multiply(hidden.transposed(), dh, gradient.second);
  layers_.multiply(dh, weights.second.transposed(), dhidden);
  layers_.activation_gradient(options_.activation, hidden, dhidden, dhidden);
  // dW1 = z' du, and dz = du W1' + 0.3 dh.
  layers_.multiply(top_rows(z_, rows).transposed(), dhidden, gradient.first);
  if (options_.memory == MemoryKind::kFofe) return;
  layers_.multiply(dhidden, weights.first.transposed(), dh, 1, static_cast<T>(kSkip));
  layers_.filter_gradient(inputs_, batch.windows, dh, gradient.filter);
}

template <class T>
void NextItemNetwork<T>::descend() {
  layers_.adam({.number = ++steps_, .learning_rate = options_.learning_rate}, gradient.all, first_moment_,
               second_moment_, weights.all);
}

template class NextItemNetwork<float>;
template class NextItemNetwork<double>;

}  // namespace halfstep
