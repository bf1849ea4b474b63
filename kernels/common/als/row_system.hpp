#pragma once

#include <Eigen/Cholesky>

#include "device/row_problem.hpp"

namespace halfstep {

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
