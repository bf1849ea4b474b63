#pragma once

// Jobs of several ranks, through MPI and NCCL. Link halfstep::mpi for these.

#include <memory>
#include <string>

#include "halfstep/context.hpp"

namespace halfstep {

struct JobOptions {
  /// How long a rank waits for the others in any one operation before it ends the job.
  double deadline_seconds = 600;
};

/// The ranks that mpirun or srun started, for a Context. Without a launcher it is one rank and MPI is not
/// touched. Call it once, from the main thread. MPI is finalised with the last copy of the result.
std::shared_ptr<Communicator> join_job(const JobOptions& options = {});

std::string mpi_version();
/// Empty in a build without NCCL.
std::string nccl_version();

}  // namespace halfstep
