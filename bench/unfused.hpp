#pragma once

#include <memory>

#include "als/objective.hpp"
#include "halfstep/model.hpp"

namespace halfstep::bench {

/// ALS as a library user would write it: plain float32 CG on all rows at once, with a cuSPARSE sampled
/// product and a sparse product for every step.
/// It is the baseline for time, and the yardstick for convergence.
class UnfusedAls {
 public:
  UnfusedAls(Context& gpu, const Ratings& ratings, const Objective& objective, int factors);
  UnfusedAls(const UnfusedAls&) = delete;
  UnfusedAls& operator=(const UnfusedAls&) = delete;
  ~UnfusedAls();

  void assign(const Side& users, const Side& items);
  /// Returns its seconds.
  double iterate(int cg_steps);
  /// The whole objective, from every entry's score.
  double loss();
  /// Seconds to fetch one 16-bit row of factors for each entry of both half-steps, and do nothing else.
  double gather_floor();

  /// Public because nvcc allows device lambdas in no private class.
  struct State;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace halfstep::bench
