#pragma once

#include "halfstep/matrix.hpp"
#include "kernels/cuda/warp.cuh"

namespace halfstep::cuda {

/// Each lane of a warp names a row of b, and gets its dot product with a's row `row`. One that names -1 gets
/// 0. Eight lanes share each product, and take kWidth numbers at a time. Above 1, that needs rows that are
/// contiguous, and whole aligned runs of so many. A product does not depend on which lane asks for it.
template <int kWidth, class T>
__device__ T dot_with_own_row(const View<T>& a, Offset row, const View<T>& b, Index own_row) {
  constexpr int kLanes = 8;
  struct alignas(kWidth * sizeof(T)) Cell {
    T numbers[kWidth];
  };
  const auto cell_of = [](const View<T>& view, Offset i, Offset j) {
    return *reinterpret_cast<const Cell*>(view.data + i * view.row_step +
                                          (kWidth > 1 ? j : j * view.column_step));
  };

  Index rows[kLanes];
#pragma unroll
  for (int i = 0; i < kLanes; ++i) rows[i] = __shfl_sync(kAllLanes, own_row, i, kLanes);
  T sums[kLanes] = {};
#pragma unroll 1
  for (Offset column = Offset{lane_index()} % kLanes * kWidth; column < a.columns;
       column += Offset{kLanes} * kWidth) {
    const Cell x = cell_of(a, row, column);
    Cell y[kLanes];
#pragma unroll
    for (int i = 0; i < kLanes; ++i) y[i] = rows[i] >= 0 ? cell_of(b, rows[i], column) : Cell{};
#pragma unroll
    for (int i = 0; i < kLanes * kWidth; ++i)
      sums[i / kWidth] += x.numbers[i % kWidth] * y[i / kWidth].numbers[i % kWidth];
  }
  return transposed_sum(sums);
}

}  // namespace halfstep::cuda
