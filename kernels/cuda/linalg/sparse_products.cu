// Products with compressed rows, a block a row. cuSPARSE takes no 64-bit offsets beside 32-bit columns.

#include "kernels/cuda/linalg/matrix_kernels.hpp"
#include "kernels/cuda/warp.cuh"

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

/// c(entry) = (its row of a) . (its column's row of b), with eight lanes an entry,
/// which keep 64 columns of a in registers.
template <class T>
__global__ __launch_bounds__(kSparseThreads) void sample_rows(SparseView<T> pattern, View<T> a, View<T> b,
                                                              View<T> c) {
  constexpr int kLanes = 8;
  constexpr int kColumns = 64;
  const Offset row = blockIdx.x;
  const Offset end = pattern.offsets[row + 1];
  const int member = thread_index() % kLanes;
  for (Offset left = 0; left < a.columns; left += kColumns) {
    T own[kColumns / kLanes];
    const auto has = [&](int i) { return left + i * kLanes + member < a.columns; };
#pragma unroll
    for (int i = 0; i < kColumns / kLanes; ++i) own[i] = has(i) ? a(row, left + i * kLanes + member) : 0;
#pragma unroll 2
    for (Offset first = pattern.offsets[row]; first < end; first += kSparseThreads / kLanes) {
      const Offset entry = first + thread_index() / kLanes;
      const Index other = pattern.indices[min(entry, end - 1)];
      T sum = 0;
#pragma unroll
      for (int i = 0; i < kColumns / kLanes; ++i)
        sum += has(i) ? own[i] * b(other, left + i * kLanes + member) : 0;
      sum = lane_sum<1, kLanes>(sum);
      if (member == 0 && entry < end) c(0, entry) = left == 0 ? sum : c(0, entry) + sum;
    }
  }
}

}  // namespace

template <class T>
void CudaMatrixKernels<T>::multiply_sparse(const SparseView<T>& a, View<T> b, View<T> c) {
  launch("multiplying a sparse matrix", multiply_rows<T>, {a.rows, kSparseThreads}, gpu_.queue(), a, b, c);
}

template <class T>
void CudaMatrixKernels<T>::multiply_sampled(const SparseView<T>& pattern, View<T> a, View<T> b, View<T> c) {
  launch("sampling a product", sample_rows<T>, {pattern.rows, kSparseThreads}, gpu_.queue(), pattern, a, b,
         c);
}

template void CudaMatrixKernels<float>::multiply_sparse(const SparseView<float>&, View<float>, View<float>);
template void CudaMatrixKernels<double>::multiply_sparse(const SparseView<double>&, View<double>,
                                                         View<double>);
template void CudaMatrixKernels<float>::multiply_sampled(const SparseView<float>&, View<float>, View<float>,
                                                         View<float>);
template void CudaMatrixKernels<double>::multiply_sampled(const SparseView<double>&, View<double>,
                                                          View<double>, View<double>);

}  // namespace halfstep::cuda
