#pragma once

#include "kernels/common/als/coordinate_descent.hpp"
#include "kernels/cuda/als/fused/row_sums.cuh"
#include "kernels/cuda/als/team.cuh"
#include "kernels/cuda/als/warp_team.cuh"

namespace halfstep::cuda::fused {

/// Solves non-negative rows. Each step of coordinate descent waits for the one before and takes a whole
/// column, so the sums go to shared memory, where one warp can descend without the block's barriers.
template <class Config>
class DescentSolver {
 public:
  /// There is room for a bias, and the lanes that store a register meet in no bank.
  static constexpr int kPitch = Config::kWidth + 4;

  struct Scratch {
    TeamScratch team;
    float a[Config::kWidth + 1][kPitch];
    float b[kPitch];
  };

  __device__ DescentSolver(Scratch& scratch, const FusedProblem& problem)
      : team_(scratch.team), scratch_(scratch), problem_(problem) {}

  [[nodiscard]] __device__ RowTerms fetch(Index row) const { return problem_.terms[row]; }

  __device__ void solve(Index row, float entry_count, const RowTerms& terms, RowSums<Config>& sums) {
    // This takes the bias's terms out of every step of the descent.
    if constexpr (Config::kImplicit) __builtin_assume(problem_.fixed_bias == nullptr);
    const int factors = problem_.solved.factors;
    const float table_unit = problem_.fixed.unit;
    const float2 sides = sums.own_sides();
    const float pull = sums.add_prior(problem_, row, terms.ridge);
    store_matrix(sums, terms.ridge);
    if (const int own = own_component(); own < factors) {
      scratch_.b[own] = table_unit * problem_.weight_unit * problem_.ratio_unit * sides.x + pull;
      scratch_.a[factors][own] = table_unit * sides.y;
    }
    const Quad<float> totals = team_.add_over_block({sums.scalars.x, sums.scalars.y});

    // The warps take turns, since each has a scheduler of its own.
    if (warp_index() == row % kWarps) {
      if (lane_index() == 0) {
        scratch_.a[factors][factors] = entry_count + terms.ridge;
        scratch_.b[factors] = totals.a;
      }
      __syncwarp();
      CoordinateDescent(WarpInRegisters<Config::kWidth>(), {scratch_.a[0], kPitch, scratch_.b, totals.b},
                        problem_)
          .solve(row);
    }
    __syncthreads();
  }

 private:
  /// Two adjacent elements of the Gram term, or past its edge any two. The spectrum lies after it.
  [[nodiscard]] __device__ float2 gram_pair(int row, int column) const {
    const int stride = problem_.solved.stride;
    return __ldg(
        reinterpret_cast<const float2*>(problem_.gram + min(row * stride + column, stride * stride)));
  }

  __device__ void store_matrix(const RowSums<Config>& sums, float ridge) {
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
          scratch_.a[column + next][row] =
              unit * sums.gram[panel][i + next] + of_gram + (row == column + next ? ridge : 0);
        };
        store(0, shared.x);
        store(1, shared.y);
      }
    }
  }

  BlockTeam<1, kWarps> team_;
  Scratch& scratch_;
  const FusedProblem& problem_;
};

}  // namespace halfstep::cuda::fused
