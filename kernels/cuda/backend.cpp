#include "kernels/cuda/backend.hpp"

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "kernels/cuda/pinned_memory.hpp"

namespace halfstep::cuda {
namespace {

// The driver would stage pageable memory with one thread, at a fraction of the link's speed. Copies are
// staged here instead, in pieces of this size and by all threads, while the GPU moves the piece before.
constexpr std::size_t kStageBytes = std::size_t{16} << 20;

class StreamOfCopies final : public CopyQueue {
 public:
  explicit StreamOfCopies(CudaBackend& gpu) : gpu_(gpu) {}
  ~StreamOfCopies() override { cudaStreamSynchronize(side_.get()); }

  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, side_.get()), "copying a batch");
  }
  void upload(void* device, const void* host, std::size_t bytes) override {
    gpu_.upload_on(side_.get(), device, host, bytes);
  }
  void follow_device() override { static_cast<void>(side_.fork(gpu_.queue())); }
  void lead_device() override { side_.join(gpu_.queue()); }

 private:
  CudaBackend& gpu_;
  SideStream side_;
};

}  // namespace

CudaBackend::CudaBackend(int gpu, bool portable_kernels) : gpu_(gpu), portable_kernels_(portable_kernels) {
  check(cudaDeviceGetAttribute(&multiprocessors_, cudaDevAttrMultiProcessorCount, gpu), "opening the GPU");
  check(cudaDeviceGetAttribute(&most_shared_bytes_, cudaDevAttrMaxSharedMemoryPerBlockOptin, gpu),
        "opening the GPU");
  for (Stage& stage : stages_) {
    stage.memory = allocate_pinned(kStageBytes);
    stage.free = make_event(cudaEventDisableTiming);
  }
}

CudaBackend::~CudaBackend() {
  cudaStreamSynchronize(queue());  // a copy may still be passing through a stage
  drop_matrix_kernels();
  scratch_ = {};
}

std::shared_ptr<void> CudaBackend::allocate_pinned(std::size_t bytes) { return pin_memory(gpu_, bytes); }

void CudaBackend::copy_rows(Pitched to, Pitched from, std::size_t row_bytes, std::size_t rows) {
  check(cudaMemcpy2DAsync(to.data, to.pitch, from.data, from.pitch, row_bytes, rows, cudaMemcpyDefault,
                          queue()),
        "copying rows");
}

std::size_t CudaBackend::free_bytes() const {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for the free memory");
  return free;
}

void* CudaBackend::allocate(std::size_t bytes, Home home) {
  if (home == Home::kHost) return arrays_on_host_.insert(allocate_pinned(bytes)).first->get();
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    fail("out of GPU memory: {} more bytes are needed and {} are free", bytes, free_bytes());
  }
  check(status, "allocating memory");
  return memory;
}

// Work on the stream may still be using the memory, and cudaFree is not promised to wait for it.
void CudaBackend::release(void* data, Home home) noexcept {
  cudaStreamSynchronize(queue());
  if (home == Home::kDevice) return static_cast<void>(cudaFree(data));
  // Pointers compare by their addresses, whatever they own.
  arrays_on_host_.erase(std::shared_ptr<void>(std::shared_ptr<void>(), data));
}

bool CudaBackend::is_on_host(const void* data) {
  if (arrays_on_host_.empty()) return false;
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, data), "asking where an array is");
  if (attributes.type == cudaMemoryTypeDevice) return false;
  wait();
  return true;
}

void CudaBackend::zero(void* device, std::size_t bytes) {
  if (is_on_host(device)) return parallel_zero(device, bytes);
  check(cudaMemsetAsync(device, 0, bytes, queue()), "clearing memory");
}

void CudaBackend::copy(void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, queue()), "copying an array");
}

std::unique_ptr<CopyQueue> CudaBackend::make_copy_queue() { return std::make_unique<StreamOfCopies>(*this); }

void CudaBackend::upload(void* device, const void* host, std::size_t bytes) {
  upload_on(queue(), device, host, bytes);
}

void CudaBackend::upload_on(cudaStream_t stream, void* device, const void* host, std::size_t bytes) {
  constexpr const char* kDoing = "copying to the GPU";
  if (bytes > 0 && is_on_host(device)) return parallel_copy(device, host, bytes);
  for (std::size_t at = 0; at < bytes; at += kStageBytes) {
    const Stage& stage = stages_.at(uploads_++ % stages_.size());
    const std::size_t size = std::min(kStageBytes, bytes - at);
    check(cudaEventSynchronize(stage.free.get()), kDoing);
    parallel_copy(stage.memory.get(), static_cast<const std::byte*>(host) + at, size);
    check(cudaMemcpyAsync(static_cast<std::byte*>(device) + at, stage.memory.get(), size,
                          cudaMemcpyHostToDevice, stream),
          kDoing);
    check(cudaEventRecord(stage.free.get(), stream), kDoing);
  }
}

void CudaBackend::download(void* host, const void* device, std::size_t bytes) {
  constexpr const char* kDoing = "waiting for the GPU's results";
  if (bytes > 0 && is_on_host(device)) return parallel_copy(host, device, bytes);
  const auto stage_of = [&](std::size_t at) -> const Stage& {
    return stages_.at(at / kStageBytes % stages_.size());
  };
  const auto request = [&](std::size_t at) {
    // An upload on another stream may still be reading the stage.
    check(cudaStreamWaitEvent(queue(), stage_of(at).free.get()), kDoing);
    check(cudaMemcpyAsync(stage_of(at).memory.get(), static_cast<const std::byte*>(device) + at,
                          std::min(kStageBytes, bytes - at), cudaMemcpyDeviceToHost, queue()),
          kDoing);
    check(cudaEventRecord(stage_of(at).free.get(), queue()), kDoing);
  };
  request(0);
  for (std::size_t at = 0; at < bytes; at += kStageBytes) {
    if (at + kStageBytes < bytes) request(at + kStageBytes);
    check(cudaEventSynchronize(stage_of(at).free.get()), kDoing);
    parallel_copy(static_cast<std::byte*>(host) + at, stage_of(at).memory.get(),
                  std::min(kStageBytes, bytes - at));
  }
}

}  // namespace halfstep::cuda
