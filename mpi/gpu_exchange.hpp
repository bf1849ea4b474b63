#pragma once

#include <memory>

#include "comm/communicator.hpp"
#include "mpi/deadline.hpp"

namespace halfstep {

struct NcclOptions {
  /// The cudaStream_t of the back end.
  void* stream;
  bool shared_by_ranks;
};

/// Every rank calls it, with its GPU current. The deadline must outlive the result.
std::unique_ptr<Exchange> connect_nccl(Communicator& ranks, Deadline& deadline, const NcclOptions& options);

}  // namespace halfstep
