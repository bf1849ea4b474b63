#pragma once

// The kernels that row_solver.cpp chooses among.
// split_work.hpp has one more. Each solves its rows of a RowProblem and writes their results.

#include <span>

#include "device/backend.hpp"
#include "device/cuda/runtime.hpp"

namespace halfstep::cuda {

struct RowRange {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] HALFSTEP_SHARED Index size() const { return end - begin; }
};

// short_rows.cu: a warp a row, solved exactly through the Gram matrix of its entries. Needs a 16-bit table.

inline constexpr int kLongestTinyRow = 16;
inline constexpr int kLongestShortRow = 32;

/// No row has more than `longest` entries, which is one of the two above.
void solve_short_rows(const RowProblem& problem, RowRange rows, int longest, cudaStream_t stream);

// exact_rows.cu: a block a row, by Cholesky factorisation in float64. Takes any table.

struct ExactWorkspace {
  Offset blocks;
  Offset doubles;
};

ExactWorkspace exact_workspace(Offset rows, int unknowns, Select select, int multiprocessors);

// fused_rows.cu: the matrix formed on tensor cores and solved in registers. Needs a 16-bit table.

inline constexpr int kMostFusedFactors = 128;
static_assert(kMostFusedFactors <= kMostFreshFactors, "the fused kernel knows of no Lag");

/// From so many factors on, a row with more than so many entries gains by adding up only part of its
/// symmetric matrix.
inline constexpr int kFewestMirroredFactors = 105;
inline constexpr int kLongestUnmirroredRow = 128;

/// Entries that one tensor-core instruction adds up.
inline constexpr int kStepEntries = 16;

/// Some entries of a long row.
struct LongPiece {
  Offset first_entry;
  int length;
  /// Where it leaves its sums.
  Index number;
};

/// One team's work: adjacent whole rows, or pieces.
using Run = RowRange;

enum class TensorCores : std::uint8_t { kMma, kWgmma };

struct FusedPlan {
  TensorCores tensor_cores;
  /// Like the rest, they are in the GPU's memory.
  std::span<const Run> runs_of_pieces;
  std::span<const Run> runs_to_mirror;
  std::span<const Run> other_runs;
  const LongPiece* pieces;
  /// The long rows come first: row r's pieces are [first_piece[r], first_piece[r + 1]).
  Index long_rows;
  const Index* first_piece;
  /// fused_piece_floats() for each piece.
  float* piece_sums;
};

/// kWgmma if the code that this GPU runs was built for sm_90a.
TensorCores best_tensor_cores();
Offset fused_piece_floats(int factors);
/// What a block needs for non-negative rows.
std::size_t fused_descent_shared_bytes(int factors);
void solve_fused_rows(const RowProblem& problem, const FusedPlan& plan, cudaStream_t for_long_rows,
                      cudaStream_t for_others);

}  // namespace halfstep::cuda
