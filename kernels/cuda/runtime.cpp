#include "kernels/cuda/runtime.hpp"

#include "core/fail.hpp"

namespace halfstep::cuda {

void check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) fail("CUDA failed while {}: {}", doing, cudaGetErrorString(status));
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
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

void SideStream::order(cudaStream_t first, cudaStream_t then) const {
  check(cudaEventRecord(event_.get(), first), "ordering streams");
  check(cudaStreamWaitEvent(then, event_.get()), "ordering streams");
}

}  // namespace halfstep::cuda
