#pragma once

// Jobs of several ranks, through MPI and NCCL. Link halfstep::mpi for these.

#include <memory>
#include <optional>
#include <string>

#include "halfstep/context.hpp"

namespace halfstep {

struct JobOptions {
  /// How long a rank may be dead or frozen, or all ranks may wait in one operation, before the job ends.
  double deadline_seconds = 600;
};

/// The ranks that mpirun or srun started, for any number of Contexts. Every rank calls it, from the main
/// thread. Without a launcher it is one rank and MPI is not touched. It throws InputError under a launcher
/// whose processes MPI does not see, such as another MPI's.
///
/// It starts MPI unless the caller has, and then finalises it once all that it has returned are gone. After a
/// deadline has passed it does not, since that would wait for the lost rank: exit, and the launcher ends the
/// job. A caller who started MPI should call MPI_Abort then.
///
/// A heartbeat tells a busy rank from a lost one, and needs MPI_THREAD_MULTIPLE. If a caller has started MPI
/// at a lower level there is none, and the deadline limits every wait, also one for a busy rank.
std::shared_ptr<Communicator> join_job(const JobOptions& options = {});

/// The rank that a launcher of MPI jobs gave this process, if one did. It does not start MPI.
std::optional<int> rank_by_launcher();

std::string mpi_version();
/// Empty in a build without NCCL.
std::string nccl_version();

}  // namespace halfstep
