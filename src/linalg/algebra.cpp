// Each operation checks its shapes, and hands a function
// of kernels/common/linalg/cell_functions.hpp or a product to the back end.

#include "halfstep/algebra.hpp"

#include <limits>
#include <numeric>

#include "base/parallel.hpp"
#include "device/backend.hpp"
#include "linalg/shapes.hpp"

namespace halfstep {
namespace {

using cell::Distribution;
using cell::Function;

template <class T>
void check_for_product(const View<T>& view) {
  const auto has_packed_rows = [](const View<T>& own) {
    return (own.column_step == 1 || own.columns == 1) && (own.row_step >= own.columns || own.rows == 1);
  };
  if (!has_packed_rows(view) && !has_packed_rows(view.transposed()))
    refuse("a product needs matrices with a step of 1 along rows or columns");
}

template <class T>
void apply(MatrixKernels<T>& kernels, cell::Apply<T> function) {
  function.a = repeated(function.a, extent_of(function.c));
  map_cells(kernels, extent_of(function.c), function);
}

template <class T>
Extent cells_of(const View<T>& a) {
  if (a.size() == 0) refuse("an empty matrix cannot be reduced");
  return extent_of(a);
}

/// A result of one column is for rows, and one of one row for columns.
template <class T, class Result>
Lines lines_of(const View<T>& a, const View<Result>& c) {
  const bool by_rows = c.columns == 1 && c.rows == a.rows;
  if (!by_rows) check_shape(c, 1, a.columns, "the result of a reduction");
  return {cells_of(a), by_rows ? Each::kRow : Each::kColumn};
}

template <class T>
Reducer<T> reducer_of(Statistic statistic, View<T> a, TallyOutput<T>& output) {
  output.sign = statistic == Statistic::kMin ? -1 : 1;
  output.root = statistic == Statistic::kNorm;
  if (statistic == Statistic::kSum) return cell::Sum<T>{a};
  if (statistic == Statistic::kNorm) return cell::Compare<T>{a, a};
  return cell::Largest<T>{a, static_cast<T>(output.sign), 0, 0};
}

Offset product_of(std::span<const Offset> lengths) {
  return std::reduce(lengths.begin(), lengths.end(), Offset{1}, std::multiplies());
}

}  // namespace

template <class T>
struct Algebra<T>::State {
  ThreadScope threads;
  Buffer<std::uint64_t> keys;
};

template <class T>
Algebra<T>::Algebra(Context& context)
    : context_(context),
      kernels_(context.backend().matrices<T>()),
      state_(new State{ThreadScope(context.threads()), {}}) {}

template <class T>
Algebra<T>::~Algebra() = default;

template <class T>
void Algebra<T>::multiply(Dense a, Dense b, Dense c, T alpha, T beta) {
  check_shape(a, c.rows, a.columns, "the left factor");
  check_shape(b, a.columns, c.columns, "the right factor");
  if (a.size() == 0 || b.size() == 0) return beta == 0 ? fill(0, c) : scale(beta, c, c);
  for (const Dense& view : {a, b, c}) check_for_product(view);
  kernels_.multiply(a, b, c, alpha, beta);
}

template <class T>
void Algebra<T>::gram(Dense a, Dense c) {
  check_shape(c, a.columns, a.columns, "a Gram matrix");
  if (a.size() == 0) return fill(0, c);
  for (const Dense& view : {a, c}) check_for_product(view);
  kernels_.gram(a, c);
  kernels_.map(extent_of(c), cell::CopyTriangle<T>{Triangle::kUpper, c.transposed(), c});
}

template <class T>
void Algebra<T>::multiply_triangular(Triangle triangle, Dense a, Dense b, Dense c) {
  check_shape(a, c.rows, c.rows, "a triangular factor");
  const Matrix<T> kept(context_, a.rows, a.rows);
  fill(0, kept);
  map_cells(kernels_, extent_of(a), cell::CopyTriangle<T>{triangle, a, kept});
  multiply(kept, b, c);
}

template <class T>
void Algebra<T>::multiply(const SparseView<T>& a, Dense b, Dense c) {
  check_shape(b, a.columns, c.columns, "the dense factor");
  check_shape(c, a.rows, c.columns, "the product");
  if (c.size() > 0) kernels_.multiply_sparse(a, b, c);
}

template <class T>
void Algebra<T>::multiply(Dense a, const SparseMatrix<T>& b, Dense c) {
  multiply(b.transposed(), a.transposed(), c.transposed());
}

template <class T>
void Algebra<T>::multiply_sampled(const SparseView<T>& pattern, Dense a, Dense b, Dense c) {
  check_shape(a, pattern.rows, a.columns, "the left factor");
  check_shape(b, pattern.columns, a.columns, "the right factor");
  check_shape(c, 1, pattern.values.columns, "a sampled product");
  a.size() > 0 ? kernels_.multiply_sampled(pattern, a, b, c) : fill(0, c);
}

template <class T>
void Algebra<T>::to_dense(const SparseView<T>& a, Dense c) {
  check_shape(c, a.rows, a.columns, "the dense copy");
  map_cells(kernels_, extent_of(c), cell::Densify<T>{a, c});
}

template <class T>
void Algebra<T>::fill(T value, Dense c) {
  map_cells(kernels_, extent_of(c), cell::Fill<T>{Distribution::kConstant, 0, value, 0, c});
}

template <class T>
void Algebra<T>::fill_normal(std::uint64_t seed, T mean, T deviation, Dense c) {
  map_cells(kernels_, extent_of(c), cell::Fill<T>{Distribution::kNormal, seed, mean, deviation, c});
}

template <class T>
void Algebra<T>::fill_uniform(std::uint64_t seed, T least, T most, Dense c) {
  map_cells(kernels_, extent_of(c), cell::Fill<T>{Distribution::kUniform, seed, least, most - least, c});
}

template <class T>
void Algebra<T>::scale(T factor, Dense a, Dense c) {
  map_cells(kernels_, extent_of(c), cell::Affine<T>{factor, 0, 0, repeated(a, extent_of(c)), c});
}

template <class T>
void Algebra<T>::shift(T amount, Dense a, Dense c) {
  map_cells(kernels_, extent_of(c), cell::Affine<T>{1, amount, 0, repeated(a, extent_of(c)), c});
}

template <class T>
void Algebra<T>::add(T alpha, Dense a, T beta, Dense b, Dense c) {
  const Extent extent = extent_of(c);
  map_cells(kernels_, extent, cell::Add<T>{alpha, beta, repeated(a, extent), repeated(b, extent), c});
}

template <class T>
void Algebra<T>::clip(T least, T most, Dense a, Dense c) {
  apply(kernels_, {Function::kClip, a, c, least, most});
}

template <class T>
void Algebra<T>::exp(Dense a, Dense c) {
  apply(kernels_, {Function::kExp, a, c});
}

template <class T>
void Algebra<T>::log(Dense a, Dense c) {
  apply(kernels_, {Function::kLog, a, c});
}

template <class T>
void Algebra<T>::reciprocal(Dense a, Dense c) {
  apply(kernels_, {Function::kReciprocal, a, c});
}

template <class T>
void Algebra<T>::clear_non_finite(Dense a, Dense c) {
  apply(kernels_, {Function::kFinite, a, c});
}

template <class T>
void Algebra<T>::divide(const Tensor<T>& a, const Tensor<T>& b, const Tensor<T>& c, int axis, T alpha) {
  if (axis < 0 || axis >= std::ssize(c.shape))
    refuse("a tensor of order {} has no axis {}", c.shape.size(), axis);
  for (const Tensor<T>* own : {&a, &b, &c}) {
    std::vector<Offset> stretched = own->shape;
    const bool fits = stretched.size() == c.shape.size() && std::ranges::min(stretched) >= 1 &&
                      std::exchange(stretched[axis], c.shape[axis]) <= c.shape[axis];
    if (!fits || stretched != c.shape || product_of(own->shape) != own->cells.size())
      refuse("the tensors of a division must fit their cells, and differ only by being shorter along axis {}",
             axis);
  }
  const Offset inner = product_of(std::span(c.shape).subspan(axis + 1));
  kernels_.map(extent_of(c.cells), cell::Divide<T>{a.cells, b.cells, c.cells, a.shape[axis], b.shape[axis],
                                                   c.shape[axis], inner, alpha});
}

template <class T>
double Algebra<T>::reduce(Statistic statistic, Dense a) {
  TallyOutput<T> output;
  const Reducer<T> reducer = reducer_of(statistic, a, output);
  return output.value_of(kernels_.total(cells_of(a), reducer));
}

template <class T>
void Algebra<T>::reduce(Statistic statistic, Dense a, Dense c) {
  TallyOutput<T> output{c};
  const Reducer<T> reducer = reducer_of(statistic, a, output);
  kernels_.reduce(lines_of(a, c), reducer, output);
}

template <class T>
Offset Algebra<T>::argmax(Dense a) {
  return static_cast<Offset>(kernels_.total(cells_of(a), cell::Largest<T>{a, 1, a.columns, 1}).second);
}

template <class T>
void Algebra<T>::argmax(Dense a, View<Index> c) {
  const Lines lines = lines_of(a, c);
  if (lines.length() > std::numeric_limits<Index>::max())
    refuse("the places of {} cells do not fit an Index", lines.length());
  const Offset along_rows = lines.each == Each::kRow ? 1 : 0;
  kernels_.reduce(lines, cell::Largest<T>{a, 1, 1 - along_rows, along_rows}, {{}, c});
}

template <class T>
Offset Algebra<T>::find_non_finite(Dense a) {
  if (a.size() == 0) return -1;
  const Tally found = kernels_.total(extent_of(a), cell::Largest<T>{a, 0, a.columns, 1});
  return found.first > 0 ? static_cast<Offset>(found.second) : -1;
}

template <class T>
double Algebra<T>::dot(Dense a, Dense b) {
  return kernels_.total(cells_of(a), cell::Compare<T>{a, repeated(b, extent_of(a))}).first;
}

template <class T>
double Algebra<T>::distance(Dense a, Dense b) {
  return std::sqrt(kernels_.total(cells_of(a), cell::Compare<T>{a, repeated(b, extent_of(a))}).second);
}

template <class T>
void Algebra<T>::gather(Dense a, View<Index> indices, Dense c) {
  check_shape(c, indices.size(), a.columns, "what is gathered");
  map_cells(kernels_, extent_of(c), cell::Gather<T>{a, c, indices});
}

template <class T>
void Algebra<T>::scatter_add(Dense a, View<Index> indices, Dense c) {
  check_shape(a, indices.size(), c.columns, "what is scattered");
  if (a.rows > std::numeric_limits<Index>::max()) refuse("cannot scatter {} rows at once", a.rows);
  if (a.size() == 0) return;
  std::uint64_t* keys = state_->keys.reserve(context_.backend(), 2 * a.rows);
  kernels_.map({a.rows, 1}, cell::ScatterKeys{indices, keys});
  kernels_.sort(keys, a.rows, keys + a.rows);
  kernels_.map(extent_of(a), cell::ScatterAdd<T>{a, c, keys + a.rows});
}

template <class T>
void Algebra<T>::lookup(Dense a, View<Index> indices, Dense c) {
  check_shape(c, a.rows, indices.columns, "what is looked up");
  map_cells(kernels_, extent_of(c), cell::Lookup<T>{a, c, repeated(indices, extent_of(c))});
}

template <class T>
void Algebra<T>::lower_bound(Dense sorted, Dense wanted, View<Index> c) {
  if (sorted.columns > std::numeric_limits<Index>::max())
    refuse("the places of {} cells do not fit an Index", sorted.columns);
  map_cells(
      kernels_, extent_of(c),
      cell::LowerBound<T>{repeated(sorted, {c.rows, sorted.columns}), repeated(wanted, extent_of(c)), c});
}

template class Algebra<float>;
template class Algebra<double>;

}  // namespace halfstep
