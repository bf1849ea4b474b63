#pragma once

#include "kernels/common/als/coordinate_descent.hpp"
#include "kernels/cuda/als/fused/row_sums.cuh"
#include "kernels/cuda/als/warp_team.cuh"

namespace halfstep::cuda::fused {

/// Solves non-negative rows. Each step of coordinate descent waits for the one before and takes a whole
/// column, so the sums go to shared memory, where one warp can descend without the team's barriers.
/// The systems of several rows are put there in turn, and then solved together, by a warp each.
template <class Config>
class DescentSolver {
 public:
  /// There is room for a bias, and the lanes that store a register meet in no bank.
  static constexpr int kPitch = Config::kWidth + 4;

  struct System {
    float a[Config::kWidth + 1][kPitch];
    float b[kPitch];
    float constant;
  };
  static_assert(2 * kPitch >= WarpInRegisters<Config::kWidth>::kSlots * kWarpSize,
                "columns are read in whole slots");

  struct Scratch {
    TeamScratch team;
    System systems[Config::kDescents];
  };

  __device__ DescentSolver(Scratch& scratch, const FusedProblem& problem)
      : team_(scratch.team), scratch_(scratch), problem_(problem) {}

  /// Takes adjacent rows in turn. Some may be left to finish().
  __device__ void solve(Index row, RowNotes notes, RowSums<Config>& sums) {
    System& system = scratch_.systems[waiting_.size()];
    const int factors = problem_.solved.factors;
    const float table_unit = problem_.fixed.unit;
    const float2 sides = sums.own_sides();
    const float pull = add_prior(problem_, row, notes);
    store_matrix(sums, notes.terms.ridge, system);
    if (const int own = own_component(); own < factors) {
      system.b[own] = table_unit * problem_.weight_unit * problem_.ratio_unit * sides.x + pull;
      system.a[factors][own] = table_unit * sides.y;
    }
    const float constant =
        problem_.prior != nullptr ? team_.add_over_block({notes.constants}).a : notes.constants;
    if (team_.leads()) {
      system.a[factors][factors] = notes.entries + notes.terms.ridge;
      system.b[factors] = notes.targets;
      system.constant = constant;
    }
    waiting_ = {row - waiting_.size(), row + 1};
  }

  /// Whether finish() must come before the next row.
  [[nodiscard]] __device__ bool full() const { return waiting_.size() == Config::kDescents; }

  __device__ void finish() {
    // This takes the bias's terms out of every step of the descent.
    if constexpr (Config::kImplicit) __builtin_assume(problem_.fixed_bias == nullptr);
    team_.synchronize();
    // The warps take turns, since each has a scheduler of its own.
    if (const int own = (team_warp() - waiting_.begin) & (kWarps - 1); own < waiting_.size()) {
      const System& system = scratch_.systems[own];
      CoordinateDescent(WarpInRegisters<Config::kWidth>(), {system.a[0], kPitch, system.b, system.constant},
                        problem_)
          .solve(waiting_.begin + own);
    }
    team_.synchronize();
    waiting_ = {};
  }

 private:
  /// Two adjacent elements of the Gram term, or past its edge any two. The spectrum lies after it.
  [[nodiscard]] __device__ float2 gram_pair(int row, int column) const {
    const int stride = problem_.solved.stride;
    return __ldg(
        reinterpret_cast<const float2*>(problem_.gram + min(row * stride + column, stride * stride)));
  }

  __device__ void store_matrix(const RowSums<Config>& sums, float ridge, System& system) const {
    const float unit = problem_.fixed.unit * problem_.fixed.unit * problem_.weight_unit;
#pragma unroll
    for (int panel = 0; panel < Config::kPanels; ++panel) {
#pragma unroll
      for (int i = 0; i < RowSums<Config>::kGramRegisters; i += 2) {
        const int row = panel * kPanelFactors + row_of_register(i);
        const int column = column_of_register(i);
        // Loads that depend on no test are all in flight together.
        const float2 shared = Config::kImplicit ? gram_pair(row, column) : float2{};
        const auto store = [&](int next, float of_gram) {
          if (max(row, column + next) >= problem_.solved.factors) return;
          system.a[column + next][row] =
              unit * sums.panels[panel][i + next] + of_gram + (row == column + next ? ridge : 0);
        };
        store(0, shared.x);
        store(1, shared.y);
      }
    }
  }

  Team<Config> team_;
  Scratch& scratch_;
  const FusedProblem& problem_;
  RowRange waiting_;
};

}  // namespace halfstep::cuda::fused
