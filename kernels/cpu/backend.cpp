#include "kernels/cpu/backend.hpp"

#include <unistd.h>

#include <cstring>

#include "core/parallel.hpp"

namespace halfstep::cpu {

void CpuBackend::upload(void* device, const void* host, std::size_t bytes) {
  parallel_copy(device, host, bytes);
}

void CpuBackend::download(void* host, const void* device, std::size_t bytes) {
  parallel_copy(host, device, bytes);
}

void CpuBackend::zero(void* device, std::size_t bytes) { std::memset(device, 0, bytes); }

// The page cache gives way, so all of the machine's memory counts.
std::size_t CpuBackend::free_bytes() const { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

}  // namespace halfstep::cpu
