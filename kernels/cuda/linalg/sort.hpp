#pragma once

#include "device/cuda/runtime.hpp"
#include "halfstep/array.hpp"

namespace halfstep::cuda {

std::size_t sorting_workspace_bytes(Offset count);

/// In rising order. All three are on the GPU.
void sort_keys(const std::uint64_t* keys, Offset count, std::uint64_t* sorted, std::byte* workspace,
               cudaStream_t stream);

}  // namespace halfstep::cuda
