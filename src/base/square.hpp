#pragma once

#include "base/parallel.hpp"

namespace halfstep {

/// The device waits while the host goes over a Gram matrix, so the rows of a large one are dealt to all
/// threads.
inline Offset rows_worth_a_thread(Offset size) {
  return round_up<Offset>(ceil_div<Offset>(1 << 14, size), 16);
}

/// Copies a square of `size` into the corner of one of `stride`, whose other cells become 0.
template <class From>
void pad_square(const From* from, Offset size, float* to, Offset stride) {
  parallel_for(stride, rows_worth_a_thread(stride), [&](Offset i) {
    float* row = to + i * stride;
    std::fill(i < size ? std::copy_n(from + i * size, size, row) : row, row + stride, 0.0F);
  });
}

/// The size must be a multiple of 8.
inline void transpose_square(const float* from, Offset size, float* to) {
  constexpr Offset kRun = 8;
  parallel_blocks(size, rows_worth_a_thread(size), [&](Offset begin, Offset end) {
    for (Offset left = 0; left < size; left += kRun) {
      for (Offset i = begin; i < end; ++i) {
        for (Offset j = left; j < left + kRun; ++j) to[i * size + j] = from[j * size + i];
      }
    }
  });
}

}  // namespace halfstep
