#pragma once

#include "device/row_problem.hpp"
#include "kernels/cuda/als/row_kernels.hpp"
#include "kernels/cuda/ptx.cuh"
#include "kernels/cuda/warp.cuh"

namespace halfstep::cuda::fused {

inline constexpr int kWarps = 4;
inline constexpr int kThreads = kWarps * kWarpSize;
/// Entries that one tensor-core instruction adds up.
inline constexpr int kStepEntries = 16;
/// Entries that are gathered together: a step's worth by each warp.
inline constexpr int kTileEntries = kWarps * kStepEntries;
/// A tile holds its factors in panels of 64,
/// which makes an entry's part of a panel one swizzled 128-byte line.
inline constexpr int kPanelFactors = 64;
inline constexpr int kLineBytes = 128;
inline constexpr int kPanelBytes = kTileEntries * kLineBytes;

/// A piece of a long row leaves out the lower left block of its matrix, a quarter of the work, and the row
/// takes it from the upper right when its pieces are added.
/// For a whole row that would cost more than it saves.
enum class Extent : std::uint8_t { kWholeRow, kPiece };

template <int kFactorsAtMost, Feedback kFeedback, Extent kExtent = Extent::kWholeRow>
struct Config {
  using ForPieces = Config<kFactorsAtMost, kFeedback, Extent::kPiece>;

  static constexpr int kWidth = kFactorsAtMost;
  static constexpr bool kImplicit = kFeedback == Feedback::kImplicit;
  static constexpr bool kPiece = kExtent == Extent::kPiece;
  static constexpr int kPanels = ceil_div(kWidth, kPanelFactors);
  /// Tiles in the ring: one being added up while the others arrive.
  static constexpr int kStages = 4;
  /// What Hopper's registers and shared memory allow without spills.
  /// One block's CG hides behind the others' sums.
  static constexpr int kBlocksPerMultiprocessor = kPanels == 1 ? 5 : kWidth == 128 && !kPiece ? 2 : 3;

  /// The first column of the matrix that a panel's rows hold.
  static constexpr int first_column(int panel) { return kPiece ? panel * kPanelFactors : 0; }
};

/// The value in lane `lane`. Short of registers, the assembler would work an address out anew in every step,
/// at ten times the cost of the step's real instructions. It cannot see through a shuffle.
__device__ inline std::uint32_t held(std::uint32_t value, int lane = lane_index()) {
  return from_lane(value, lane);
}

/// Orders 16 things so that the four which a lane holds of a fragment are adjacent:
/// 2 m, 2 m + 1, 2 m + 8, 2 m + 9.
__device__ inline int fragment_order(int index) {
  return (index & ~15) | (index & 6) << 1 | (index & 8) >> 2 | (index & 1);
}

/// The byte offset in a panel of 16-byte chunk `chunk` of an entry's line.
__device__ inline std::uint32_t swizzled(int entry, int chunk) {
  return entry * kLineBytes + ((chunk ^ entry) & 7) * 16;
}

/// Beside its factors, an entry has three fp16 coefficients: its weight w, and t / w in a high and a low
/// part. The right side, sum (t / w) (w y), is then made of the same rounded products w y as the matrix, so
/// that their rounding scales the entry's error and not its weight.
enum Coefficient : std::uint8_t { kRatioHigh, kRatioLow, kWeight, kCoefficients };

struct FusedProblem : RowProblem {
  // What the coefficients are stored in units of. They are powers of two, so their reciprocals are exact.
  float weight_unit;
  float ratio_unit;
  float per_weight_unit;
  float per_ratio_unit;
  /// Weights nearer to 0 are raised to this, so that t / w exists.
  float least_weight;
};

}  // namespace halfstep::cuda::fused
