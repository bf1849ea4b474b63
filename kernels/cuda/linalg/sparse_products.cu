// Products with compressed rows, a block a row. cuSPARSE takes no 64-bit offsets beside 32-bit columns.

#include "kernels/cuda/linalg/matrix_kernels.hpp"
#include "kernels/cuda/row_dots.cuh"

namespace halfstep::cuda {
namespace {

constexpr int kSparseWarps = 8;
constexpr int kSparseThreads = kSparseWarps * kWarpSize;

/// c = a b, 64 columns at a time with two for each lane. The warps take turns at 32 entries of the row: they
/// load them together and pass them round, so that the loads from b are all independent.
/// Their sums are added in order.
template <class T>
__global__ __launch_bounds__(kSparseThreads) void multiply_rows(SparseView<T> a, View<T> b, View<T> c) {
  constexpr int kColumns = 2 * kWarpSize;
  __shared__ T sums[kSparseWarps][kColumns];
  const Offset row = blockIdx.x;
  const Offset end = a.offsets[row + 1];
  for (Offset left = 0; left < c.columns; left += kColumns) {
    // Lanes past the last column repeat it.
    const Offset low = min(left + lane_index(), c.columns - 1);
    const Offset high = min(low + kWarpSize, c.columns - 1);
    T low_sum = 0;
    T high_sum = 0;
    for (Offset first = a.offsets[row] + warp_index() * kWarpSize; first < end; first += kSparseThreads) {
      const Offset own = min(first + lane_index(), end - 1);
      const Index index = a.indices[own];
      const T value = a.values(0, own);
      const auto count = static_cast<int>(min(end - first, Offset{kWarpSize}));
#pragma unroll 8
      for (int i = 0; i < count; ++i) {
        const Index from = from_lane(index, i);
        const T factor = from_lane(value, i);
        low_sum += factor * b(from, low);
        high_sum += factor * b(from, high);
      }
    }
    sums[warp_index()][lane_index()] = low_sum;
    sums[warp_index()][lane_index() + kWarpSize] = high_sum;
    __syncthreads();
    if (thread_index() < kColumns && left + thread_index() < c.columns) {
      T sum = 0;
      for (int warp = 0; warp < kSparseWarps; ++warp) sum += sums[warp][thread_index()];
      c(row, left + thread_index()) = sum;
    }
    __syncthreads();
  }
}

/// c(entry) = (its row of a) . (its column's row of b). The warps take turns at 32 entries of the row.
template <class T, int kWidth>
__global__ __launch_bounds__(kSparseThreads) void sample_rows(SparseView<T> pattern, View<T> a, View<T> b,
                                                              View<T> c) {
  const Offset row = blockIdx.x;
  const Offset end = pattern.offsets[row + 1];
  for (Offset first = pattern.offsets[row] + warp_index() * kWarpSize; first < end; first += kSparseThreads) {
    const Offset entry = first + lane_index();
    const T dot = dot_with_own_row<kWidth>(a, row, b, entry < end ? pattern.indices[entry] : -1);
    if (entry < end) c(0, entry) = dot;
  }
}

/// Whether its rows can be read 16 bytes at a time.
template <class T>
bool has_whole_cells(const View<T>& view) {
  const auto is_whole = [](auto bytes) { return bytes % sizeof(uint4) == 0; };
  return view.column_step == 1 && is_whole(view.columns * sizeof(T)) && is_whole(view.row_step * sizeof(T)) &&
         is_whole(reinterpret_cast<std::uintptr_t>(view.data));
}

}  // namespace

template <class T>
void CudaMatrixKernels<T>::multiply_sparse(const SparseView<T>& a, View<T> b, View<T> c) {
  launch("multiplying a sparse matrix", multiply_rows<T>, {a.rows, kSparseThreads}, gpu_.queue(), a, b, c);
}

template <class T>
void CudaMatrixKernels<T>::multiply_sampled(const SparseView<T>& pattern, View<T> a, View<T> b, View<T> c) {
  const auto kernel = has_whole_cells(a) && has_whole_cells(b) ? sample_rows<T, sizeof(uint4) / sizeof(T)>
                                                               : sample_rows<T, 1>;
  launch("sampling a product", kernel, {pattern.rows, kSparseThreads}, gpu_.queue(), pattern, a, b, c);
}

template void CudaMatrixKernels<float>::multiply_sparse(const SparseView<float>&, View<float>, View<float>);
template void CudaMatrixKernels<double>::multiply_sparse(const SparseView<double>&, View<double>,
                                                         View<double>);
template void CudaMatrixKernels<float>::multiply_sampled(const SparseView<float>&, View<float>, View<float>,
                                                         View<float>);
template void CudaMatrixKernels<double>::multiply_sampled(const SparseView<double>&, View<double>,
                                                          View<double>, View<double>);

}  // namespace halfstep::cuda
