// With V = own other':   upper = (X V^(beta - 2)) other,   lower = V^(beta - 1) other.

#include "nmf/nmf_gradient.hpp"

#include "device/backend.hpp"

namespace halfstep {
namespace {

/// A tile of V has at most this many cells, and stays in the GPU's L2 or a processor's last cache.
constexpr Offset kTileCells = Offset{1} << 21;

Beta path_of(double beta) {
  return beta == 2 ? Beta::kTwo : beta == 1 ? Beta::kOne : beta == 0 ? Beta::kZero : Beta::kOther;
}

/// At beta 2 and 1, `lower` has a short form that needs no cell of V.
bool weighs_lower(Beta path) { return path == Beta::kZero || path == Beta::kOther; }

}  // namespace

template <class T>
NmfBuffers<T>::NmfBuffers(Workspace<T>& space, const MatrixKernels<T>& kernels, const NmfSize& size,
                          const NmfOptions& options)
    : w(space.take(size.rows, options.factors)),
      h(space.take(size.columns, options.factors)),
      upper(space.take(std::max(size.rows, size.columns), options.factors)),
      lower(space.take(upper.rows, options.factors)),
      gram(space.take(options.factors, options.factors)),
      sums(space.take(1, options.factors)),
      zero(space.take(1, 1)) {
  const Beta path = path_of(options.beta);
  const bool missing = size.entries && options.absent == Absent::kMissing;
  if (size.entries && (missing || path != Beta::kTwo)) entry_upper = space.take(1, *size.entries);
  if (missing) entry_lower = space.take(1, *size.entries);
  if (size.entries && (missing || !weighs_lower(path))) return;

  const Offset numbers = options.precision == Precision::kMixed
                             ? kernels.fused_workspace({size.rows, size.columns}, options.factors)
                             : 0;
  fused = space.take(1, numbers);
  if (numbers > 0 || path == Beta::kTwo) return;
  const Offset width = std::min(size.columns, kTileCells / std::min<Offset>(size.rows, 1024));
  tile_upper = space.take(std::min(size.rows, kTileCells / width), width);
  if (weighs_lower(path)) tile_lower = space.take(tile_upper.rows, width);
}

template <class T>
NmfGradient<T>::NmfGradient(Context& context, const NmfMatrix<T>& x, const NmfBuffers<T>& buffers,
                            const NmfOptions& options)
    : algebra_(context),
      kernels_(context.backend().matrices<T>()),
      x_(x),
      buffers_(buffers),
      absent_(x.sparse != nullptr ? options.absent : Absent::kZero),
      divergence_{path_of(options.beta), static_cast<T>(options.beta),
                  static_cast<T>(std::max(x.mean * 1e-12, sizeof(T) == sizeof(float) ? 1e-18 : 1e-150))} {
  algebra_.fill(0, buffers.zero);
}

template <class T>
double NmfGradient<T>::take(Factor own) {
  const View<T> factor = buffers_.factor(own);
  upper = buffers_.upper.block(0, 0, factor.rows, factor.columns);
  lower = buffers_.lower.block(0, 0, factor.rows, factor.columns);
  if (absent_ == Absent::kMissing) return over_entries(own);
  if (divergence_.path == Beta::kTwo) return at_beta_two(own);

  if (divergence_.path == Beta::kOne) {
    algebra_.reduce(Statistic::kSum, buffers_.other(own), buffers_.sums);
    lower = {buffers_.sums.data, factor.rows, factor.columns, 0};
  }
  if (x_.sparse == nullptr) return over_all_cells(own, x_.dense);
  // A sparse X is a matrix of zeros, corrected at its entries.
  // At beta 1 the zeros' divergence is the sum of V.
  const double of_zeros =
      divergence_.path != Beta::kOne
          ? over_all_cells(own, {buffers_.zero.data, buffers_.w.rows, buffers_.h.rows, 0, 0})
      : own == Factor::kW ? algebra_.dot(factor, lower)
                          : 0;
  return of_zeros + over_entries(own);
}

/// upper = X other and lower = own (other' other), so |X - V|^2 = |X|^2 - 2 upper . own + lower . own.
template <class T>
double NmfGradient<T>::at_beta_two(Factor own) {
  const View<T> factor = buffers_.factor(own);
  algebra_.gram(buffers_.other(own), buffers_.gram);
  algebra_.multiply(factor, buffers_.gram, lower);
  // In TF32 that difference would cancel to noise, so the fused kernel sums the errors themselves.
  if (buffers_.fused.size() > 0) return over_all_cells(own, x_.dense);
  x_.multiply(algebra_, own, buffers_.other(own), upper);
  return own == Factor::kW ? (x_.squared_norm + algebra_.dot(lower, factor)) / 2 - algebra_.dot(upper, factor)
                           : 0;
}

template <class T>
double NmfGradient<T>::over_entries(Factor own) {
  SparseView<T> x = x_.sparse_for(own);
  const View<T> other = buffers_.other(own);
  algebra_.multiply_sampled(x, buffers_.factor(own), other, buffers_.entry_upper);
  const cell::Weigh<T> weigh{divergence_, x.values, buffers_.entry_upper, buffers_.entry_lower,
                             own == Factor::kW};
  const Tally sums = x.values.size() > 0 ? kernels_.total(extent_of(x.values), weigh) : Tally{0, 0};
  x.values = buffers_.entry_upper;
  algebra_.multiply(x, other, upper);
  if (absent_ == Absent::kZero) return sums.first - sums.second / divergence_.beta;
  x.values = buffers_.entry_lower;
  algebra_.multiply(x, other, lower);
  return sums.first;
}

template <class T>
double NmfGradient<T>::over_all_cells(Factor own, View<T> x) {
  if (buffers_.fused.size() == 0) return over_tiles(own, x);
  const bool of_w = own == Factor::kW;
  const View<T> losses =
      kernels_.fused_gradient({divergence_, of_w ? x : x.transposed(), buffers_.factor(own),
                               buffers_.other(own), upper, lower, of_w, buffers_.fused.data});
  return of_w ? algebra_.reduce(Statistic::kSum, losses) : 0;
}

template <class T>
double NmfGradient<T>::over_tiles(Factor own, View<T> x) {
  const View<T> tile = buffers_.tile_upper;
  const auto rows_of = [](View<T> view, Offset first, Offset count) {
    return view.block(first, 0, count, view.columns);
  };
  double loss = 0;
  for (Offset top = 0; top < x.rows; top += tile.rows) {
    for (Offset left = 0; left < x.columns; left += tile.columns) {
      const View<T> cells =
          x.block(top, left, std::min(tile.rows, x.rows - top), std::min(tile.columns, x.columns - left));
      const View<T> w = rows_of(buffers_.w, top, cells.rows);
      const View<T> h = rows_of(buffers_.h, left, cells.columns);
      const View<T> v{tile.data, cells.rows, cells.columns};
      const View<T> lower_weights{buffers_.tile_lower.data, cells.rows, cells.columns};
      algebra_.multiply(w, h.transposed(), v);
      loss +=
          kernels_
              .total(extent_of(v), cell::Weigh<T>{divergence_, cells, v, lower_weights, own == Factor::kW})
              .first;
      const auto add = [&](View<T> weights, View<T> sum) {
        own == Factor::kW ? algebra_.multiply(weights, h, rows_of(sum, top, cells.rows), 1, left == 0 ? 0 : 1)
                          : algebra_.multiply(weights.transposed(), w, rows_of(sum, left, cells.columns), 1,
                                              top == 0 ? 0 : 1);
      };
      add(v, upper);
      if (weighs_lower(divergence_.path)) add(lower_weights, lower);
    }
  }
  return loss;
}

template struct NmfBuffers<float>;
template struct NmfBuffers<double>;
template class NmfGradient<float>;
template class NmfGradient<double>;

}  // namespace halfstep
