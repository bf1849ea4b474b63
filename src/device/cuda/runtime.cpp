#include "device/cuda/runtime.hpp"

#include "base/fail.hpp"

namespace halfstep::cuda {

void check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) fail("CUDA failed while {}: {}", doing, cudaGetErrorString(status));
}

Stream make_stream(Priority priority) {
  constexpr const char* kDoing = "creating a stream";
  int normal = 0;
  int urgent = 0;
  check(cudaDeviceGetStreamPriorityRange(&normal, &urgent), kDoing);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking,
                                     priority == Priority::kUrgent ? urgent : normal),
        kDoing);
  return Stream(stream);
}

Event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "creating an event");
  return Event(event);
}

cudaStream_t SideStream::fork(cudaStream_t main) const {
  order(main, stream_.get());
  return stream_.get();
}

void SideStream::join(cudaStream_t main) const { order(stream_.get(), main); }

bool SideStream::idle() const {
  const cudaError_t state = cudaStreamQuery(stream_.get());
  if (state != cudaErrorNotReady) check(state, "waiting for a stream");
  return state == cudaSuccess;
}

void SideStream::order(cudaStream_t first, cudaStream_t then) const {
  check(cudaEventRecord(event_.get(), first), "ordering streams");
  check(cudaStreamWaitEvent(then, event_.get()), "ordering streams");
}

}  // namespace halfstep::cuda
