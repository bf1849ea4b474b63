#pragma once

namespace halfstep {

/// Names a scope of the calling thread as an NVTX range, for Nsight Systems and Nsight Compute.
/// It does nothing without a profiler, or in a build whose toolkit has no NVTX.
class Profiled {
 public:
  explicit Profiled(const char* name);
  Profiled(const Profiled&) = delete;
  Profiled& operator=(const Profiled&) = delete;
  ~Profiled();
};

}  // namespace halfstep
