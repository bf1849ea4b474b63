#include "context/granted_gpu.hpp"

#include <unistd.h>

#include <cstdlib>
#include <string_view>

namespace halfstep {

bool is_meant_to_have_a_gpu() {
  if (const char* chosen = std::getenv("CUDA_VISIBLE_DEVICES")) {
    const std::string_view gpus = chosen;
    return !gpus.empty() && gpus != "-1" && gpus != "none" && gpus != "NoDevFiles";
  }
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  // A job without GPUs may run on a node that has some.
  if (is_set("SLURM_JOB_ID"))
    return is_set("SLURM_GPUS_ON_NODE") || is_set("SLURM_JOB_GPUS") || is_set("SLURM_STEP_GPUS");
  return access("/dev/nvidiactl", F_OK) == 0;
}

}  // namespace halfstep
