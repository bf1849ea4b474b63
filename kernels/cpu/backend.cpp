#include "kernels/cpu/backend.hpp"

#include <unistd.h>

#include <cstring>

#include "base/parallel.hpp"
#include "device/backends.hpp"
#include "kernels/cpu/simd.hpp"

namespace halfstep::cpu {
namespace {

class ImmediateCopies final : public CopyQueue {
 public:
  void copy(void* to, const void* from, std::size_t bytes) override { parallel_copy(to, from, bytes); }
  void upload(void* device, const void* host, std::size_t bytes) override { copy(device, host, bytes); }
  void follow_device() override {}
  void lead_device() override {}
};

}  // namespace

void find_instructions(Platform& platform) { platform.cpu_instructions = has_avx2() ? "AVX2" : "baseline"; }

std::unique_ptr<Backend> make_backend() { return std::make_unique<CpuBackend>(); }

void CpuBackend::upload(void* device, const void* host, std::size_t bytes) {
  parallel_copy(device, host, bytes);
}

void CpuBackend::download(void* host, const void* device, std::size_t bytes) {
  parallel_copy(host, device, bytes);
}

void CpuBackend::zero(void* device, std::size_t bytes) { parallel_zero(device, bytes); }

void CpuBackend::copy(void* to, const void* from, std::size_t bytes) { parallel_copy(to, from, bytes); }

std::unique_ptr<CopyQueue> CpuBackend::make_copy_queue() { return std::make_unique<ImmediateCopies>(); }

void CpuBackend::copy_rows(Pitched to, Pitched from, std::size_t row_bytes, std::size_t rows) {
  for (std::size_t row = 0; row < rows; ++row)
    std::memcpy(static_cast<char*>(to.data) + row * to.pitch,
                static_cast<char*>(from.data) + row * from.pitch, row_bytes);
}

Footprint CpuBackend::footprint(const Workload& work) const {
  // A thread takes most for a row in float64, as any rescue is: its system, the factor, and two batches of
  // entries.
  const double unknowns = work.factors + 1;
  const double of_thread = (2 * unknowns + 256) * unknowns * sizeof(double);
  const double eigenvectors =
      work.feedback == Feedback::kImplicit ? 6 * unknowns * unknowns * sizeof(double) : 0;
  return {work.entries * (sizeof(Entry) + sizeof(Index) + sizeof(float)),
          std::max(of_thread * omp_get_max_threads(), eigenvectors), 0,
          work.items * work.factors * sizeof(float)};
}

// The page cache gives way, so all of the machine's memory counts.
std::size_t CpuBackend::free_bytes() const { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

}  // namespace halfstep::cpu
