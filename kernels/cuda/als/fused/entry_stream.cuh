#pragma once

#include "kernels/cuda/als/fused/config.cuh"

namespace halfstep::cuda::fused {

/// The order in which a run's entries reach the tensor cores. Each row is padded to whole steps by repeating
/// its last entry, which the sums then mask. So a row's steps, and with them its bytes, do not depend on the
/// rows before it.
///
///     index    0  1  ... 39 | 40 ... 47 | 48 49 ... 87 | 88 ... 95 | 96 ...
///     entry    0  1  ... 39 | 39 ... 39 | 40 41 ... 79 | 79 ... 79 | 79 ...      two rows of 40
template <class Config>
class EntryStream {
 public:
  __device__ explicit EntryStream(const Run& run)
      : length_(run.length),
        last_(run.length * run.rows.size() - 1),
        rows_an_index_(~0U / padded_length() + 1) {}

  [[nodiscard]] __device__ int length() const { return static_cast<int>(length_); }
  [[nodiscard]] __device__ unsigned padded_length() const {
    return round_up<unsigned>(length_, kStepEntries);
  }

  /// Counted from the run's first entry.
  [[nodiscard]] __device__ unsigned entry_at(unsigned index) const {
    if constexpr (Config::kPiece) return min(index, last_);
    const unsigned row = __umulhi(index, rows_an_index_);
    return min(row * length_ + min(index - row * padded_length(), length_ - 1), last_);
  }

 private:
  unsigned length_;
  unsigned last_;
  /// 2^32 / padded_length(), rounded up. Dividing by it is exact while index * padded_length() is below 2^32.
  unsigned rows_an_index_;
};

}  // namespace halfstep::cuda::fused
