#pragma once

#include <memory>
#include <string>

#include "comm/communicator.hpp"

namespace halfstep {

/// The all-gather between the ranks' GPUs.
class GpuExchange {
 public:
  GpuExchange() = default;
  GpuExchange(const GpuExchange&) = delete;
  GpuExchange& operator=(const GpuExchange&) = delete;
  virtual ~GpuExchange() = default;

  /// As in Communicator.
  virtual void start_all_gather(void* blocks, std::size_t block_bytes) = 0;
  virtual void finish() = 0;
};

struct NcclOptions {
  void* stream;
  bool shared_by_ranks;
  double deadline_seconds;
};

/// Every rank calls it, with its GPU current.
std::unique_ptr<GpuExchange> connect_nccl(Communicator& ranks, const NcclOptions& options);

}  // namespace halfstep
