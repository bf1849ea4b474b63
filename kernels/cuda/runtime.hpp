#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>

namespace halfstep::cuda {

inline constexpr int kWarpSize = 32;

/// Throws Error, saying what was being done, unless `status` is success.
void check(cudaError_t status, const char* doing);

template <auto kDestroy>
struct Destroyer {
  template <class Handle>
  void operator()(Handle handle) const noexcept {
    kDestroy(handle);
  }
};

/// Owns a handle of CUDA or of one of its libraries.
template <class Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<kDestroy>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;

Stream make_stream();
Event make_event(unsigned flags);

}  // namespace halfstep::cuda
