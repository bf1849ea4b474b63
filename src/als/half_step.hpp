#pragma once

#include <functional>

#include "als/conveyor.hpp"
#include "als/fixed_side.hpp"
#include "als/objective.hpp"

namespace halfstep {

/// A summary's loss that nothing will read may leave out what a Lag adds, which saves a product.
enum class Loss : std::uint8_t { kRead, kUnread };

/// Solves the rows of one shard against a fixed side. It involves no other rank.
class HalfStep {
 public:
  struct Setup {
    /// Resolved.
    TrainOptions options;
    /// No encoded value on any rank is larger in size.
    float largest_value = 0;
    Plan plan;
    /// What the rows are pulled toward, in place of 0. It must outlive the half-step.
    const Factors* prior = nullptr;
    /// Whether a fixed side may come in a basis that it has kept.
    bool may_lag = false;
  };

  /// `fetches` are given for a sharded table. They, the shard and the room must outlive it.
  HalfStep(Backend& backend, const Shard& shard, const Setup& setup, Workroom& room,
           const Fetches* fetches = nullptr);

  /// Starts from `factors` and replaces them. fixed_for(i) gives the table of batch i. Rows that float32
  /// cannot solve are solved again in float64, and counted as rescued. `follower` hears of each run and each
  /// batch while it is on the device. Returns this rank's part of their summary.
  RowSummary solve(Factors& factors, const std::function<FixedView(std::size_t)>& fixed_for,
                   FixedSide* follower = nullptr, Loss loss = Loss::kRead);

  /// With `may_lag`: of this rank's rows that have entries.
  [[nodiscard]] float least_ridge() const { return least_ridge_; }

 private:
  void plan_batches();
  [[nodiscard]] Index started_rows(std::size_t number) const;
  [[nodiscard]] std::vector<BatchArrays> arrays_of(const Factors& factors) const;
  [[nodiscard]] RowProblem problem_of(const BatchArrays& batch, const FixedView& fixed) const;
  /// Whether rows are solved in other coordinates than they are stored in: the eigenbasis, or stretched.
  [[nodiscard]] bool turns() const {
    return (objective_.implicit() && !setup_.options.nonnegative) || objective_.stretch() != 1;
  }
  void turn(const FixedView& fixed, const Rows& stored, const Rows& turned) const;
  void take_priors(const RowBatch& batch, const FixedView& fixed, RowProblem& turned) const;
  /// Of the solved rows' distances from their priors, which it overwrites.
  [[nodiscard]] ExactSum<float> penalty_around_priors(const RowProblem& turned) const;
  RowSummary solve_batch(std::size_t number, const BatchArrays& arrays, const FixedView& fixed,
                         FixedSide* follower, Loss loss);

  Backend& backend_;
  const Shard& shard_;
  Setup setup_;
  Objective objective_;
  float largest_coefficient_;
  float least_ridge_ = INFINITY;
  Workroom& room_;
  std::vector<RowBatch> batches_;
  Index* columns_;
  /// Each batch's, one after another.
  Buffer<Offset> offsets_;
  Buffer<RowTerms> terms_;
  /// For each run of each batch.
  std::vector<std::vector<std::unique_ptr<RowSolver>>> solvers_;
};

/// Throws Error if any row has failed even in float64.
void check_solved(const RowSummary& summary);

}  // namespace halfstep
