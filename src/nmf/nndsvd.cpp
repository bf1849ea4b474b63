// The singular vectors come from subspace iteration, which needs only products with X.

#include <numeric>

#include "base/fail.hpp"
#include "linalg/eigensystem.hpp"
#include "nmf/nmf_gradient.hpp"

namespace halfstep {
namespace {

constexpr int kRounds = 8;

/// The eigenvectors of a' a as columns, largest first, each divided by its singular value to the `power`.
/// One that is lost in rounding becomes 0.
template <class T>
HostMatrix<T> singular_directions(Context& context, const HostMatrix<T>& gram, int power) {
  const Offset size = gram.rows;
  const double scale = std::max<double>(std::ranges::max(gram.values), std::numeric_limits<T>::min());
  std::vector<double> scaled(gram.values.size());
  std::ranges::transform(gram.values, scaled.begin(), [&](T value) { return value / scale; });
  const Eigensystem eigen(context.backend(), scaled, static_cast<int>(size), Precision::kFp32);
  std::vector<Offset> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Offset j) { return eigen.values[j]; });
  HostMatrix<T> directions{size, size, Array<T>(size * size, 0)};
  for (Offset j = 0; j < size && eigen.values[order[j]] > 1e-6 * eigen.values[order[0]]; ++j) {
    const double weight = std::pow(eigen.values[order[j]] * scale, -0.5 * power);
    for (Offset i = 0; i < size; ++i)
      directions.view()(i, j) = static_cast<T>(eigen.vectors[order[j] * size + i] * weight);
  }
  return directions;
}

/// The length of a column's positive part, or with a sign of -1, of its negative part.
template <class T>
double part_norm(View<T> column, double sign) {
  double sum = 0;
  for (Offset i = 0; i < column.rows; ++i) sum += std::pow(std::max(sign * column(i, 0), 0.0), 2);
  return std::sqrt(sum);
}

/// Turns a term u v' into the larger of its two non-negative parts, with sides of equal length.
/// Zeros become `least`, since a multiplicative update could never move them.
template <class T>
void keep_larger_part(View<T> u, View<T> v, double least) {
  const auto size = [&](double sign) { return part_norm(u, sign) * part_norm(v, sign); };
  const double sign = size(1) >= size(-1) ? 1 : -1;
  const double length = std::sqrt(size(sign));
  for (const View<T>& side : {u, v}) {
    const double scale = sign * ratio(length, part_norm(side, sign));
    for (Offset i = 0; i < side.rows; ++i) side(i, 0) = static_cast<T>(std::max(scale * side(i, 0), least));
  }
}

}  // namespace

template <class T>
void start_by_nndsvd(Context& context, const NmfMatrix<T>& x, const NmfBuffers<T>& buffers,
                     std::uint64_t seed) {
  const Offset factors = buffers.w.columns;
  if (factors > std::min(buffers.w.rows, buffers.h.rows))
    refuse("--start nndsvd needs no more factors than X has rows and columns");
  Algebra<T> algebra(context);
  const auto product_for = [&](Factor own) {
    const View<T> product = buffers.upper.block(0, 0, buffers.factor(own).rows, factors);
    x.multiply(algebra, own, buffers.other(own), product);
    algebra.gram(product, buffers.gram);
    return product;
  };
  const auto find_directions = [&](int power) {
    upload(context, singular_directions(context, download(context, buffers.gram), power).view(),
           buffers.gram);
  };

  algebra.fill_normal(seed, 0, 1, buffers.h);
  for (int half = 0; half < 2 * kRounds - 1; ++half) {
    const Factor own = half % 2 == 0 ? Factor::kW : Factor::kH;
    const View<T> product = product_for(own);
    find_directions(1);
    algebra.multiply(product, buffers.gram, buffers.factor(own));
  }
  // W is now orthonormal, and X ~ W P' with P = X' W.
  // Turning both by P's directions makes the terms singular pairs.
  const View<T> product = product_for(Factor::kH);
  find_directions(0);
  algebra.multiply(product, buffers.gram, buffers.h);
  const View<T> turned = buffers.upper.block(0, 0, buffers.w.rows, factors);
  algebra.multiply(buffers.w, buffers.gram, turned);

  const HostMatrix<T> w = download(context, turned);
  const HostMatrix<T> h = download(context, buffers.h);
  for (Offset j = 0; j < factors; ++j)
    keep_larger_part(w.view().column(j), h.view().column(j),
                     0.1 * std::sqrt(x.mean / static_cast<double>(factors)));
  upload(context, w.view(), buffers.w);
  upload(context, h.view(), buffers.h);
}

template void start_by_nndsvd(Context&, const NmfMatrix<float>&, const NmfBuffers<float>&, std::uint64_t);
template void start_by_nndsvd(Context&, const NmfMatrix<double>&, const NmfBuffers<double>&, std::uint64_t);

}  // namespace halfstep
