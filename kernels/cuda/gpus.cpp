#include <fmt/format.h>
#include <fmt/ranges.h>

#include "device/backends.hpp"
#include "kernels/cuda/backend.hpp"

namespace halfstep::cuda {
namespace {

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

/// With the mend, where one is known.
std::string why_no_gpu(cudaError_t status, const Platform& platform) {
  // A missing driver is reported as one that is too old.
  if (platform.driver.empty())
    return fmt::format(
        "no NVIDIA driver for CUDA {} is installed; install one, or pass it into the container",
        platform.cuda);
  const std::string versions = fmt::format(
      "the driver is for CUDA {}, and this halfstep was built with CUDA {}", platform.driver, platform.cuda);
  if (status == cudaErrorInsufficientDriver)
    return versions + "; update the driver, or build with its CUDA, which must be 12.2 or later";
  if (status == cudaErrorNoDevice) return cudaGetErrorString(status);
  return fmt::format("{} ({}); see whether nvidia-smi works", cudaGetErrorString(status), versions);
}

}  // namespace

void find_gpus(Platform& platform) {
  platform.cuda = version_text(CUDART_VERSION);
  if (int driver = 0; cudaDriverGetVersion(&driver) == cudaSuccess && driver > 0)
    platform.driver = version_text(driver);
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    platform.no_gpu_reason = why_no_gpu(status, platform);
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
