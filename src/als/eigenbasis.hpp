#pragma once

#include "linalg/gram.hpp"

namespace halfstep {

/// What becomes of the directions that a side's factors lack, as they do if it has fewer rows than factors.
/// Exact solutions have no part in them, but a table holds its rounding there, which a row fits unless its
/// ridge forbids. The other side then fits that part, and so it grows with every half-step.
enum class Lacking : std::uint8_t { kLeftToRidge, kDropped };

/// Whether implicit rows would fit what is only rounding. That sets in at about a hundredth of this bound.
inline bool has_weak_ridge(const TrainOptions& options) {
  return options.feedback == Feedback::kImplicit && options.regularization && *options.regularization < 1e-3;
}

/// Whether the options ask for more than CG's defaults give. A tolerance of 0 only fixes the number of steps.
inline bool asks_for_exact_rows(const TrainOptions& options) {
  const CgOptions usual;
  return options.solver == Solver::kExact || options.cg.steps > usual.steps ||
         (options.cg.tolerance > 0 && options.cg.tolerance < usual.tolerance);
}

/// Whether a side of so many rows, over all ranks, may be solved in a basis of an earlier half-step.
/// That takes two more products of every row with a matrix, so it pays only where rows are few.
/// No confidence may be below 1 either, which for raw ones only the data tells.
inline bool may_lag(const TrainOptions& resolved, Offset rows) {
  const Offset most_rows = Offset{resolved.factors} * (resolved.precision == Precision::kMixed ? 256 : 64);
  return resolved.feedback == Feedback::kImplicit &&
         !(resolved.confidence == Confidence::kRaw && resolved.weighs_by_degree()) && !resolved.nonnegative &&
         !asks_for_exact_rows(resolved) && !has_weak_ridge(resolved) &&
         resolved.factors > kMostFreshFactors && rows <= most_rows;
}

/// The eigenvectors Q and the eigenvalues of a side's Gram matrix G = Y'Y, on the device.
///
/// Implicit feedback is solved in this basis, where G is diagonal: Y Q and X Q go in, and the solutions are
/// turned back, so that the stored factors keep one basis from start to end.
class Eigenbasis {
 public:
  Eigenbasis(Backend& backend, int factors, Precision precision);

  /// Every rank calls it, and gets the same.
  void find(Communicator& ranks, const Gram& gram, Lacking lacking);

  /// The same with the eigenvectors that it has, if they make the matrix nearly diagonal for rows of this
  /// ridge. Returns whether they do.
  bool keep(Communicator& ranks, const Gram& gram, float least_ridge);

  /// As in Eigensystem, or empty before any are found.
  [[nodiscard]] Array<float> vectors() const;
  /// Gives keep() those of an earlier run.
  void start_from(std::span<const float> vectors);

  /// Q and its transpose, stride x stride. A dropped direction's eigenvector is 0.
  [[nodiscard]] const float* into() const { return square(kInto).data; }
  [[nodiscard]] const float* back() const { return square(kBack).data; }
  /// As in RowProblem.
  [[nodiscard]] const float* spectrum() const { return spectrum_.data(); }
  [[nodiscard]] float least_eigenvalue() const { return least_eigenvalue_; }
  /// After keep(): -O of a Lag, stride x stride. After find(): null.
  [[nodiscard]] const float* lag() const { return lags_ ? square(kLag).data : nullptr; }

 private:
  /// The last two together hold the Gram matrix in double, while its eigenvectors are found.
  enum Square : std::uint8_t { kInto, kBack, kLag, kSpare, kSquares };

  [[nodiscard]] Rows square(Square which) const {
    return {squares_.data() + Offset{which} * stride_ * stride_, stride_, size_, stride_};
  }
  void transpose_vectors();
  void upload_values(std::vector<float> values);

  Backend& backend_;
  int size_;
  int stride_;
  Precision precision_;
  Buffer<float> squares_;
  Buffer<float> spectrum_;
  /// The eigenvectors on their way between ranks.
  Array<float> on_host_;
  float least_eigenvalue_ = 0;
  bool has_vectors_ = false;
  bool lags_ = false;
};

}  // namespace halfstep
