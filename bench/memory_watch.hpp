#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <thread>

namespace halfstep::bench {

/// The most memory in use on the whole GPU, CUDA's own included, sampled every millisecond.
class MemoryWatch {
 public:
  std::size_t stop() {
    sampler_ = {};
    sample();
    return peak_;
  }

 private:
  void sample() {
    std::size_t free = 0;
    std::size_t total = 0;
    if (cudaMemGetInfo(&free, &total) == cudaSuccess) peak_ = std::max(peak_, total - free);
  }

  std::size_t peak_ = 0;
  std::jthread sampler_{[this](const std::stop_token& token) {
    for (; !token.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(1))) sample();
  }};
};

}  // namespace halfstep::bench
