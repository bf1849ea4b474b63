#include "base/parallel.hpp"
#include "kernels/common/als/row_system.hpp"
#include "kernels/cpu/backend.hpp"

namespace halfstep::cpu {
namespace {

void solve_row(const RowProblem& problem, Index row) {
  const int factors = problem.solved.factors;
  const RowSystem system(problem, row);
  const Eigen::VectorXd x = system.solve(system.b);
  Eigen::VectorXf::Map(problem.solved[row], factors) = x.head(factors).cast<float>();
  std::fill(problem.solved[row] + factors, problem.solved[row] + problem.solved.stride, 0.0F);
  if (problem.biased()) problem.solved_bias[row] = static_cast<float>(x[factors]);
  problem.results[row] = {static_cast<float>(system.constant - system.b.dot(x)), RowStatus::kSolved};
}

}  // namespace

void CpuBackend::solve_exactly(const RowProblem& problem, Select rows) {
  parallel_for(problem.solved.count, 1, [&](Index row) {
    if (rows == Select::kAllRows || problem.results[row].status == RowStatus::kFailed)
      solve_row(problem, row);
  });
}

}  // namespace halfstep::cpu
