#pragma once

#include "device/row_problem.hpp"
#include "kernels/cuda/als/row_kernels.hpp"
#include "kernels/cuda/ptx.cuh"
#include "kernels/cuda/warp.cuh"

// The shapes of the fused kernel. A tile in shared memory, at 128 factors:
//
//                      panel 0: factors 0 to 63       panel 1: factors 64 to 127
//     step 0, entry 0  | cell | cell | ... | cell |   | cell | cell | ... | cell |
//             ...        a line of 8 cells
//             entry 15
//     ...
//     step 3, entry 63

namespace halfstep::cuda::fused {

inline constexpr int kWarps = 4;
inline constexpr int kThreads = kWarps * kWarpSize;
/// Entries that are gathered together: a step's worth by each warp.
inline constexpr int kTileSteps = kWarps;
inline constexpr int kTileEntries = kTileSteps * kStepEntries;
/// A tile holds its factors in panels of 64,
/// which makes an entry's part of a panel one swizzled 128-byte line.
inline constexpr int kPanelFactors = 64;
inline constexpr int kLineBytes = 128;
/// A line is copied in cells, a lane each.
inline constexpr int kCellBytes = 16;
inline constexpr int kCellFactors = kCellBytes / sizeof(__half);
inline constexpr int kLineCells = kLineBytes / kCellBytes;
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

/// Returns the value of lane `lane`, by default the caller's own, and so makes it opaque to the assembler.
/// Short of registers, that would work an address out anew in every step instead of keeping it, at ten times
/// the cost of the step's real instructions. It cannot see through a shuffle.
__device__ inline std::uint32_t held(std::uint32_t value, int lane = lane_index()) {
  return from_lane(value, lane);
}

/// Reorders each 16 things so that the four which a lane holds of a fragment are adjacent, and one load gets
/// them:
///
///     thing     0  1  8  9 |  2  3 10 11 |  4  5 12 13 |  6  7 14 15
///     member        0      |      1      |      2      |      3
__device__ inline int fragment_order(int index) {
  const int sixteen = index & ~15;
  const int member = (index >> 1) & 3;
  const int half = (index >> 3) & 1;
  return sixteen | member << 2 | half << 1 | (index & 1);
}

/// Where cell `cell` of an entry's line lies in a panel. Line e keeps cell c at c xor e % 8, which is the
/// 128-byte swizzle that wgmma expects, and puts the same cell of eight lines into different banks for
/// ldmatrix.
__device__ inline std::uint32_t swizzled(int entry, int cell) {
  return entry * kLineBytes + ((cell ^ entry) & (kLineCells - 1)) * kCellBytes;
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
