#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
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

enum class Priority : std::uint8_t { kNormal, kUrgent };

Stream make_stream(Priority priority = Priority::kNormal);
Event make_event(unsigned flags);

/// A stream whose work runs beside another's, between fork() and join().
class SideStream {
 public:
  explicit SideStream(Priority priority = Priority::kNormal) : stream_(make_stream(priority)) {}

  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }
  /// Returns the side stream, which now waits for what `main` has been given so far.
  cudaStream_t fork(cudaStream_t main) const;
  /// Makes `main` wait for the side stream.
  void join(cudaStream_t main) const;
  /// Whether its work is done.
  [[nodiscard]] bool idle() const;

 private:
  void order(cudaStream_t first, cudaStream_t then) const;

  Stream stream_;
  Event event_ = make_event(cudaEventDisableTiming);
};

}  // namespace halfstep::cuda
