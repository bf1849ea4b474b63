#pragma once

// The matrix layer's part of the back-end seam, under the rules of backend.hpp. Shapes have been checked, and
// none is empty.

#include <cstdint>

#include "base/portable.hpp"
#include "halfstep/matrix.hpp"

namespace halfstep {

// kernels/common/cell_operations.hpp has these, with the mathematics.
template <class T>
struct Mapper;
template <class T>
struct Reducer;
struct Tally;
template <class T>
struct TallyOutput;
template <class T>
struct FusedGradient;

struct Extent {
  Offset rows;
  Offset columns;
};

template <class T>
Extent extent_of(const View<T>& view) {
  return {view.rows, view.columns};
}

/// What a reduction has a result for.
enum class Each : std::uint8_t { kWhole, kRow, kColumn };

/// The lines of a reduction and the cells of each.
struct Lines {
  Extent extent;
  Each each;

  [[nodiscard]] HALFSTEP_SHARED Offset count() const {
    return each == Each::kWhole ? 1 : each == Each::kRow ? extent.rows : extent.columns;
  }
  [[nodiscard]] HALFSTEP_SHARED Offset length() const { return extent.rows * extent.columns / count(); }
};

/// A sparse matrix on the device, made ready to multiply many dense ones of the same width.
class SparseProduct {
 public:
  SparseProduct() = default;
  SparseProduct(const SparseProduct&) = delete;
  SparseProduct& operator=(const SparseProduct&) = delete;
  virtual ~SparseProduct() = default;

  /// c = this b. Both are packed.
  virtual void multiply(View<float> b, View<float> c) = 0;
};

template <class T>
class MatrixKernels {
 public:
  MatrixKernels() = default;
  MatrixKernels(const MatrixKernels&) = delete;
  MatrixKernels& operator=(const MatrixKernels&) = delete;
  virtual ~MatrixKernels() = default;

  virtual void map(Extent extent, const Mapper<T>& mapper) = 0;
  /// Over all cells. It waits for the result.
  virtual Tally total(Extent extent, const Reducer<T>& reducer) = 0;
  /// By rows or by columns.
  virtual void reduce(Lines lines, const Reducer<T>& reducer, const TallyOutput<T>& output) = 0;

  /// c = alpha a b + beta c
  virtual void multiply(View<T> a, View<T> b, View<T> c, T alpha, T beta) = 0;
  /// At least the lower triangle of c = a' a.
  virtual void gram(View<T> a, View<T> c) = 0;
  /// Both are packed, and `a` is overwritten. If it is singular, the inverse is not finite.
  virtual void invert(View<T> a, View<T> inverse) = 0;
  virtual void multiply_sparse(const SparseView<T>& a, View<T> b, View<T> c) = 0;
  virtual void multiply_sampled(const SparseView<T>& pattern, View<T> a, View<T> b, View<T> c) = 0;
  /// Sorts `keys` into `sorted`, which is another array.
  virtual void sort(const std::uint64_t* keys, Offset count, std::uint64_t* sorted) = 0;

  /// The numbers that fused_gradient() needs for either side of such a matrix,
  /// or 0 if there is no such kernel.
  [[nodiscard]] virtual Offset fused_workspace(Extent /*x*/, Offset /*factors*/) const { return 0; }
  /// In mixed precision. Returns parts of the loss, to be summed.
  virtual View<T> fused_gradient(const FusedGradient<T>& /*problem*/) {
    throw Error("this back end has no fused NMF kernel");
  }
};

}  // namespace halfstep
