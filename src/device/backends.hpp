#pragma once

// How each back end is made. kernels/cpu and kernels/cuda define these.

#include <memory>

#include "device/backend.hpp"
#include "halfstep/context.hpp"

namespace halfstep::cpu {

/// Fills in `cpu_instructions`.
void find_instructions(Platform& platform);
std::unique_ptr<Backend> make_backend();

}  // namespace halfstep::cpu

namespace halfstep::cuda {

/// Fills in `cuda`, and `gpus` or `no_gpu_reason`.
void find_gpus(Platform& platform);

/// Makes GPU number `gpu` the calling thread's current one, and returns a back end on it.
std::unique_ptr<Backend> make_backend(int gpu, bool portable_kernels);

}  // namespace halfstep::cuda
