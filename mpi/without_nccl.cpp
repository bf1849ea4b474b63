// Takes the place of nccl_exchange.cpp in a build without NCCL.

#include "base/fail.hpp"
#include "halfstep/job.hpp"
#include "mpi/gpu_exchange.hpp"

namespace halfstep {

std::unique_ptr<Exchange> connect_nccl(Communicator& /*ranks*/, Deadline& /*deadline*/,
                                       const NcclOptions& /*options*/) {
  refuse(
      "several GPUs need NCCL 2.14 or later, and this halfstep was built without it; use one rank, or "
      "--device cpu");
}

std::string nccl_version() { return {}; }

}  // namespace halfstep
