#pragma once

// How the sums of a long row's pieces wait in global memory: by register, and then by thread. The sums of the
// targets and of the constants follow those of the tensor cores.

#include "kernels/cuda/als/fused/row_sums.cuh"

namespace halfstep::cuda::fused {

template <class Config>
inline constexpr Offset kPieceFloats = Offset{RowSums<Config>::kRegisters + 2} * kTeamThreads;

/// Calls visit(sum, where it is stored).
template <class Config, class Visit>
__device__ void each_stored(RowSums<Config>& sums, RowNotes& notes, const FusedPlan& plan, Index piece,
                            const Visit& visit) {
  float* stored = plan.piece_sums + piece * kPieceFloats<Config> + team_thread();
  const auto visit_next = [&](float& sum) {
    visit(sum, stored);
    stored += kTeamThreads;
  };
  sums.each(visit_next);
  visit_next(notes.targets);
  visit_next(notes.constants);
}

template <class Config>
__device__ void store_piece(RowSums<Config>& sums, RowNotes notes, const FusedPlan& plan, Index piece) {
  each_stored(sums, notes, plan, piece, [](float sum, float* stored) { *stored = sum; });
}

/// Adds a row's pieces in their order, whichever finished first, and completes the matrix. The team is the
/// whole block.
template <class Config>
__device__ RowSums<Config> add_pieces(const FusedPlan& plan, Index row, RowNotes& notes) {
  RowSums<typename Config::template For<Task::kPiece>> upper{};
  for (Index piece = plan.first_piece[row]; piece < plan.first_piece[row + 1]; ++piece)
    each_stored(upper, notes, plan, piece, [](float& sum, const float* stored) { sum += __ldcs(stored); });

  RowSums<Config> sums;
#pragma unroll
  for (int i = 0; i < RowSums<Config>::kRegisters; ++i)
    sums.panels[i % Config::kPanels][i / Config::kPanels] =
        upper.panels[i % Config::kPanels][i / Config::kPanels];
  if constexpr (Config::kPanels == 2) {
    __shared__ Mirror mirror;
    sums.complete(mirror);
  }
  return sums;
}

}  // namespace halfstep::cuda::fused
