#pragma once

#include "kernels/common/als/bias.hpp"
#include "kernels/cuda/als/fused/row_sums.cuh"

namespace halfstep::cuda::fused {

/// Solves rows by CG on the registers that their sums were added up in.
template <class Config>
class RegisterSolver {
 public:
  __device__ RegisterSolver(TeamScratch& scratch, const FusedProblem& problem)
      : team_(scratch), problem_(problem) {}

  using Scratch = TeamScratch;

  __device__ void solve(Index row, RowNotes notes, RowSums<Config>& sums) {
    Vector x = {live() ? notes.x : 0};
    const RowTerms terms = notes.terms;
    const float table_unit = problem_.fixed.unit;
    const float gram_unit = table_unit * table_unit * problem_.weight_unit;
    float2 sides = sums.own_sides();
    sides = {if_live(sides.x), if_live(sides.y)};

    Vector b = {table_unit * problem_.weight_unit * problem_.ratio_unit * sides.x};
    b[0] += add_prior(problem_, row, notes);
    float diagonal = terms.ridge;
    float inverse = 1;
    BiasElimination bias;
    if constexpr (Config::kImplicit) {
      diagonal += eigenvalue_;
      inverse = quotient(1, terms.spread * eigenvalue_ + terms.ridge);
    } else if (problem_.biased()) {
      bias = BiasElimination(notes.entries, terms.ridge, notes.targets);
      b[0] -= bias.target_shift() * table_unit * sides.y;
      subtract_outer_product(sums, sides.y, bias.q);
    }
    const float constant = notes.constants - (team_.leads() ? bias.gain() : 0);

    const auto multiply = [&](const Vector& v, Vector& out) {
      out[0] = gram_unit * times_gram(sums, v[0]) + diagonal * v[0];
    };
    const auto precondition = [&](int /*packet*/, float residual) { return inverse * residual; };
    Vector r;
    multiply(x, r);
    r[0] = b[0] - r[0];
    const auto s_times = [&](int /*packet*/, float own) {
      return Config::kImplicit ? 0 : table_unit * sides.y * own;
    };
    const CgOutcome outcome = conjugate_gradient<Product::kCheap>(team_, multiply, precondition, b, x, r,
                                                                  constant, s_times, CgLimits(problem_.cg));

    if (live()) problem_.solved[row][component()] = x[0];
    if (!team_.leads()) return;
    if (!Config::kImplicit && problem_.biased()) problem_.solved_bias[row] = bias.bias(outcome.s_dot_x);
    problem_.results[row] = {outcome.loss, outcome.status};
  }

  // Unlike DescentSolver, it leaves no row for later.
  __device__ static bool full() { return false; }
  __device__ static void finish() {}

 private:
  using Vector = Team<Config>::Vector;
  static constexpr int kMatrixRows = 2 * Config::kPanels;

  __device__ static int member() { return lane_index() % 4; }
  __device__ static int component() { return own_component(); }
  /// The other components are 0 in every vector.
  [[nodiscard]] __device__ bool live() const { return component() < problem_.solved.factors; }

  [[nodiscard]] __device__ float if_live(float of_own_row) const {
    return TileRing<Config>::kFullLines || live() ? of_own_row : 0;
  }

  /// Shares a vector with the team, and calls visit(matrix row, element, v) for each element of this thread,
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
            visit(row, sums.panels[row / 2][first_register + row % 2 * 2], v[i]);
        }
      }
    }
  }

  __device__ float times_gram(RowSums<Config>& sums, float own) {
    float products[4] = {};
    with_vector(sums, own, [&](int row, float element, float v) { products[row] += element * v; });
    return if_live(transposed_sum(products));
  }

  /// gram -= scale s s'
  __device__ void subtract_outer_product(RowSums<Config>& sums, float own, float scale) {
    float scaled[kMatrixRows];
#pragma unroll
    for (int row = 0; row < kMatrixRows; ++row)
      scaled[row] = from_lane(scale * own, lane_index() - member() + row);
    with_vector(sums, own, [&](int row, float& element, float v) { element -= scaled[row] * v; });
  }

  Team<Config> team_;
  const FusedProblem& problem_;
  float eigenvalue_ = Config::kImplicit && live() ? problem_.spectrum[component()] : 1;
};

}  // namespace halfstep::cuda::fused
