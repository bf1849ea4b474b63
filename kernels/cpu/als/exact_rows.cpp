#include "base/parallel.hpp"
#include "kernels/common/als/row_system.hpp"
#include "kernels/cpu/backend.hpp"

namespace halfstep::cpu {

void CpuBackend::solve_exactly(const RowProblem& problem, Select rows) {
  parallel_for(problem.solved.count, 1, [&](Index row) {
    if (rows == Select::kAllRows || problem.results[row].status == RowStatus::kFailed)
      RowSystem(problem, row).solve_into(problem, row);
  });
}

}  // namespace halfstep::cpu
