#pragma once

// What the rest of the library sees of the CUDA back end. It needs no CUDA header.

#include <memory>

#include "device/backend.hpp"
#include "halfstep/context.hpp"

namespace halfstep::cuda {

/// Fills in `cuda`, and `gpus` or `no_gpu_reason`.
void find_gpus(Platform& platform);

/// Makes GPU number `gpu` the calling thread's current one, and returns a back end on it.
std::unique_ptr<Backend> make_backend(int gpu, bool portable_kernels);

}  // namespace halfstep::cuda
