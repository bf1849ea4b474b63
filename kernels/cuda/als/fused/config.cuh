#pragma once

#include "device/row_problem.hpp"
#include "kernels/cuda/als/row_kernels.hpp"
#include "kernels/cuda/als/team.cuh"
#include "kernels/cuda/wgmma.cuh"

// The shapes of the fused kernel. A tile has up to 64 entries of one row. In shared memory, at 104 factors:
//
//                      panel 0: factors 0 to 63       panel 1: factors 64 to 103
//     step 0, entry 0  | cell | cell | ... | cell |   | cell | ... | cell | coefficients | unused
//             ...        a line of 8 cells
//             entry 15
//     ...
//     step 3, entry 63

namespace halfstep::cuda::fused {

/// A team adds up and solves one row at a time.
inline constexpr int kWarps = 4;
inline constexpr int kTeamThreads = kWarps * kWarpSize;
inline constexpr int kTileSteps = 4;
inline constexpr int kTileEntries = kTileSteps * kStepEntries;
/// A tile holds its factors in panels of 64,
/// which makes an entry's part of a panel one swizzled 128-byte line.
inline constexpr int kPanelFactors = 64;
inline constexpr int kLineBytes = 128;
/// A line is copied in cells, a lane each.
inline constexpr int kCellBytes = 16;
inline constexpr int kCellFactors = kCellBytes / sizeof(__half);
inline constexpr int kLineCells = kLineBytes / kCellBytes;
inline constexpr int kStepBytes = kStepEntries * kLineBytes;
inline constexpr int kPanelBytes = kTileEntries * kLineBytes;

/// What a team does with its sums.
enum class Task : std::uint8_t {
  /// Stores them, without the lower left block of the matrix. That saves a quarter of the work, and the row
  /// takes it from the upper right when its pieces are added.
  kPiece,
  kConjugateGradient,
  /// CG after taking that block from the upper right, which pays for a row with enough entries.
  kMirroredConjugateGradient,
  kDescent,
};

/// A block of the kernel that uses wgmma fills a multiprocessor with teams, and with warps that feed them.
struct Crew {
  /// One team's solve hides behind the others' sums.
  int teams;
  int feeders_a_team;
  /// Tiles in a team's ring.
  int stages;
  /// Of a team's threads, which get what the feeders can spare. 0 leaves all threads the same.
  int team_registers = 0;
  /// The matrices that a team descends on at once.
  int descents = 1;
};

/// The fastest that were measured, within Hopper's registers and shared memory.
constexpr Crew crew_for(int width, Feedback feedback, Task task) {
  if (task == Task::kDescent) {
    if (width <= 64) return {.teams = 128 / width, .feeders_a_team = width / 32, .stages = 4, .descents = 4};
    return {.teams = 1, .feeders_a_team = 2, .stages = 4, .descents = width == 128 ? 2 : 3};
  }
  if (task == Task::kPiece) return width <= 64 ? Crew{4, 2, 5} : Crew{2, 2, 6};
  if (width <= 64) return {5, 1, 4, 80};
  if (width == 104) return {3, 1, 4, feedback == Feedback::kExplicit ? 152 : 160};
  return {2, 2, task == Task::kMirroredConjugateGradient ? 5 : 6, 216};
}

template <int kFactorsAtMost, Feedback kFeedback, Task kTask = Task::kPiece,
          TensorCores kTensorCores = TensorCores::kMma>
struct Config {
  template <Task kOtherTask, TensorCores kOtherCores = TensorCores::kMma>
  using For = Config<kFactorsAtMost, kFeedback, kOtherTask, kOtherCores>;

  static constexpr int kWidth = kFactorsAtMost;
  static constexpr int kPanels = ceil_div(kWidth, kPanelFactors);
  static constexpr bool kImplicit = kFeedback == Feedback::kImplicit;
  static constexpr bool kPiece = kTask == Task::kPiece;
  static constexpr bool kMirrors = kTask == Task::kMirroredConjugateGradient;
  static constexpr bool kDescends = kTask == Task::kDescent;
  static constexpr bool kWgmma = kTensorCores == TensorCores::kWgmma;

  /// Without wgmma a block is one team, and two of its own warps feed it. An A100 holds four such blocks of
  /// 64 factors only with three stages.
  static constexpr Crew kCrew =
      kWgmma ? crew_for(kWidth, kFeedback, kTask) : Crew{1, 2, kWidth == kPanelFactors ? 3 : 4};
  static constexpr int kTeams = kCrew.teams;
  static constexpr int kFeeders = kCrew.feeders_a_team;
  static constexpr int kStages = kCrew.stages;
  static constexpr int kDescents = kCrew.descents;

  /// Registers change hands by whole warpgroups.
  static constexpr int kFeedingGroups = kWgmma ? ceil_div(kTeams * kFeeders, kWarps) : 0;
  static constexpr int kThreads = (kTeams + kFeedingGroups) * kTeamThreads;
  static constexpr int kBlocksAtOnce = kWgmma ? 1 : kPanels == 1 ? 4 : 2;
  /// A thread's at the launch, and then.
  static constexpr int kRegisters = 65536 / kThreads / 8 * 8;
  static constexpr int kTeamRegisters = kCrew.team_registers > 0 ? kCrew.team_registers : kRegisters;
  static constexpr int kFeederRegisters =
      (kRegisters - (kTeamRegisters - kRegisters) * kTeams / std::max(kFeedingGroups, 1)) / 8 * 8;

  /// Whether a step's left operand is left in shared memory. Weights are applied in the registers, and
  /// the widest pieces would be short of its bandwidth.
  static constexpr bool kSharedOperands = kWgmma && !kImplicit && (kWidth < 128 || !kPiece);

  /// The first column of the matrix that a panel's rows hold.
  static constexpr int first_column(int panel) { return kPiece || kMirrors ? panel * kPanelFactors : 0; }
};

template <class Config>
using Team = BlockTeam<1, Squad<kWarps, Config::kTeams>>;

__device__ inline int team_thread() { return thread_index() % kTeamThreads; }
__device__ inline int team_warp() { return warp_index() % kWarps; }

/// Returns the value of lane `lane`, by default the caller's own, and so makes it opaque to the assembler.
/// Short of registers, that would work an address out anew in every step instead of keeping it, at ten times
/// the cost of the step's real instructions. It cannot see through a shuffle, but knows that one from a
/// fixed lane gives all lanes the same.
template <class T>
__device__ T held(T value, int lane = lane_index()) {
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

struct FusedProblem : RowProblem {
  // What the coefficients are stored in units of. They are powers of two, so their reciprocals are exact.
  float weight_unit;
  float ratio_unit;
  float per_weight_unit;
  float per_ratio_unit;
  /// Weights nearer to 0 are raised to this, so that t / w exists.
  float least_weight;
  /// Of the table.
  std::uint32_t row_bytes;
};

}  // namespace halfstep::cuda::fused
