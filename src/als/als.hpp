#pragma once

#include <optional>

#include "als/factor_tables.hpp"
#include "halfstep/context.hpp"

namespace halfstep {

/// Alternating least squares over the ranks of a job, on either back end. Every rank makes every call.
class Als {
 public:
  /// Shards the ratings and draws the starting factors. `resolved` has its feedback resolved.
  Als(Context& context, const Ratings& ratings, const TrainOptions& resolved)
      : Als(context, context.communicator(), ratings, resolved) {}
  /// The same among other ranks than the context's.
  Als(Context& context, Communicator& ranks, const Ratings& ratings, const TrainOptions& resolved);

  /// Starts from these factors for the ids that they have. The sides hold every row.
  void start_from(const Side& users, const Side& items);

  /// Solves one side's rows against the other's factors.
  void half_step(Axis axis);
  /// Users, then items. The result's number is left to the caller.
  Iteration iterate();

  /// With alpha and the precision resolved too.
  [[nodiscard]] const TrainOptions& options() const { return options_; }
  [[nodiscard]] const Objective& objective() const { return objective_; }
  [[nodiscard]] const Shard& shard(Axis axis) const { return axis == Axis::kUsers ? *users_ : *items_; }
  /// No rating's distance from the mean, and no confidence, is larger.
  [[nodiscard]] float largest_coefficient() const { return largest_coefficient_; }

 private:
  void make_shards();
  [[nodiscard]] RowProblem problem_of(const Shard& solved) const;
  void summarize(Shard& shard);
  /// Fills `basis_` and `spectrum_` from the fixed side's Gram matrix, and returns its least eigenvalue.
  float find_eigenbasis(const Shard& fixed);
  /// Returns the rows in the eigenbasis, where they stay until the next call.
  Rows rotate(const Rows& rows);
  /// Turns the solutions of `problem` back into rows [first,
  /// ...) of the shard, if they are in the eigenbasis.
  void rotate_back(const RowProblem& problem, const Shard& solved, Index first);
  void solve_failed_rows(Shard& solved, const RowProblem& problem);

  Backend& backend_;
  Communicator& ranks_;
  const Ratings& ratings_;
  TrainOptions options_;
  Objective objective_;
  bool overlaps_;
  float largest_coefficient_ = 0;
  Storage storage_ = Storage::kFloat32;

  std::unique_ptr<Exchange> alone_;
  std::optional<Shard> users_;
  std::optional<Shard> items_;
  std::optional<FactorTables> tables_;
  // Implicit feedback only: the eigenvectors as columns, then as rows; the eigenvalues; rows in that basis.
  Buffer<float> basis_;
  Buffer<float> spectrum_;
  Buffer<float> rotated_;
};

}  // namespace halfstep
