#pragma once

#include <algorithm>

#include "core/matrix.hpp"
#include "kernels/cpu/simd.hpp"

namespace halfstep::cpu {

/// A matrix whose element (i, j) is data[i * row_step + j * column_step], so that it may be a transpose.
struct Strided {
  const float* data;
  Offset row_step;
  Offset column_step;
};

/// c = a b, where a is `rows` x `depth`, and b and c are packed rows of `width`, a multiple of
/// kStrideMultiple. Eigen's product is fixed to one instruction set when it is compiled; this one follows
/// vectorized().
inline void multiply_block(const Strided& a, const float* b, float* c, int rows, int depth, int width) {
  constexpr int kTileRows = 6;
  constexpr int kTilePackets = kStrideMultiple / kLanes;
  for (int column = 0; column < width; column += kStrideMultiple) {
    for (int row = 0; row < rows; row += kTileRows) {
      // Rows past the end repeat the last one, and store the same numbers again.
      Offset at[kTileRows];
      for (int i = 0; i < kTileRows; ++i) at[i] = std::min(row + i, rows - 1);
      Packet tile[kTileRows][kTilePackets] = {};
      for (Offset k = 0; k < depth; ++k) {
        const float* b_row = b + k * width + column;
        for (int i = 0; i < kTileRows; ++i) {
          const float factor = a.data[at[i] * a.row_step + k * a.column_step];
          for (Offset j = 0; j < kTilePackets; ++j) tile[i][j] += factor * load_packet(b_row + j * kLanes);
        }
      }
      for (int i = 0; i < kTileRows; ++i) {
        for (Offset j = 0; j < kTilePackets; ++j)
          store_packet(tile[i][j], c + at[i] * width + column + j * kLanes);
      }
    }
  }
}

}  // namespace halfstep::cpu
