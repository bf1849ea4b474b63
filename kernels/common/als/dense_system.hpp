#pragma once

#include "halfstep/batched_cg.hpp"
#include "kernels/common/als/conjugate_gradient.hpp"

namespace halfstep {

/// Solves one of `systems`, given multiply(v, out) for its matrix.
/// The Team's load and store move `size` floats.
template <class Team, class Multiply>
HALFSTEP_SHARED void solve_dense_system(Team& team, const Multiply& multiply, const DenseSystems& systems,
                                        Offset system, const CgOptions& options) {
  float* solution = systems.solutions + system * systems.size;
  typename Team::Vector x, b, r;
  team.load(solution, x);
  team.load(systems.right_sides + system * systems.size, b);
  multiply(x, r);
  team.each([&](int i) { r[i] = b[i] - r[i]; });
  const auto identity = [](int /*packet*/, const Team::Packet& residual) { return residual; };
  conjugate_gradient<Product::kCostly>(team, multiply, identity, b, x, r, 0, identity, CgLimits(options));
  team.store(x, solution);
}

}  // namespace halfstep
