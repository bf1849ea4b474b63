#pragma once

#include <algorithm>

#include "device/matrix.hpp"
#include "halfstep/matrix.hpp"
#include "kernels/cpu/simd.hpp"

namespace halfstep::cpu {

/// c = a b. The rows of b are contiguous and a multiple of kStrideMultiple long, and those of c are packed.
/// Eigen's product is fixed to one instruction set when it is compiled; this one follows vectorized().
template <class T>
void multiply_block(const View<const T> a, const View<const T> b, T* c) {
  using Vector [[gnu::vector_size(sizeof(Packet))]] = T;
  constexpr int kTileRows = 6;
  constexpr int kTileVectors = 2;
  constexpr Offset kVectorLanes = sizeof(Vector) / sizeof(T);
  for (Offset column = 0; column < b.columns; column += kTileVectors * kVectorLanes) {
    for (Offset row = 0; row < a.rows; row += kTileRows) {
      // Rows past the end repeat the last one, and store the same numbers again.
      Offset at[kTileRows];
      for (int i = 0; i < kTileRows; ++i) at[i] = std::min(row + i, a.rows - 1);
      Vector tile[kTileRows][kTileVectors] = {};
      for (Offset k = 0; k < b.rows; ++k) {
        Vector b_row[kTileVectors];
        for (Offset j = 0; j < kTileVectors; ++j)
          std::memcpy(&b_row[j], b.data + k * b.row_step + column + j * kVectorLanes, sizeof(Vector));
        for (int i = 0; i < kTileRows; ++i) {
          const T factor = a(at[i], k);
          for (Offset j = 0; j < kTileVectors; ++j) tile[i][j] += factor * b_row[j];
        }
      }
      for (int i = 0; i < kTileRows; ++i) {
        for (Offset j = 0; j < kTileVectors; ++j) {
          const Vector sum = tile[i][j];
          std::memcpy(c + at[i] * b.columns + column + j * kVectorLanes, &sum, sizeof(sum));
        }
      }
    }
  }
}

}  // namespace halfstep::cpu
