#pragma once

#include <algorithm>

#include "device/matrix.hpp"
#include "kernels/cpu/simd.hpp"

namespace halfstep::cpu {

/// A matrix whose element (i, j) is data[i * row_step + j * column_step], so that it may be a transpose.
template <class T>
struct Strided {
  const T* data;
  Offset row_step;
  Offset column_step;
};

/// c = a b, where a is `rows` x `depth`, and b and c are packed rows of `width`, a multiple of
/// kStrideMultiple. Eigen's product is fixed to one instruction set when it is compiled;
/// this one follows vectorized().
template <class T>
void multiply_block(const Strided<T>& a, const T* b, T* c, int rows, int depth, int width) {
  using Vector [[gnu::vector_size(sizeof(Packet))]] = T;
  constexpr int kTileRows = 6;
  constexpr int kTileVectors = 2;
  constexpr Offset kVectorLanes = sizeof(Vector) / sizeof(T);
  for (int column = 0; column < width; column += kTileVectors * kVectorLanes) {
    for (int row = 0; row < rows; row += kTileRows) {
      // Rows past the end repeat the last one, and store the same numbers again.
      Offset at[kTileRows];
      for (int i = 0; i < kTileRows; ++i) at[i] = std::min(row + i, rows - 1);
      Vector tile[kTileRows][kTileVectors] = {};
      for (Offset k = 0; k < depth; ++k) {
        Vector b_row[kTileVectors];
        for (Offset j = 0; j < kTileVectors; ++j)
          std::memcpy(&b_row[j], b + k * width + column + j * kVectorLanes, sizeof(Vector));
        for (int i = 0; i < kTileRows; ++i) {
          const T factor = a.data[at[i] * a.row_step + k * a.column_step];
          for (Offset j = 0; j < kTileVectors; ++j) tile[i][j] += factor * b_row[j];
        }
      }
      for (int i = 0; i < kTileRows; ++i) {
        for (Offset j = 0; j < kTileVectors; ++j) {
          const Vector sum = tile[i][j];
          std::memcpy(c + at[i] * width + column + j * kVectorLanes, &sum, sizeof(sum));
        }
      }
    }
  }
}

}  // namespace halfstep::cpu
