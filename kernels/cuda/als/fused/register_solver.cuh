#pragma once

#include "kernels/common/als/bias.hpp"
#include "kernels/cuda/als/fused/row_sums.cuh"
#include "kernels/cuda/als/team.cuh"

namespace halfstep::cuda::fused {

/// Solves rows by CG on the registers that their sums were added up in.
template <class Config>
class RegisterSolver {
 public:
  __device__ RegisterSolver(TeamScratch& scratch, const FusedProblem& problem)
      : team_(scratch), problem_(problem) {}

  using Scratch = TeamScratch;

  /// What a solve reads from global memory.
  struct Start {
    float x;
    RowTerms terms;
  };

  [[nodiscard]] __device__ Start fetch(Index row) const {
    return {live() ? problem_.solved[row][component()] : 0, problem_.terms[row]};
  }

  __device__ void solve(Index row, float entry_count, const Start& start, RowSums<Config>& sums) {
    Team::Vector x = {start.x};
    const RowTerms terms = start.terms;
    const float table_unit = problem_.fixed.unit;
    const float gram_unit = table_unit * table_unit * problem_.weight_unit;
    const float2 sides = sums.own_sides();

    Team::Vector b = {table_unit * problem_.weight_unit * problem_.ratio_unit * sides.x};
    b[0] += sums.add_prior(problem_, row, terms.ridge);
    float diagonal = terms.ridge;
    float inverse = 1;
    BiasElimination bias;
    if constexpr (Config::kImplicit) {
      diagonal += eigenvalue_;
      inverse = quotient(1, terms.spread * eigenvalue_ + terms.ridge);
    } else if (problem_.biased()) {
      bias = BiasElimination(entry_count, terms.ridge, team_.add_over_block({sums.scalars.x}).a);
      b[0] -= bias.target_shift() * table_unit * sides.y;
      subtract_outer_product(sums, sides.y, bias.q);
    }
    const float constant = sums.scalars.y - (Team::leads() ? bias.gain() : 0);

    const auto multiply = [&](const Team::Vector& v, Team::Vector& out) {
      out[0] = gram_unit * times_gram(sums, v[0]) + diagonal * v[0];
    };
    const auto precondition = [&](int /*packet*/, float residual) { return inverse * residual; };
    Team::Vector r;
    multiply(x, r);
    r[0] = b[0] - r[0];
    const CgOutcome outcome = conjugate_gradient<Product::kCheap>(team_, multiply, precondition, b, x, r,
                                                                  constant, CgLimits(problem_.cg));

    if (live()) problem_.solved[row][component()] = x[0];
    if (!Config::kImplicit && problem_.biased()) {
      const float s_dot_x = team_.add_over_block({table_unit * sides.y * x[0]}).a;
      if (Team::leads()) problem_.solved_bias[row] = bias.bias(s_dot_x);
    }
    if (Team::leads()) problem_.results[row] = {outcome.loss, outcome.status};
  }

 private:
  using Team = BlockTeam<1, kWarps>;
  static constexpr int kMatrixRows = 2 * Config::kPanels;

  __device__ static int member() { return lane_index() % 4; }
  __device__ static int component() { return own_component(); }
  /// The other components are 0 in the table, and so in every vector.
  [[nodiscard]] __device__ bool live() const { return component() < problem_.solved.factors; }

  /// Shares a vector with the block, and calls visit(matrix row, element, v) for each element of this thread,
  /// with the vector's component for the element's column.
  template <class Visit>
  __device__ void with_vector(RowSums<Config>& sums, float own, const Visit& visit) {
    const float4* shared = team_.exchange(true, fragment_order(component()), own) + member();
#pragma unroll
    for (int block = 0; block < ceil_div(Config::kWidth, 16); ++block) {
      const float4 four = shared[Offset{block} * 4];
      const float v[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int first_register = block * 8 + i / 2 * 4 + i % 2;
#pragma unroll
        for (int row = 0; row < kMatrixRows; ++row) {
          if (first_register < Config::kWidth / 2)
            visit(row, sums.gram[row / 2][first_register + row % 2 * 2], v[i]);
        }
      }
    }
  }

  __device__ float times_gram(RowSums<Config>& sums, float own) {
    float products[4] = {};
    with_vector(sums, own, [&](int row, float element, float v) { products[row] += element * v; });
    return transposed_sum(products);
  }

  /// gram -= scale s s'
  __device__ void subtract_outer_product(RowSums<Config>& sums, float own, float scale) {
    float scaled[kMatrixRows];
#pragma unroll
    for (int row = 0; row < kMatrixRows; ++row)
      scaled[row] = from_lane(scale * own, lane_index() - member() + row);
    with_vector(sums, own, [&](int row, float& element, float v) { element -= scaled[row] * v; });
  }

  Team team_;
  const FusedProblem& problem_;
  float eigenvalue_ = Config::kImplicit && live() ? problem_.spectrum[component()] : 1;
};

}  // namespace halfstep::cuda::fused
