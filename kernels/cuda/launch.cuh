#pragma once

#include <cuda_runtime.h>

#include "base/portable.hpp"
#include "device/cuda/runtime.hpp"
#include "halfstep/array.hpp"

namespace halfstep::cuda {

struct Grid {
  Offset blocks;
  int threads;
  std::size_t shared_bytes = 0;

  /// A thread for each of `count` things; see global_thread().
  static Grid covering(Offset count) { return {ceil_div<Offset>(count, 256), 256}; }
};

__device__ inline Offset global_thread() { return Offset{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline int block_threads() { return static_cast<int>(blockDim.x); }
// The masks change nothing, but show the compiler that these are not negative: dividing them is then a shift.
__device__ inline int thread_index() { return static_cast<int>(threadIdx.x & 1023U); }
__device__ inline int lane_index() { return static_cast<int>(threadIdx.x & 31U); }
__device__ inline int warp_index() { return thread_index() / kWarpSize; }

/// The block's dynamic shared memory. Kernels that need its alignment have no static shared memory.
template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ __align__(1024) std::byte shared_memory[];
  return reinterpret_cast<T*>(shared_memory);
}

/// Launches a kernel and checks the launch. An empty grid is nothing to do.
template <class... Parameters, class... Arguments>
void launch(const char* doing, void (*kernel)(Parameters...), const Grid& grid, cudaStream_t stream,
            const Arguments&... arguments) {
  constexpr std::size_t kSharedWithoutAsking = std::size_t{32} << 10;
  if (grid.blocks == 0) return;
  if (grid.shared_bytes > kSharedWithoutAsking) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(grid.shared_bytes)),
          doing);
  }
  const cudaLaunchConfig_t config{
      dim3(static_cast<unsigned>(grid.blocks)), dim3(grid.threads), grid.shared_bytes, stream, nullptr, 0};
  check(cudaLaunchKernelEx(&config, kernel, arguments...), doing);
}

}  // namespace halfstep::cuda
