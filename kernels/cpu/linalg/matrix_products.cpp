#include "base/parallel.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/linalg/matrix_kernels.hpp"
#include "kernels/cpu/product.hpp"

namespace halfstep::cpu {
namespace {

/// A tile of c is summed over slabs of this depth, so that the packed slab of b stays in the first cache.
constexpr Offset kTileRows = 192;
constexpr Offset kTileColumns = kStrideMultiple;
constexpr Offset kSlabDepth = 256;

template <class T>
void multiply_tile(View<T> a, View<T> b, View<T> c, T alpha, T beta) {
  T slab[kSlabDepth * kTileColumns];
  T part[kTileRows * kTileColumns];
  T sum[kTileRows * kTileColumns];
  std::fill_n(sum, c.rows * kTileColumns, 0);
  for (Offset first = 0; first < b.rows; first += kSlabDepth) {
    const Offset depth = std::min(kSlabDepth, b.rows - first);
    if (c.columns < kTileColumns) std::fill_n(slab, depth * kTileColumns, 0);
    for (Offset k = 0; k < depth; ++k) {
      for (Offset j = 0; j < c.columns; ++j) slab[k * kTileColumns + j] = b(first + k, j);
    }
    multiply_block<T>({&a(0, first), c.rows, depth, a.row_step, a.column_step}, {slab, depth, kTileColumns},
                      part);
    for (Offset i = 0; i < c.rows * kTileColumns; ++i) sum[i] += part[i];
  }
  for (Offset i = 0; i < c.rows; ++i) {
    for (Offset j = 0; j < c.columns; ++j)
      c(i, j) = alpha * sum[i * kTileColumns + j] + (beta == 0 ? 0 : beta * c(i, j));
  }
}

class CpuSparseProduct final : public SparseProduct {
 public:
  explicit CpuSparseProduct(const HostSparse<float>& a)
      : a_{a.rows,
           a.columns,
           a.offsets.data(),
           a.indices.data(),
           {const_cast<float*>(a.values.data()), 1, std::ssize(a.values)}} {}

  void multiply(View<float> b, View<float> c) override {
    CpuMatrixKernels<float>().multiply_sparse(a_, b, c);
  }

 private:
  SparseView<float> a_;
};

}  // namespace

std::unique_ptr<SparseProduct> CpuBackend::plan_product(const HostSparse<float>& matrix) {
  return std::make_unique<CpuSparseProduct>(matrix);
}

template <class T>
void CpuMatrixKernels<T>::multiply(View<T> a, View<T> b, View<T> c, T alpha, T beta) {
  const Offset across = ceil_div(c.columns, kTileColumns);
  parallel_for(ceil_div(c.rows, kTileRows) * across, 1, [&](Offset tile) {
    const Offset top = tile / across * kTileRows;
    const Offset left = tile % across * kTileColumns;
    const View<T> own =
        c.block(top, left, std::min(kTileRows, c.rows - top), std::min(kTileColumns, c.columns - left));
    const View<T> rows = a.block(top, 0, own.rows, a.columns);
    const View<T> columns = b.block(0, left, b.rows, own.columns);
    vectorized([&] { multiply_tile(rows, columns, own, alpha, beta); });
  });
}

template <class T>
void CpuMatrixKernels<T>::multiply_sparse(const SparseView<T>& a, View<T> b, View<T> c) {
  parallel_for(a.rows, kRowBlock / 8, [&](Offset i) {
    vectorized([&, b, c] {
      for (Offset j = 0; j < c.columns; ++j) c(i, j) = 0;
      for (Offset entry = a.offsets[i]; entry < a.offsets[i + 1]; ++entry) {
        const T value = a.values(0, entry);
        const Offset row = a.indices[entry];
        for (Offset j = 0; j < c.columns; ++j) c(i, j) += value * b(row, j);
      }
    });
  });
}

template <class T>
void CpuMatrixKernels<T>::multiply_sampled(const SparseView<T>& pattern, View<T> a, View<T> b, View<T> c) {
  parallel_for(pattern.rows, kRowBlock / 8, [&](Offset i) {
    vectorized([&, a, b] {
      for (Offset entry = pattern.offsets[i]; entry < pattern.offsets[i + 1]; ++entry) {
        const Offset row = pattern.indices[entry];
        T sum = 0;
#pragma omp simd reduction(+ : sum)
        for (Offset j = 0; j < a.columns; ++j) sum += a(i, j) * b(row, j);
        c(0, entry) = sum;
      }
    });
  });
}

template void CpuMatrixKernels<float>::multiply(View<float>, View<float>, View<float>, float, float);
template void CpuMatrixKernels<double>::multiply(View<double>, View<double>, View<double>, double, double);
template void CpuMatrixKernels<float>::multiply_sparse(const SparseView<float>&, View<float>, View<float>);
template void CpuMatrixKernels<double>::multiply_sparse(const SparseView<double>&, View<double>,
                                                        View<double>);
template void CpuMatrixKernels<float>::multiply_sampled(const SparseView<float>&, View<float>, View<float>,
                                                        View<float>);
template void CpuMatrixKernels<double>::multiply_sampled(const SparseView<double>&, View<double>,
                                                         View<double>, View<double>);

}  // namespace halfstep::cpu
