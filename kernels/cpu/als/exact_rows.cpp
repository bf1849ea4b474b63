#include <Eigen/Cholesky>

#include "base/parallel.hpp"
#include "kernels/cpu/backend.hpp"

namespace halfstep::cpu {
namespace {

void solve_row(const RowProblem& problem, Index row) {
  constexpr Offset kBatch = 128;
  const int factors = problem.solved.factors;
  const int size = factors + (problem.biased() ? 1 : 0);
  const Offset end = problem.entries.offsets[row + 1];

  Eigen::MatrixXd a = Eigen::MatrixXd::Zero(size, size);
  Eigen::VectorXd b = Eigen::VectorXd::Zero(size);
  double constant = 0;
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

  // LDL' is the Cholesky factorisation that also takes a matrix which rounding has left singular.
  const Eigen::VectorXd x = a.ldlt().solve(b);
  Eigen::VectorXf::Map(problem.solved[row], factors) = x.head(factors).cast<float>();
  std::fill(problem.solved[row] + factors, problem.solved[row] + problem.solved.stride, 0.0F);
  if (problem.biased()) problem.solved_bias[row] = static_cast<float>(x[factors]);
  problem.results[row] = {static_cast<float>(constant - b.dot(x)), RowStatus::kSolved};
}

}  // namespace

void CpuBackend::solve_exactly(const RowProblem& problem, Select rows) {
  parallel_for(problem.solved.count, 1, [&](Index row) {
    if (rows == Select::kAllRows || problem.results[row].status == RowStatus::kFailed)
      solve_row(problem, row);
  });
}

}  // namespace halfstep::cpu
