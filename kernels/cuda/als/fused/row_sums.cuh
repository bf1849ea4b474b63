#pragma once

#include "kernels/cuda/als/fused/tile_ring.cuh"

namespace halfstep::cuda::fused {

/// Where this thread's register i of a panel lies in that panel's rows of a matrix.
__device__ inline int row_of_register(int i) { return team_warp() * 16 + lane_index() / 4 + i % 4 / 2 * 8; }
__device__ inline int column_of_register(int i) { return i / 4 * 8 + lane_index() % 4 * 2 + i % 2; }

/// The four lanes of a group share four rows of a matrix, and each owns the component of one of them.
__device__ inline int own_component() {
  const int member = lane_index() % 4;
  return member / 2 * kPanelFactors + team_warp() * 16 + member % 2 * 8 + lane_index() / 4;
}

/// Room for a block of a matrix to pass from rows to columns.
struct Mirror {
  alignas(8) float rows[kPanelFactors][kPanelFactors + 8];

  /// Row eights + i, where i is below 8.
  /// They are in such an order that neither the stores nor the loads of a warp meet in a bank.
  __device__ float* row(int eights, int i) { return rows[eights + (i & 4) + ((i / 2 + i % 2 * 2) & 3)]; }
};

/// The sums over a row's entries, in tensor-core accumulators and in the units of the table and the
/// coefficients:
///
///     sum (w y) [ y' | its 8 coefficients ]     the Gram matrix, and beside it the sides
///
/// Warp w has rows [16 w, 16 w + 16) of each panel. Of each 8 columns of those, a lane has four registers:
/// columns 2 member and 2 member + 1 of row `group`, and then of row `group` + 8.
/// Rows from kWidth on hold anything, even NaN.
template <class Config>
struct RowSums {
  static constexpr int kPanels = Config::kPanels;
  static constexpr int kColumns = Config::kWidth + kCellFactors;
  static constexpr int kGramRegisters = Config::kWidth / 2;
  static constexpr int kPanelRegisters = kColumns / 2;
  /// Those that each() visits.
  static constexpr int kRegisters = kPanels * kPanelRegisters - Config::first_column(kPanels - 1) / 2;

  float panels[kPanels][kPanelRegisters];

  template <class Visit>
  __device__ void each(const Visit& visit, int from_column = 0) {
#pragma unroll
    for (int i = 0; i < kPanels * kPanelRegisters; ++i) {
      if (i % kPanelRegisters >= std::max(from_column, Config::first_column(i / kPanelRegisters)) / 2)
        visit(panels[i / kPanelRegisters][i % kPanelRegisters]);
    }
  }

  /// Fills the lower left block from the upper right one. The whole team calls it.
  __device__ void complete(Mirror& mirror) {
    constexpr int kBlockRegisters = kPanelFactors / 2;
#pragma unroll
    for (int i = 0; i < kBlockRegisters && kBlockRegisters + i < kGramRegisters; ++i)
      mirror.row(i / 4 * 8, column_of_register(i % 4))[row_of_register(i)] = panels[0][kBlockRegisters + i];
    Team<Config>::synchronize();
#pragma unroll
    for (int i = 0; i < kBlockRegisters; i += 2) {
      const float2 pair = *reinterpret_cast<const float2*>(
          mirror.row(team_warp() * 16 + i % 4 / 2 * 8, lane_index() / 4) + column_of_register(i));
      panels[1][i] = pair.x;
      panels[1][i + 1] = pair.y;
    }
  }

  /// The own_component() of sum t y and, for explicit feedback, of sum y.
  [[nodiscard]] __device__ float2 own_sides() const {
    const int member = lane_index() % 4;
    // Even members have the two parts of the ratio as their columns, and odd ones the weight, twice.
    const bool odd = member % 2 == 1;
    const auto of_own_panel = [&](int i) {
      return member < 2    ? panels[0][kGramRegisters + i]
             : kPanels > 1 ? panels[kPanels - 1][kGramRegisters + i]
                           : 0;
    };
    const float upper_row = of_own_panel(0) + (odd ? 0 : of_own_panel(1));
    const float lower_row = of_own_panel(2) + (odd ? 0 : of_own_panel(3));
    const float other = from_partner(odd ? upper_row : lower_row, 1);
    return odd ? float2{other, lower_row} : float2{upper_row, other};
  }
};

/// Adds a row's prior to its notes, and returns what it adds to the right side's own_component().
__device__ inline float add_prior(const RowProblem& problem, Index row, RowNotes& notes) {
  if (problem.prior == nullptr) return 0;
  const float ridge = notes.terms.ridge;
  const float mean = own_component() < problem.solved.factors ? problem.prior_of(row, own_component()) : 0;
  const EntryTerms on_bias = problem.pull_on_bias(row, ridge);
  notes.targets += on_bias.target;
  notes.constants += (team_thread() == 0 ? on_bias.constant : 0) + ridge * mean * mean;
  return ridge * mean;
}

}  // namespace halfstep::cuda::fused
