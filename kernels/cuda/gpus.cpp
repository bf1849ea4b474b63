#include <fmt/format.h>
#include <fmt/ranges.h>

#include "device/backends.hpp"
#include "kernels/cuda/backend.hpp"

namespace halfstep::cuda {

void find_gpus(Platform& platform) {
  platform.cuda = fmt::format("{}.{}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    // A missing driver is reported as one that is too old.
    platform.no_gpu_reason = status == cudaErrorInsufficientDriver
                                 ? fmt::format("no NVIDIA driver for CUDA {} is installed", platform.cuda)
                                 : cudaGetErrorString(status);
    return;
  }
  for (int gpu = 0; gpu < count; ++gpu) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, gpu), "listing the GPUs");
    const auto* uuid = reinterpret_cast<const unsigned char*>(properties.uuid.bytes);
    platform.gpus.push_back(
        {.name = properties.name,
         .uuid = fmt::format("{:02x}", fmt::join(uuid, uuid + sizeof(properties.uuid), "")),
         .memory_bytes = properties.totalGlobalMem,
         .capability = properties.major * 10 + properties.minor});
  }
}

std::unique_ptr<Backend> make_backend(int gpu, bool portable_kernels) {
  check(cudaSetDevice(gpu), "opening the GPU");
  return std::make_unique<CudaBackend>(gpu, portable_kernels);
}

}  // namespace halfstep::cuda
