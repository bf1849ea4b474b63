#pragma once

#include <cstddef>
#include <memory>

namespace halfstep::cuda {

/// Host memory that kernels reach by the same address. A forked process does not get it. Throws Error.
std::shared_ptr<void> pin_memory(int gpu, std::size_t bytes);

}  // namespace halfstep::cuda
