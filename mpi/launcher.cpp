// What launchers tell their processes in the environment, which can be read without starting MPI.

#include "mpi/launcher.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/fail.hpp"
#include "halfstep/job.hpp"

namespace halfstep {
namespace {

/// Of the first of these variables that is set.
std::optional<int> from_environment(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name)) return static_cast<int>(std::strtol(value, nullptr, 10));
  }
  return std::nullopt;
}

}  // namespace

// An MPI's own launcher may run inside a step of Slurm's, so in both of these the innermost counts.
std::optional<int> rank_by_launcher() {
  return from_environment({"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID"});
}

void check_size_against_launcher(int size, std::optional<int> given_rank) {
  const std::optional<int> by_mpi = from_environment({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PALS_LOCAL_SIZE"});
  const std::optional<int> by_slurm = from_environment({"SLURM_STEP_NUM_TASKS"});
  // Some launchers tell only of this host's processes, or only the rank.
  const int started = std::max(by_mpi.value_or(by_slurm.value_or(1)), given_rank.value_or(0) + 1);
  if (started <= size) return;
  if (started == by_slurm) {
    refuse(
        "srun started {} tasks, but MPI sees {}; use srun --mpi=pmix, or the plug-in of `srun --mpi=list` "
        "that suits {}",
        started, size, mpi_version());
  }
  refuse(
      "the launcher started {} processes, but MPI sees {}; use the mpirun of {}, which halfstep was built "
      "with",
      started, size, mpi_version());
}

}  // namespace halfstep
