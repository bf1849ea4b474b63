#pragma once

#include <functional>

#include "als/fixed_side.hpp"
#include "als/objective.hpp"
#include "data/shard.hpp"

namespace halfstep {

/// Solves the rows of one shard against a fixed side. It involves no other rank.
class HalfStep {
 public:
  /// `options` are resolved, and no encoded value on any rank is larger in size than `largest_value`.
  /// `room` is scratch space, which half-steps may share. It and the shard must outlive this.
  HalfStep(Backend& backend, const Shard& shard, const TrainOptions& options, float largest_value,
           Buffer<float>& room);

  /// Starts from `factors` and replaces them, calling on_solved() as each chunk's work has been given to the
  /// device. Rows that float32 cannot solve are then solved again in float64, and counted as rescued. Returns
  /// this rank's part of their summary.
  RowSummary solve(
      const FixedView& fixed, Factors& factors,
      const std::function<void(const Chunk&)>& on_solved = [](const Chunk&) {});

 private:
  [[nodiscard]] RowProblem problem_of(const FixedView& fixed, const Factors& factors) const;

  Backend& backend_;
  const Shard& shard_;
  TrainOptions options_;
  Weighting weighting_;
  float largest_coefficient_;
  Buffer<float>& room_;
  Buffer<RowTerms> terms_;
  Buffer<RowResult> results_;
  /// One for each chunk.
  std::vector<std::unique_ptr<RowSolver>> solvers_;
};

/// Throws Error if any row has failed even in float64.
void check_solved(const RowSummary& summary);

}  // namespace halfstep
