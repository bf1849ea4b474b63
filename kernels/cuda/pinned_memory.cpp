#include "kernels/cuda/pinned_memory.hpp"

#include <sys/mman.h>

#include "base/parallel.hpp"
#include "device/cuda/runtime.hpp"

namespace halfstep::cuda {
namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

/// cudaMallocHost clears its pages with one thread, at a tenth of the speed at which all threads fault huge
/// pages in and the driver pins those. Null where that cannot be done.
std::shared_ptr<void> register_own_pages(int gpu, std::size_t bytes) {
  int same_address = 0;
  check(cudaDeviceGetAttribute(&same_address, cudaDevAttrCanUseHostPointerForRegisteredMem, gpu),
        "pinning host memory");
  void* start = same_address != 0
                    ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                    : MAP_FAILED;
  if (start == MAP_FAILED) return nullptr;
  const std::shared_ptr<void> pages(start, [bytes](void* same) { munmap(same, bytes); });
  madvise(start, bytes, MADV_HUGEPAGE);
  madvise(start, bytes, MADV_DONTFORK);
  parallel_for(ceil_div(bytes, kPage), 8 * kHugePage / kPage,
               [&](std::size_t page) { static_cast<char*>(start)[page * kPage] = 0; });
  if (cudaHostRegister(start, bytes, cudaHostRegisterMapped | cudaHostRegisterPortable) == cudaSuccess)
    return {start, [pages](void* same) { cudaHostUnregister(same); }};
  static_cast<void>(cudaGetLastError());
  return nullptr;
}

}  // namespace

std::shared_ptr<void> pin_memory(int gpu, std::size_t bytes) {
  if (std::shared_ptr<void> memory =
          bytes >= kHugePage ? register_own_pages(gpu, round_up(bytes, kHugePage)) : nullptr)
    return memory;
  void* memory = nullptr;
  check(cudaMallocHost(&memory, bytes), "pinning host memory");
  return {memory, cudaFreeHost};
}

}  // namespace halfstep::cuda
