#pragma once

#include <Eigen/Cholesky>

#include "kernels/common/als/coordinate_descent.hpp"

namespace halfstep {

/// The Team of coordinate_descent.hpp.
struct OneThread {
  using Number = double;
  using Vector = double*;
  static constexpr int kLanes = 1;

  /// A column for each vector.
  Eigen::MatrixXd& work;

  [[nodiscard]] Vector vector(int n) const { return work.col(n).data(); }
  static int lane() { return 0; }
  template <class Step>
  static void each_slot(int count, const Step& step) {
    for (int slot = 0; slot < count; ++slot) step(slot);
  }
  static double from(int /*lane*/, double own) { return own; }
  static double sum(double own) { return own; }
};

/// One row's system A x = b, written out in float64 on the host. The table must be of float32.
struct RowSystem {
  RowSystem(const RowProblem& problem, Index row) {
    constexpr Offset kBatch = 128;
    const int factors = problem.solved.factors;
    const int size = factors + (problem.biased() ? 1 : 0);
    const Offset end = problem.entries.offsets[row + 1];
    a.setZero(size, size);
    b.setZero(size);
    for (Offset first = problem.entries.offsets[row]; first < end; first += kBatch) {
      Eigen::MatrixXd y = Eigen::MatrixXd::Ones(size, std::min(kBatch, end - first));
      Eigen::MatrixXd weighted(size, y.cols());
      for (Offset i = 0; i < y.cols(); ++i) {
        const Offset column = problem.entries.columns[first + i];
        const float* fixed = static_cast<const float*>(problem.fixed.data) + column * problem.solved.stride;
        const EntryTerms terms = problem.terms_of(first + i);
        y.col(i).head(factors) = Eigen::VectorXf::Map(fixed, factors).cast<double>();
        weighted.col(i) = double{terms.weight} * y.col(i);
        b += double{terms.target} * y.col(i);
        constant += terms.constant;
      }
      a.triangularView<Eigen::Lower>() += weighted * y.transpose();
    }
    a.diagonal().array() += problem.terms[row].ridge;
    if (problem.implicit()) a.diagonal() += Eigen::VectorXf::Map(problem.spectrum, factors).cast<double>();
    for (int i = 0; i < size && problem.prior != nullptr; ++i) {
      const double mean = problem.prior_of(row, i);
      b[i] += problem.terms[row].ridge * mean;
      constant += problem.terms[row].ridge * mean * mean;
    }
    if (problem.lags())
      b += Eigen::VectorXf::Map(problem.lag.at_start + Offset{row} * problem.solved.stride, factors)
               .cast<double>();
    if (problem.gram != nullptr) {
      a += Eigen::MatrixXf::Map(problem.gram, problem.solved.stride, factors).topRows(factors).cast<double>();
    }
  }

  /// Writes the solution and its result into the problem. The system is of no use afterwards.
  void solve_into(const RowProblem& problem, Index row) && {
    const int factors = problem.solved.factors;
    if (problem.sweeps > 0) {
      a.triangularView<Eigen::StrictlyUpper>() = a.transpose();
      Eigen::MatrixXd work(factors, kDescentVectors);
      return CoordinateDescent<OneThread>({work}, {a.data(), static_cast<int>(b.size()), b.data(), constant},
                                          problem)
          .solve(row);
    }
    const Eigen::VectorXd x = solve(b);
    Eigen::VectorXf::Map(problem.solved[row], factors) = x.head(factors).cast<float>();
    std::fill(problem.solved[row] + factors, problem.solved[row] + problem.solved.stride, 0.0F);
    if (problem.biased()) problem.solved_bias[row] = static_cast<float>(x[factors]);
    problem.results[row] = {static_cast<float>(constant - b.dot(x)), RowStatus::kSolved};
  }

  /// LDL' is the Cholesky factorisation that also takes a matrix which rounding has left singular.
  [[nodiscard]] Eigen::VectorXd solve(const Eigen::VectorXd& right) const { return a.ldlt().solve(right); }

  /// Its lower triangle alone counts.
  Eigen::MatrixXd a;
  Eigen::VectorXd b;
  /// The loss at x = 0.
  double constant = 0;
};

}  // namespace halfstep
