#pragma once

#include <span>
#include <string>
#include <vector>

#include "halfstep/context.hpp"

namespace halfstep {

/// What one rank sees.
struct RankView {
  std::string host;
  /// The UUIDs of its GPUs, by device number. Empty for a GPU that is too old to use.
  std::vector<std::string> gpus;
  /// Why it has none that can be used, if so.
  std::string no_gpu_reason;
  /// Whether a GPU is present or granted, usable or not.
  bool meant_to_have_one = false;
};

struct GpuChoice {
  /// A device number for each rank, or none if the job runs on CPUs.
  std::vector<int> gpus;
  /// Why it runs on CPUs.
  std::string reason;
  /// Whether some ranks have the same GPU.
  bool shared = false;
  /// Set if it runs on CPUs though it was not meant to.
  std::string warning;
};

/// The n-th rank of a host takes the n-th GPU that it sees, counting round. UUIDs tell whether that gives two
/// ranks one GPU, since a launcher may show each rank a different GPU as device 0. Throws InputError if they
/// would share without leave, or if a GPU is asked for and a rank has none.
GpuChoice choose_gpus(std::span<const RankView> ranks, const ContextOptions& options);

}  // namespace halfstep
