#pragma once

#include "core/row_problem.hpp"
#include "kernels/cuda/ptx.cuh"
#include "kernels/cuda/row_kernels.hpp"

namespace halfstep::cuda::fused {

inline constexpr int kWarps = 4;
inline constexpr int kThreads = kWarps * kWarpSize;
/// Entries that one tensor-core instruction adds up.
inline constexpr int kStepEntries = 16;
/// Entries that are gathered together: a step's worth by each warp.
inline constexpr int kTileEntries = kWarps * kStepEntries;
/// A tile holds its factors in panels of 64, which makes an entry's part of a panel one swizzled 128-byte line.
inline constexpr int kPanelFactors = 64;
inline constexpr int kLineBytes = 128;
inline constexpr int kPanelBytes = kTileEntries * kLineBytes;

template <int kFactorsAtMost, Feedback kFeedback>
struct Config {
  static constexpr int kWidth = kFactorsAtMost;
  static constexpr bool kImplicit = kFeedback == Feedback::kImplicit;
  static constexpr int kPanels = ceil_div(kWidth, kPanelFactors);
  /// Tiles in the ring: one being added up while the others arrive.
  static constexpr int kStages = 4;
  /// What the registers and shared memory of Hopper allow. One block's CG then hides behind the others' sums.
  static constexpr int kBlocksPerMultiprocessor = kPanels == 1 ? 6 : 3;
  /// Steps whose operands fit in registers together, and so share one wait for the tensor cores.
  static constexpr int kBatchSteps = kWidth == 128 ? 1 : 2;
};

/// Orders 16 things so that the four which a lane holds of a fragment are adjacent: 2 m, 2 m + 1, 2 m + 8, 2 m + 9.
__device__ inline int fragment_order(int index) { return (index & ~15) | (index & 6) << 1 | (index & 8) >> 2 | (index & 1); }

/// The byte offset in a panel of 16-byte chunk `chunk` of an entry's line.
__device__ inline std::uint32_t swizzled(int entry, int chunk) { return entry * kLineBytes + ((chunk ^ entry) & 7) * 16; }

/// Beside its factors, an entry has four fp16 coefficients, in units of FusedProblem::coefficient_unit where marked *:
///
///     explicit    t high *    t low *    1     0
///     implicit    v           1          u     w *        with t = v + u w, and u either 0 or 1
///
/// Where w is large, u is 1: the right side is then made of the same rounded w y as the matrix, and the rounding
/// scales the entry's error rather than its weight.
inline constexpr int kCoefficients = 4;

struct FusedProblem : RowProblem {
  /// A power of two.
  float coefficient_unit;
  float per_coefficient_unit;
};

}  // namespace halfstep::cuda::fused
